"""Tier 6: sends a certified command, watches it, and brings the robot to rest."""
