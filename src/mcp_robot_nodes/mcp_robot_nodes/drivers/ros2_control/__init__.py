"""Clients of ros2_control's controllers and its controller manager."""
