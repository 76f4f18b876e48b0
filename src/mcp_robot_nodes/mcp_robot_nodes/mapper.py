"""The mapper as a ROS node."""

from mcp_robot.stack.mapper import Mapper
from mcp_robot_ros.component_node import run_component


def main() -> None:
    run_component(Mapper)
