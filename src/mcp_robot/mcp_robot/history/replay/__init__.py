"""Recomputes what the journal holds, and compares the bytes. It has no way to the robot."""
