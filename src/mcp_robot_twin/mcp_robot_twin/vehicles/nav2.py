"""The base behind Nav2's action and output, a localiser's transform, and diff_drive_controller's topics."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from mcp_robot.contracts.base import Floats
from mcp_robot.contracts.world import Pose
from mcp_robot.model.geometry.transforms import inverse, to_matrix, to_pose
from mcp_robot.model.vehicles.map_frame import frame_at, yaw_of
from mcp_robot_control.action_servers import GoalServer
from mcp_robot_control.controller_parameters import Parameters, serve_parameters
from mcp_robot_control.link import Link
from mcp_robot_nodes.drivers.vehicles.nav2_driver import speed_and_turn, twist_message, twist_type
from mcp_robot_nodes.drivers.vehicles.nav2_state import TIMEOUT, base_of, parameter_owners
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.messages import nanoseconds, transform_message
from mcp_robot_twin.simulation import Simulation
from mcp_robot_twin.vehicles.front import Front
from mcp_robot_twin.vehicles.navigator import NavigationGoal
from mcp_robot_twin.vehicles.wheels import WheeledBase
from nav2_msgs.action import NavigateToPose
from tf2_msgs.msg import TFMessage

# The odometry's frame is offset from the map, as it is after a while of driving.
_ODOM, _ODOM_IN_MAP = "odom", frame_at(np.array([0.4, -0.25, 0.0, 0.3]))
_LOCALISER_PERIOD, _WHEELS_PERIOD, _DATED_AHEAD_NS = 0.1, 0.04, 1_000_000_000


class Nav2(Front[WheeledBase]):
    def __init__(
        self, node: ManagedNode, simulation: Simulation, body: WheeledBase, link: Link, given: Parameters
    ) -> None:
        super().__init__(node, simulation, body, link)
        self._base = base = base_of(simulation.robot)
        self._transforms = node.broadcast(TFMessage, simulation.robot.profile.tf_topic, 100)
        self._suggestions = node.broadcast(twist_type(base.navigator_stamped), base.navigator_topic, 10)
        self._suggested = body.navigator.commands
        node.listen(twist_type(base.command_stamped), base.command_topic, self._on_command, 10, fast=True)
        self._server = GoalServer(node, link, NavigateToPose, base.navigator, self._begin, self._cancel, self._report)
        checker = {
            "goal_checker.xy_goal_tolerance": base.tolerance / 2,
            "goal_checker.yaw_goal_tolerance": base.yaw_tolerance / 2,
        }
        for owner, own in zip(parameter_owners(base), (checker, {TIMEOUT: base.command_timeout}), strict=True):
            serve_parameters(link, owner, own | given.get(owner.rpartition("/")[2], {}))

    @property
    def navigation(self) -> Floats:
        return self._body.navigator.command if self._body.navigator.goal else ()

    def _on_command(self, message: Any) -> None:
        stamp_ns = nanoseconds(message.header.stamp) if self._base.command_stamped else 0
        self._link.inward.carry(partial(self._receive, *speed_and_turn(message), stamp_ns))

    def _receive(self, speed: float, turn: float, stamp_ns: int) -> None:
        with self._simulation.present():
            self._body.receive(speed, turn, stamp_ns)

    def _begin(self, request: Any) -> NavigationGoal | None:
        if request.pose.header.frame_id != self._base.map_frame or request.behavior_tree:
            return None
        position, turn = request.pose.pose.position, request.pose.pose.orientation
        facing = Pose.model_construct(position=(0.0, 0.0, 0.0), orientation=(turn.x, turn.y, turn.z, turn.w))
        with self._simulation.present():
            self._body.navigator.start(goal := NavigationGoal(position.x, position.y, yaw_of(facing)))
        return goal

    def _cancel(self, goal: NavigationGoal) -> None:
        with self._simulation.present():
            if goal.status is None:
                self._body.navigator.end("canceled")

    def _report(self) -> None:
        """Sends the results of goals that have ended. As in Jazzy, a result never has a text."""
        for key, (_, goal, _) in list(self._server.running.items()):
            if goal.status:
                self._server.finish(key, goal.status == "succeeded", NavigateToPose.Result(error_code=goal.code))

    def _messages(self) -> Iterator[tuple[Any, Any]]:
        navigator, now_ns, base = self._body.navigator, self._simulation.time_ns, self._base
        self._report()
        if navigator.commands != self._suggested:
            self._suggested, frame = navigator.commands, self._body.robot.profile.base_frame
            yield self._suggestions, twist_message(*navigator.command, base.navigator_stamped, now_ns, frame)
        if self._is_due("localiser", _LOCALISER_PERIOD):
            correction = transform_message(now_ns + _DATED_AHEAD_NS, base.map_frame, _ODOM, to_pose(_ODOM_IN_MAP))
            yield self._transforms, TFMessage(transforms=[correction])
        if self._simulation.runs_free and self._is_due("wheels", _WHEELS_PERIOD):
            # A real Nav2 that runs beside the twin needs this transform.
            pose, frame = (
                to_pose(inverse(_ODOM_IN_MAP) @ to_matrix(self._body.pose)),
                self._body.robot.profile.base_frame,
            )
            yield self._transforms, TFMessage(transforms=[transform_message(now_ns, _ODOM, frame, pose)])
        yield self._odometry_in(_ODOM, inverse(_ODOM_IN_MAP))
