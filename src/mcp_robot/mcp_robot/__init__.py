"""The core of MCP-Robot: contracts, robot model, planning and safety, with no ROS."""

__version__ = "0.2.0"
