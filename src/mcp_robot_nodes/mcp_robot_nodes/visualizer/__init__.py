"""Shows the stack in rviz2, with standard messages only."""
