"""The trajectory controller's own word on where it commands the arm to be."""

import math
from functools import partial

from control_msgs.msg import JointTrajectoryControllerState
from mcp_robot.contracts.base import Floats
from mcp_robot.model.robot import RobotModel
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.messages import nanoseconds
from mcp_robot_ros.qos import best_effort
from mcp_robot_ros.waitset_executor import Polled


def controller_state_topic(robot: RobotModel) -> str:
    return f"{robot.arm.controller_node}/controller_state"


class StandingCommand:
    def __init__(self, node: ManagedNode, robot: RobotModel) -> None:
        self._names, self._longest_ns = robot.joint_names, round(node.settings.timeout * 1e9)
        topic = node.of_driver(controller_state_topic(robot))
        self._states = Polled(node, JointTrajectoryControllerState, topic, best_effort(1))
        node.until_cleanup(partial(node.destroy_subscription, self._states.subscription))

    def at(self, stamp_ns: int) -> Floats:
        """Empty if the command moves, or the controller has not reported of late, as while another has the arm."""
        state = self._states.newest()
        if state is None or abs(nanoseconds(state.header.stamp) - stamp_ns) > self._longest_ns:
            return ()
        by_name = dict(zip(state.joint_names, state.reference.positions, strict=False))
        positions = tuple(round(by_name.get(name, math.nan), 9) for name in self._names)
        return positions if all(map(math.isfinite, positions)) and not any(state.reference.velocities) else ()
