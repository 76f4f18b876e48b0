"""Clients of ros2_control's trajectory and gripper actions."""

import math
import time
from collections.abc import Callable
from concurrent.futures import wait
from typing import Any

import rclpy.action
from action_msgs.msg import GoalStatus, GoalStatusArray
from rclpy.serialization import deserialize_message

from control_msgs import action as actions
from control_msgs.msg import JointTolerance
from mcp_robot.contracts.planning import Trajectory
from mcp_robot.contracts.recording import Command
from mcp_robot.contracts.violations import Violation, refusal
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.group import Group
from mcp_robot.runtime.deadlines import result_within, wait_until
from mcp_robot.safety.execution.drivers import AT_ONCE, ControllerFeedback, Rejected, Takeover, Withheld, tolerances_for
from mcp_robot_nodes.drivers.ros2_control.gpio import Valve
from mcp_robot_nodes.drivers.ros2_control.gripper_actions import grip_goal, gripper_actions
from mcp_robot_ros.clients import Goal
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.messages import duration, nanoseconds, trajectory_message
from mcp_robot_ros.qos import latched


class ActionGoal(Goal):
    """A goal that was sent to a controller. `statuses` gives the controller's newest GoalStatusArray, serialised."""

    accepted_at = round_trip = 0.0
    statuses: Callable[[], bytes | None]

    @property
    def has_ended(self) -> bool:
        return self.ended.done()

    def came_in_time(self, takeover: Takeover) -> bool:
        """Returns whether the controller accepted the goal before the takeover's deadline.

        If only its answer was late, the controller's own stamp of the acceptance shows that.
        """
        if self.accepted_at <= takeover.answer_by:
            return True
        statuses = deserialize_message(data, GoalStatusArray).status_list if (data := self.statuses()) else ()
        return any(
            takeover.stamp_ns <= nanoseconds(entry.goal_info.stamp) <= takeover.deadline_ns
            for entry in statuses
            if bytes(entry.goal_info.goal_id.uuid) == self.id.bytes
        )

    def abandoned(self) -> str | None:
        """Returns why the trajectory controller gave the goal up, or None. A cancelled goal has the code of success."""
        if not self.ended.done() or self.ended.result().status == GoalStatus.STATUS_SUCCEEDED:
            return None
        result = self.ended.result().result
        return str(result.error_string or f"code {result.error_code}, or cancelled by someone else")


