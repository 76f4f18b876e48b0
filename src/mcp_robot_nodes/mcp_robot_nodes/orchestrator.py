"""The orchestrator as a ROS node."""

from mcp_robot.stack.orchestrator.admission import Orchestrator
from mcp_robot_ros.component_node import run_component


def main() -> None:
    run_component(Orchestrator)
