"""The decomposer as a ROS node."""

from mcp_robot.stack.decomposer import Decomposer
from mcp_robot_ros.component_node import run_component


def main() -> None:
    run_component(Decomposer)
