"""The arm's safety filter, which lets a command pass only if the robot can still stop after it."""
