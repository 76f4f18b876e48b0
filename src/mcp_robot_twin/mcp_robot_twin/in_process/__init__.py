"""The twin and every tier in this process, with no ROS. It has arms, hands, trackers and cameras, but no vehicle."""
