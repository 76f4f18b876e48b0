"""Serves a robot's controllers through the actions that ros2_control has."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import rclpy.action
from builtin_interfaces.msg import Duration
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectoryPoint

from control_msgs import action as actions
from mcp_robot.model.geometry.transforms import Array
from mcp_robot_control.controlled import ControlledArm, ControlledRobot
from mcp_robot_control.gripper_controller import GripperGoal
from mcp_robot_control.link import Link
from mcp_robot_control.trajectory_controller import ArmGoal, GoalEnding, TrajectoryPoint
from mcp_robot_nodes.drivers.ros2_control.gripper_actions import gripper_actions
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.messages import header, nanoseconds, split_seconds
from mcp_robot_ros.servers import RESULT_TIMEOUT

_FEEDBACK_PERIOD_NS = 50_000_000
_MOVE_WINDOW = 0.001


def _points(request: Any) -> list[TrajectoryPoint]:
    return [
        TrajectoryPoint(
            nanoseconds(p.time_from_start) / 1e9,
            np.array(p.positions),
            np.array(p.velocities),
            np.array(p.accelerations),
        )
        for p in request.trajectory.points
    ]


class GoalServer:
    """An action server that keeps each goal's handle until the controller has ended the goal.

    `begin` starts a request and returns the controller's goal, or None to reject it.
    """

    def __init__(
        self,
        node: ManagedNode,
        link: Link,
        ros_type: Any,
        name: str,
        begin: Callable[[Any], Any],
        cancel: Callable[[Any], None],
        report: Callable[[], None],
        delay: Callable[[], float] = lambda: 0.0,
    ) -> None:
        self.ros_type, self._delay = ros_type, delay
        self._node, self._link, self._begin, self._cancel, self._report = node, link, begin, cancel, report
        self.running: dict[bytes, tuple[Any, Any, Future]] = {}
        self.last_goal_at, self.goals_received = 0.0, 0
        self._begun: dict[int, Any] = {}
        self._results: dict[bytes, Future] = {}
        server = rclpy.action.ActionServer(
            node,
            ros_type,
            node.of_driver(name),
            self._execute,
            callback_group=ReentrantCallbackGroup(),
            goal_callback=self._requested,
            handle_accepted_callback=self._accepted,
            cancel_callback=self._cancelled,
            result_timeout=RESULT_TIMEOUT,
        )
        node.until_cleanup(server.destroy)

    async def _requested(self, request: Any) -> Any:
        self.goals_received += 1
        goal = await self._link.exchange(lambda: self._begin(request) if self._node.active else None, self._delay())
        if goal is None:
            return rclpy.action.GoalResponse.REJECT
        self._begun[id(request)], self.last_goal_at = goal, time.monotonic()
        return rclpy.action.GoalResponse.ACCEPT

    def _accepted(self, handle: Any) -> None:
        key = bytes(handle.goal_id.uuid)
        self._results[key] = Future()
        handle.execute()
        self.running[key] = handle, self._begun.pop(id(handle.request)), self._results[key]
        self._report()

    async def _cancelled(self, handle: Any) -> Any:
        key = bytes(handle.goal_id.uuid)
        await self._link.inward.crossing()
        # The goal leaves the list meanwhile, so that its result is sent only after the client has been told of the
        # cancel.
        if entry := self.running.pop(key, None):
            self._cancel(entry[1])
            await self._link.outward.crossing()
            self.running[key] = entry
            self._node.executor.create_task(self._report)
        return rclpy.action.CancelResponse.ACCEPT if entry else rclpy.action.CancelResponse.REJECT

    async def _execute(self, handle: Any) -> Any:
        key = bytes(handle.goal_id.uuid)
        succeeded, result = await self._results[key]
        del self._results[key]
        if succeeded:
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        return result

    def finish(self, key: bytes, succeeded: bool, result: Any) -> None:
        if entry := self.running.pop(key, None):
            self._link.outward.carry(partial(self._node.executor.create_task, entry[2].set_result, (succeeded, result)))


class ControllerActions:
    """Serves each arm's FollowJointTrajectory action, and the actions of its gripper."""

    def __init__(self, node: ManagedNode, plant: ControlledRobot, link: Link) -> None:
        self._arms = [_ArmActions(node, plant, arm, link) for arm in plant.arms]
        self._servers = [server for arm in self._arms for server in arm.servers]

    @property
    def last_goal_at(self) -> float:
        return max((server.last_goal_at for server in self._servers), default=0.0)

    @property
    def goals_received(self) -> int:
        return sum(server.goals_received for server in self._servers)

    def report(self) -> None:
        """Sends the results of goals that have ended, and feedback on the others."""
        for arm in self._arms:
            arm.report()


