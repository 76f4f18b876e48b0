"""The Python API: a client of a stack, and planning and certifying with no stack. docs/python.md explains it."""
