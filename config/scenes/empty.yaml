# The robot and nothing else.
format: 1
objects: []
