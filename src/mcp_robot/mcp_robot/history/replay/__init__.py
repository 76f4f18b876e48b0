"""Recomputes what the journal holds, and compares the bytes. It has no connection to the robot."""
