"""Reads the setpoint at which the trajectory controller says that it holds the arm."""

import math
from functools import partial

from control_msgs.msg import JointTrajectoryControllerState
from mcp_robot.contracts.base import Floats
from mcp_robot.model.group import Group
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.messages import nanoseconds
from mcp_robot_ros.qos import best_effort
from mcp_robot_ros.waitset_executor import Polled


def controller_state_topic(group: Group) -> str:
    return f"{group.arm.controller_node}/controller_state"


class StandingCommand:
    def __init__(self, node: ManagedNode, group: Group) -> None:
        self._names, self._longest_ns = group.joint_names, round(node.settings.timeout * 1e9)
        topic = node.of_driver(controller_state_topic(group))
        self._states = Polled(node, JointTrajectoryControllerState, topic, best_effort(1))
        node.until_cleanup(partial(node.destroy_subscription, self._states.subscription))

    def at(self, stamp_ns: int) -> Floats:
        """Returns the controller's setpoint for the joints, if it stands still.

        The result is empty if the setpoint moves or has not been reported lately, as while another controller is
        active.
        """
        state = self._states.newest()
        if state is None or abs(nanoseconds(state.header.stamp) - stamp_ns) > self._longest_ns:
            return ()
        by_name = dict(zip(state.joint_names, state.reference.positions, strict=False))
        positions = tuple(round(by_name.get(name, math.nan), 9) for name in self._names)
        return positions if all(map(math.isfinite, positions)) and not any(state.reference.velocities) else ()
