"""The verifier as a ROS node."""

from mcp_robot.stack.verifier import Verifier
from mcp_robot_ros.component_node import run_component


def main() -> None:
    run_component(Verifier)
