"""Drives a mobile base to a goal. Nav2 picks the path, but its twists are only suggestions to the safety filter."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import rclpy.action
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion

from mcp_robot.contracts.base import Floats
from mcp_robot.contracts.execution import Redemption
from mcp_robot.contracts.planning import Travel
from mcp_robot.contracts.violations import Code, Refusal, Violation, refusal
from mcp_robot.contracts.world import VehicleState
from mcp_robot.model.geometry.deterministic_math import cos, sin
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.parts.vehicles import Base
from mcp_robot.runtime.deadlines import wait_until
from mcp_robot.safety.execution.travel_executor import SteeredExecutor
from mcp_robot_nodes.adapter.plant import Plant
from mcp_robot_nodes.drivers.vehicles.driver import VehicleDriver
from mcp_robot_nodes.drivers.vehicles.nav2_driver import speed_and_turn, twist_type
from mcp_robot_ros.clients import Goal
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.messages import header, xyz
from nav2_msgs.action import NavigateToPose

_CAUSES: dict[int, tuple[Code, str]] = {
    0: ("no_path", "no reason is given; its log may have one"),
    104: ("no_path", "its controller ran out of patience"),
    105: ("no_path", "it made no progress"),
    106: ("no_path", "it found no valid command"),
    203: ("no_path", "the start is outside its map"),
    204: ("unreachable", "the goal is outside its map"),
    205: ("no_path", "the start is occupied in its costmap"),
    206: ("unreachable", "the goal is occupied in its costmap"),
    207: ("no_path", "its planner timed out"),
    208: ("no_path", "it found no path"),
}


class Nav2Client:
    """The client of Nav2's action, and the only listener to its twists."""

    def __init__(self, node: ManagedNode, base: Base) -> None:
        self._node, self._base, self._news = node, base, threading.Condition()
        self._said: Floats = (0.0, 0.0)
        self._said_at = 0.0
        self._client = rclpy.action.ActionClient(node, NavigateToPose, node.of_driver(base.navigator))
        node.until_cleanup(self._client.destroy)
        node.listen(twist_type(base.navigator_stamped), node.of_driver(base.navigator_topic), self._hear, 10, fast=True)

    def _hear(self, message: Any) -> None:
        with self._news:
            self._said, self._said_at = speed_and_turn(message), time.monotonic()
            self._news.notify_all()

    def send(self, travel: Travel, may_send: Callable[[], bool]) -> Goal:
        """Sends a goal to Nav2. It names no behaviour tree, as that is the path of a file that Nav2 would load."""
        name, response_timeout = self._base.navigator, self._node.settings.response_timeout
        if not wait_until(self._client.server_is_ready, response_timeout):
            raise refusal("unavailable", f"Nothing serves {name}. Is Nav2 running?")
        facing = Quaternion(z=sin(travel.yaw / 2), w=cos(travel.yaw / 2))
        pose = Pose(position=xyz(Point, travel.goal[:2]), orientation=facing)
        self._said = 0.0, 0.0
        message = NavigateToPose.Goal(pose=PoseStamped(header=header(0, self._base.map_frame), pose=pose))
        goal = Goal(self._node, self._client, message, may_send=may_send)
        with suppress(TimeoutError):
            if goal.accepted.result(5 * response_timeout):
                return goal
        goal.cancel()
        raise refusal("unavailable", f"{name} did not accept the goal. Nav2 may be inactive; its log says why.")

    def latest(self, expected: Floats) -> Floats:
        """Returns Nav2's latest speed and yaw rate, or zeros once it has fallen silent.

        In simulation this waits for the `expected` twist, which the twin has announced, so that runs repeat.
        """
        with self._news:
            if expected and not self._news.wait_for(
                lambda: self._said == expected, self._node.settings.response_timeout
            ):
                raise refusal("unavailable", f"Nothing comes on {self._base.navigator_topic}.")
            is_current = expected or time.monotonic() - self._said_at <= self._base.command_timeout
            said = self._said if is_current else (0.0, 0.0)
        if not all(map(math.isfinite, said)):
            raise refusal("bad_command", "Nav2 has commanded NaN or infinity.")
        return said

    @property
    def is_there(self) -> bool:
        return bool(self._client.server_is_ready())


class NavigationExecutor(SteeredExecutor[VehicleDriver]):
    def __init__(
        self, plant: Plant, stop: threading.Event, redemption: Redemption, driver: VehicleDriver, navigator: Nav2Client
    ) -> None:
        super().__init__(plant, stop, redemption, driver)
        self._navigator = navigator

    def start(self) -> None:
        super().start()
        self._goal = self._navigator.send(self._travel, lambda: not self.context.is_taken_over())

    def _wanted(self, state: VehicleState) -> Array | None:
        on_hardware, goal, navigation = self.context.bodies.robot.on_hardware, self._goal, self._driver.navigation
        if not (on_hardware or self._has_sent):
            return np.zeros(4)
        if not goal.ended.done() if on_hardware else navigation:
            if not self._navigator.is_there:
                raise refusal("unavailable", "Nav2 has gone.")
            speed, turn = self._navigator.latest(navigation)
            return np.array([speed, 0.0, 0.0, turn])
        # The status decides, as Nav2's error code can be zero whatever has happened.
        if (ending := goal.ended.result(self.context.timeouts.response)).status == GoalStatus.STATUS_SUCCEEDED:
            return None
        number = ending.result.error_code
        code, cause = _CAUSES.get(number, ("unavailable", "its log says why"))
        what = "was cancelled by someone else" if ending.status == GoalStatus.STATUS_CANCELED else "aborted"
        message = f"The navigation {what}, with error code {number}: {ending.result.error_msg or cause}."
        raise Refusal([Violation(code=code, message=message), *self._held_back()])

    def come_to_rest(self, has_arrived: bool) -> None:
        """Cancels the goal and brakes without waiting for Nav2, whose twists are ignored from here on."""
        self._goal.cancel()
        super().come_to_rest(has_arrived)
        wait_until(lambda: self._goal.ended.done() or not self._navigator.is_there, self.context.timeouts.response)
