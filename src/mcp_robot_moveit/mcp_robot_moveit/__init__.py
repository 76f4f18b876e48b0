"""A mapper that searches for paths with moveit_py. Only the worker process imports MoveIt."""
