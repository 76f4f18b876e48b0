"""doctor --measure: moves each joint a little and back, and prints each arm's measured `tracking` and `delay`."""

import sys
from typing import Any, cast

import numpy as np
from rclpy.serialization import deserialize_message

from control_msgs.msg import JointTrajectoryControllerState
from mcp_robot.contracts.calls import Control, GetSnapshot
from mcp_robot.contracts.violations import refusal
from mcp_robot.description.profile_generator.tracking_identification import Following, measure_following
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.errors import ConfigError
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.group import Group
from mcp_robot.runtime.deadlines import wait_until
from mcp_robot.stack import endpoints
from mcp_robot_bridge.bridge import Bridge
from mcp_robot_bringup.description import StackDescription
from mcp_robot_bringup.doctor.files import of_the_group
from mcp_robot_bringup.home import Home
from mcp_robot_bringup.membership import Membership
from mcp_robot_bringup.operator_moves import OperatorMoves
from mcp_robot_bringup.serving import bridge
from mcp_robot_nodes.drivers.ros2_control.controller_state import controller_state_topic
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.messages import nanoseconds
from mcp_robot_ros.qos import best_effort

_STEPS = {"rad": 0.1, "m": 0.01}
# These are fractions of the limits. A joint goes out slowly, to show that the way is clear, and back at full speed.
_OUT, _BACK = 0.2, 1.0
_ARMING_SECONDS = 60.0


def _ask_the_operator(robot: LoadedRobot) -> None:
    question = (
        f"The {robot.profile.name} will be armed. Each joint will move by {_STEPS['rad']:g} rad or {_STEPS['m']:g} m, "
        "and back at its full acceleration.\nKeep a hand on the robot's own emergency stop. Type yes to begin: "
    )
    print(question, end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() != "yes":
        raise ConfigError("nothing was measured, and nothing has moved")


def _move_each_joint(node: Bridge, moves: OperatorMoves, group: Group) -> None:
    state = node.call_here(endpoints.GET_SNAPSHOT, GetSnapshot()).seen_by(group.key).robot
    start = np.clip(state.commanded or state.positions, group.lower, group.upper)
    for joint, (name, unit) in enumerate(zip(group.joint_names, group.units, strict=True)):
        print(f"Moving {name}.", file=sys.stderr, flush=True)
        why: str | None = "It has no room between its limits."
        for step in (_STEPS[unit], -_STEPS[unit]):
            goal = start + step * np.eye(len(start))[joint]
            if group.lower[joint] <= goal[joint] <= group.upper[joint] and not (
                why := moves.move_to(group, goal, _OUT)
            ):
                why = moves.move_to(group, start, _BACK)
                break
        if why:
            raise refusal("no_path", f"{name} could not be measured. {why} Put the arm where it has more room.")


def _samples(group: Group, states: list[bytes]) -> tuple[Array, Array, Array]:
    """Returns the times, commanded positions and measured positions in serialised controller states.

    The times have shape (samples,), in seconds from the first. The positions have shape (samples, joints), in the
    profile's joint order, in radians or metres.
    """
    messages = [deserialize_message(state, JointTrajectoryControllerState) for state in states]
    stamps, rows = np.unique([nanoseconds(message.header.stamp) for message in messages], return_index=True)
    order = [messages[0].joint_names.index(name) for name in group.joint_names]
    commands = np.array([messages[row].reference.positions for row in rows])[:, order]
    measured = np.array([messages[row].feedback.positions for row in rows])[:, order]
    near = np.array([group.nearest(*pair) for pair in zip(measured, commands, strict=True)])
    return (stamps - stamps[0]) / 1e9, commands, near


def _listen(node: Bridge, group: Group) -> list[bytes]:
    """Returns a list that grows by each state of the arm's controller, once the first one has come."""
    states: list[Any] = []
    ros = cast(ManagedNode, node.host)
    topic = ros.of_driver(controller_state_topic(group))
    ros.create_subscription(JointTrajectoryControllerState, topic, states.append, best_effort(1000), raw=True)
    if not wait_until(lambda: bool(states), 10 * node.settings.response_timeout):
        raise refusal("unavailable", f"Nothing comes on {topic}, so there is nothing to measure.")
    return states


def _record(node: Bridge) -> dict[Group, list[bytes]]:
    """Moves one arm after another, and returns the states of each one's controller during its own turn."""
    arm, disarm = node.host.client_of(endpoints.ARM), node.host.client_of(endpoints.DISARM)
    heard, recorded = {group: _listen(node, group) for group in node.robot.arms}, {}
    if not wait_until(lambda: arm.is_ready() and disarm.is_ready(), 10 * node.settings.response_timeout):
        raise refusal("unavailable", "The adapter node does not answer, so nothing is measured.")
    arm(Control(), _ARMING_SECONDS)
    try:
        moves = OperatorMoves(node, "doctor")
        for group, states in heard.items():
            _move_each_joint(node, moves, group)
            recorded[group] = states.copy()
            for later in heard.values():
                later.clear()
    finally:
        disarm(Control(reason="doctor has ended its measurement"), endpoints.STOP_TIMEOUT)
    return recorded


def _print(robot: LoadedRobot, group: Group, found: Following) -> None:
    lags = ", ".join(f"{name} {lag * 1000:.0f}" for name, lag in zip(group.joint_names, found.lags, strict=True))
    print(f"\nMilliseconds behind the command: {lags}. With a reserve, give the arm{of_the_group(group)}:\n")
    print(f"tracking: {{at_rest: {found.tracking.at_rest:g}, per_speed: {found.tracking.per_speed:g}}}")
    print(f"delay: {found.delay:g}")
    if robot.driver:
        print(f"\n`delay` belongs in a copy of {robot.driver}, which replaces the profile's.")


def measure(stack: StackDescription) -> None:
    robot = stack.settings.load_robot()
    _ask_the_operator(robot)
    stack = stack.but(settings=stack.settings.but(measuring=True, disk_limit=0.0))
    with Membership(Home(), stack, "owner") as membership, bridge(membership) as node:
        node.wait_until_ready()
        recorded = _record(node)
    for group, states in recorded.items():
        _print(robot, group, measure_following(*_samples(group, states), group.arm.control_period))