class _ArmActions:
    def __init__(self, node: ManagedNode, plant: ControlledRobot, arm: ControlledArm, link: Link) -> None:
        self._node, self._plant, self._arm, self._link = node, plant, arm, link
        self._feedback_due_ns = 0
        group, serve = arm.group, partial(GoalServer, node, link, report=self.report)
        following = actions.FollowJointTrajectory, group.arm.controller, self._begin_arm, self._cancel_arm
        self.servers = [serve(*following, delay=partial(plant.goal_delay, arm))]
        for name, kind in gripper_actions(group.gripper).items() if group.gripper else ():
            self.servers.append(serve(kind, name, self._begin_grip, self._cancel_grip))

    def _tolerances(self, given: Any) -> Array:
        by_name = {tolerance.name: tolerance.position for tolerance in given}
        return np.array([max(by_name.get(name, 0.0), 0.0) for name in self._arm.group.joint_names])

    def _begin_arm(self, request: Any) -> ArmGoal | None:
        goal = ArmGoal(
            joint_names=list(request.trajectory.joint_names),
            points=_points(request),
            path_tolerance=self._tolerances(request.path_tolerance),
            goal_tolerance=self._tolerances(request.goal_tolerance),
            goal_time=nanoseconds(request.goal_time_tolerance) / 1e9,
        )
        with self._plant.present() as plant:
            if not plant.takes_goals:
                return None
            if stamp_ns := nanoseconds(request.trajectory.header.stamp):
                goal.starts_in = (stamp_ns - plant.time_ns) / 1e9
            if reason := self._arm.trajectory_controller.rejection(goal.joint_names, goal.points, goal.starts_in):
                # As with the real controller, the client is told nothing.
                self._node.get_logger().error(f"Rejected a goal: {reason}")
                return None
            first = goal.points[0].positions[[goal.joint_names.index(name) for name in self._arm.group.joint_names]]
            self._arm.trajectory_controller.start(goal, *self._arm.state_near(first))
        return goal

    def _cancel_arm(self, goal: ArmGoal) -> None:
        with self._plant.present():
            if goal.ending is None:
                self._arm.trajectory_controller.end(GoalEnding("canceled"), self._arm.state()[0])

    def _frankas_goal(self, request: Any) -> GripperGoal:
        """Converts Franka's goals. A Grasp closes until it meets something; its width only defines success."""
        stroke, width = self._arm.group.hand.stroke, request.width
        if not hasattr(request, "epsilon"):
            return GripperGoal(stroke.position_for(width), 0.0, (width - _MOVE_WINDOW, width + _MOVE_WINDOW))
        window = width - request.epsilon.inner, width + request.epsilon.outer
        return GripperGoal(stroke.position_for(stroke.min_width), request.force, window)

    def _begin_grip(self, request: Any) -> GripperGoal | None:
        if (command := getattr(request, "command", None)) is None:
            goal = self._frankas_goal(request)
        elif not isinstance(command, JointState):
            goal = GripperGoal(command.position, command.max_effort)
        elif len(command.position) == 1:
            goal = GripperGoal(command.position[0], next(iter(command.effort), 0.0))
        else:
            return None
        with self._plant.present() as plant:
            if not plant.takes_goals:
                return None
            self._arm.gripper_controller.start(goal, self._arm.finger_state()[0])
        return goal

    def _cancel_grip(self, goal: GripperGoal) -> None:
        with self._plant.present():
            if not goal.ended:
                self._arm.gripper_controller.hold(self._arm.finger_state()[0])

    def report(self) -> None:
        with self._plant.lock:
            for server in self.servers:
                for key, (handle, goal, _) in list(server.running.items()):
                    if isinstance(goal, GripperGoal):
                        if goal.ended:
                            # A good grasp is a stall, which the real controller reports as aborted.
                            server.finish(key, goal.reached, self._grip_result(server.ros_type, goal))
                    elif ending := goal.ending:
                        result = actions.FollowJointTrajectory.Result(error_code=ending.code, error_string=ending.text)
                        server.finish(key, ending.status == "succeeded", result)
                    elif self._plant.time_ns >= self._feedback_due_ns:
                        self._feedback_due_ns = self._plant.time_ns + _FEEDBACK_PERIOD_NS
                        self._link.outward.carry(partial(handle.publish_feedback, self._arm_feedback(goal)))

    def _grip_result(self, kind: Any, goal: GripperGoal) -> Any:
        position, _, effort = self._arm.finger_state()
        ending = {"stalled": goal.stalled, "reached_goal": goal.reached}
        if goal.window:
            return kind.Result(success=goal.reached)
        if kind is actions.GripperCommand:
            return kind.Result(position=position, effort=effort, **ending)
        return kind.Result(state=JointState(position=[position], effort=[effort]), **ending)

    def _arm_feedback(self, goal: ArmGoal) -> Any:
        desired, actual = self._arm.trajectory_controller.desired[:2], np.array(self._arm.state())
        points = {
            name: JointTrajectoryPoint(positions=values[0].tolist(), velocities=values[1].tolist())
            for name, values in (("desired", desired), ("actual", actual), ("error", desired - actual))
        }
        seconds = self._arm.trajectory_controller.elapsed - goal.starts_in
        points["desired"].time_from_start = Duration(**split_seconds(round(seconds * 1e9)))
        names = list(self._arm.group.joint_names)
        return actions.FollowJointTrajectory.Feedback(header=header(self._plant.time_ns), joint_names=names, **points)
