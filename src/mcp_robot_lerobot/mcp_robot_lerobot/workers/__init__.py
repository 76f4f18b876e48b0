"""Code that runs in LeRobot's environment. Each file stands alone, as none of our packages is there."""
