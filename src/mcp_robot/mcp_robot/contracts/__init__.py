"""The frozen, strict types that pass between tiers. Each has a ROS message of the same name."""