class ControllerClients:
    """Sends goals to the controllers. `may_send` is asked as each leaves, and accepted ones are given to `record`."""

    def __init__(
        self,
        node: ManagedNode,
        group: Group,
        may_send: Callable[[], bool],
        now_ns: Callable[[], int],
        record: Callable[[Command], None],
    ) -> None:
        self._node, self._group, self._may_send = node, group, may_send
        self._now_ns, self._record = now_ns, record
        types = {group.arm.controller: actions.FollowJointTrajectory} if group.has_arm else {}
        if group.gripper:
            types |= gripper_actions(group.gripper)
        self._clients = {
            name: rclpy.action.ActionClient(node, ros_type, node.of_driver(name)) for name, ros_type in types.items()
        }
        for client in self._clients.values():
            node.until_cleanup(client.destroy)
        self._valve = Valve(node, group.suction) if group.suction else None
        # The status is kept serialised, as it lists all recent goals and is seldom needed.
        self._statuses: bytes | None = None
        if group.has_arm and group.robot.on_hardware:
            topic = f"{node.of_driver(group.arm.controller)}/_action/status"
            node.listen(GoalStatusArray, topic, self._on_statuses, latched(), raw=True)

    def _on_statuses(self, statuses: bytes) -> None:
        self._statuses = statuses

    def missing(self) -> list[str]:
        return [name for name, client in self._clients.items() if not client.server_is_ready()]

    def _send(
        self,
        controller: str,
        message: Any,
        on_feedback: Callable[[Any], None] | None = None,
        takeover: Takeover = AT_ONCE,
        on_overdue: Callable[[], None] | None = None,
    ) -> ActionGoal:
        settings, client, has_left = self._node.settings, self._clients[controller], False
        if not wait_until(client.server_is_ready, settings.timeout):
            raise refusal("unavailable", f"The controller {controller} is not running.")

        def may_send() -> bool:
            nonlocal has_left
            has_left = self._may_send() and time.monotonic() <= takeover.send_by
            return has_left

        sent_at, goal = time.monotonic(), ActionGoal(self._node, client, message, on_feedback, may_send)
        if on_overdue and math.isfinite(takeover.answer_by):
            has_answered = wait([goal.accepted], takeover.answer_by - sent_at).done
            if not has_answered and has_left:
                on_overdue()
        try:
            # A goal with thousands of points takes a while to cross.
            accepted = result_within(goal.accepted, 5 * settings.timeout)
        except TimeoutError:
            goal.cancel()
            raise refusal("unavailable", f"The controller {controller} did not answer.") from None
        if not has_left and self._may_send():
            raise Withheld([Violation(code="stale_state", message="The goal was ready too late to be sent.")])
        if not accepted:
            text = f"The controller {controller} rejected the goal. It may be inactive; its log says why."
            raise Rejected([Violation(code="unavailable", message=text)])
        goal.accepted_at, goal.statuses = time.monotonic(), lambda: self._statuses
        goal.round_trip = goal.accepted_at - sent_at
        return goal

    def follow(
        self,
        trajectory: Trajectory,
        takeover: Takeover = AT_ONCE,
        on_feedback: Callable[[ControllerFeedback], None] | None = None,
        on_overdue: Callable[[], None] | None = None,
    ) -> ActionGoal:
        """Sends a trajectory. `on_overdue` is called if a takeover's deadline passes while the goal is on its way."""
        group, stamp_ns = self._group, takeover.stamp_ns
        on_the_path, at_the_goal, in_time = tolerances_for(group, takeover)

        def tolerances(values: Array) -> list[Any]:
            return [JointTolerance(name=n, position=v) for n, v in zip(group.joint_names, values.tolist(), strict=True)]

        message = actions.FollowJointTrajectory.Goal(
            trajectory=trajectory_message(trajectory, stamp_ns),
            path_tolerance=tolerances(on_the_path),
            goal_tolerance=tolerances(at_the_goal),
            goal_time_tolerance=duration(in_time),
        )

        def hear(feedback: Any) -> None:
            if on_feedback:
                seconds = nanoseconds(feedback.desired.time_from_start) / 1e9
                positions = dict(zip(feedback.joint_names, feedback.actual.positions, strict=False))
                on_feedback(ControllerFeedback(nanoseconds(feedback.header.stamp), seconds, positions))
            if group.robot.on_hardware:
                self._record_setpoint(feedback)

        sent_ns, goal = self._now_ns(), self._send(group.arm.controller, message, hear, takeover, on_overdue)
        self._record(Command(kind="trajectory", sent_ns=sent_ns, start_ns=stamp_ns or sent_ns, trajectory=trajectory))
        return goal

    def _record_setpoint(self, feedback: Any) -> None:
        names, positions = tuple(feedback.joint_names), tuple(feedback.desired.positions)
        if len(names) == len(positions) and all(map(math.isfinite, positions)):
            point, stamp_ns = (
                Trajectory(joint_names=names, times=(0.0,), positions=positions),
                nanoseconds(feedback.header.stamp),
            )
            self._record(Command(kind="setpoints", sent_ns=stamp_ns, start_ns=stamp_ns, trajectory=point))

    def grip(self, width: float, force: float, squeezes: bool = False) -> ActionGoal:
        joint, position = self._group.hand.gripper.joint, self._group.hand.stroke.position_for(width)
        sent_ns, goal = self._now_ns(), self._send(*grip_goal(self._group, width, force, squeezes))
        point = Trajectory(joint_names=(joint,), times=(0.0,), positions=(position,))
        self._record(Command(kind="grip", sent_ns=sent_ns, start_ns=sent_ns, trajectory=point, force=force))
        return goal

    def switch_vacuum(self, on: bool) -> None:
        assert self._valve
        if not self._may_send():
            raise Rejected(
                [Violation(code="unavailable", message="The vacuum was not switched, as nothing may be sent.")]
            )
        self._valve.switch(on)
