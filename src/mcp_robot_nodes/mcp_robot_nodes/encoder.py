"""The encoder as a ROS node."""

from mcp_robot.stack.encoder import Encoder
from mcp_robot_ros.component_node import run_component


def main() -> None:
    run_component(Encoder)
