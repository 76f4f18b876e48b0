"""The nodes' side of a robot's drivers: its sensors, ros2_control, Nav2 and MAVROS."""
