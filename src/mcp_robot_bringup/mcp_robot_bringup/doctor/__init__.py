"""The checks that `doctor` makes beyond those of arming. Only `measuring` moves the robot."""
