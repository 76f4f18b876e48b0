"""Lets a command pass only if the robot can still stop after it."""
