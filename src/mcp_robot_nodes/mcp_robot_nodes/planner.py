"""The planner as a ROS node."""

from mcp_robot.stack.planner import Planner
from mcp_robot_lerobot.inference import Policies
from mcp_robot_ros.component_node import run_component


def main() -> None:
    run_component(Planner, Policies)
