"""Sends a certified command, watches it, and brings the robot to rest. This is tier 6."""
