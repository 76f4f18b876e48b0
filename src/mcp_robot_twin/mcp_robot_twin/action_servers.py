"""The twin's controllers as ros2_control's actions. Everything here runs on the executor."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import rclpy.action
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from trajectory_msgs.msg import JointTrajectoryPoint

from control_msgs.action import FollowJointTrajectory, GripperCommand
from mcp_robot.model.transforms import Array
from mcp_robot_nodes.common.lifecycle import ManagedNode
from mcp_robot_nodes.common.sensors import nanoseconds
from mcp_robot_nodes.common.servers import RESULT_TIMEOUT
from mcp_robot_twin.gripper_controller import GripperGoal
from mcp_robot_twin.simulation import Simulation
from mcp_robot_twin.trajectory_controller import ArmGoal, Ending, Point

_FEEDBACK_PERIOD_NS = 50_000_000


def _points(request: Any) -> list[Point]:
    return [
        Point(
            nanoseconds(p.time_from_start) / 1e9,
            np.array(p.positions),
            np.array(p.velocities),
            np.array(p.accelerations),
        )
        for p in request.trajectory.points
    ]


class _Server:
    """Keeps each accepted goal's handle until its controller has ended the goal."""

    def __init__(
        self,
        node: ManagedNode,
        ros_type: Any,
        name: str,
        accept: Callable[[Any], bool],
        begin: Callable[[Any], Any],
        cancel: Callable[[Any], None],
    ) -> None:
        self._node, self._begin, self._cancel = node, begin, cancel
        self.running: dict[bytes, tuple[Any, Any, Future]] = {}
        self.last_goal_at = 0.0
        responses = {True: rclpy.action.GoalResponse.ACCEPT, False: rclpy.action.GoalResponse.REJECT}
        self._results: dict[bytes, Future] = {}
        server = rclpy.action.ActionServer(
            node,
            ros_type,
            name,
            self._execute,
            callback_group=ReentrantCallbackGroup(),
            goal_callback=lambda request: responses[node.active and accept(request)],
            handle_accepted_callback=self._accepted,
            cancel_callback=self._cancelled,
            result_timeout=RESULT_TIMEOUT,
        )
        node.until_cleanup(server.destroy)

    def _accepted(self, handle: Any) -> None:
        self.last_goal_at = time.monotonic()
        key = bytes(handle.goal_id.uuid)
        self._results[key] = Future()
        self.running[key] = handle, self._begin(handle.request), self._results[key]
        handle.execute()

    def _cancelled(self, handle: Any) -> Any:
        if entry := self.running.get(bytes(handle.goal_id.uuid)):
            self._cancel(entry[1])
        return rclpy.action.CancelResponse.ACCEPT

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
        self._node.executor.create_task(self.running.pop(key)[2].set_result, (succeeded, result))


class ControllerActions:
    def __init__(self, node: ManagedNode, simulation: Simulation) -> None:
        self._node, self._simulation = node, simulation
        self._feedback_due_ns = 0
        robot = simulation.robot
        self._arm = _Server(
            node, FollowJointTrajectory, robot.arm.controller, self._accept_arm, self._begin_arm, self._cancel_arm
        )
        self._servers = [self._arm]
        if robot.gripper:
            self._servers.append(
                _Server(
                    node, GripperCommand, robot.gripper.controller, lambda _: True, self._begin_grip, self._cancel_grip
                )
            )

    @property
    def last_goal_at(self) -> float:
        return max(server.last_goal_at for server in self._servers)

    def _accept_arm(self, request: Any) -> bool:
        reason = self._simulation.arm_controller.rejection(list(request.trajectory.joint_names), _points(request))
        if reason:
            # As with the real controller, the client is told nothing.
            self._node.get_logger().error(f"Rejected a goal: {reason}")
        return reason is None

    def _tolerances(self, given: Any) -> Array:
        by_name = {tolerance.name: tolerance.position for tolerance in given}
        return np.array([max(by_name.get(name, 0.0), 0.0) for name in self._simulation.robot.joint_names])

    def _begin_arm(self, request: Any) -> ArmGoal:
        goal = ArmGoal(
            joint_names=list(request.trajectory.joint_names),
            points=_points(request),
            path_tolerance=self._tolerances(request.path_tolerance),
            goal_tolerance=self._tolerances(request.goal_tolerance),
            goal_time=nanoseconds(request.goal_time_tolerance) / 1e9,
        )
        first = goal.points[0].positions[[goal.joint_names.index(name) for name in self._simulation.robot.joint_names]]
        self._simulation.arm_controller.start(goal, *self._simulation.arm_state_near(first))
        self.report()
        return goal

    def _cancel_arm(self, goal: ArmGoal) -> None:
        if goal.ending is None:
            self._simulation.arm_controller.end(Ending("canceled"), self._simulation.arm_state()[0])
            self.report()

    def _begin_grip(self, request: Any) -> GripperGoal:
        goal = GripperGoal(request.command.position, request.command.max_effort)
        self._simulation.gripper_controller.start(goal, self._simulation.finger_state()[0])
        self.report()
        return goal

    def _cancel_grip(self, goal: GripperGoal) -> None:
        if not goal.ended:
            self._simulation.gripper_controller.hold(self._simulation.finger_state()[0])
            self.report()

    def report(self) -> None:
        """Sends the results of goals that have ended, and feedback on the others."""
        for server in self._servers:
            for key, (handle, goal, _) in list(server.running.items()):
                if isinstance(goal, GripperGoal):
                    if goal.ended:
                        position, _, effort = self._simulation.finger_state()
                        result = GripperCommand.Result(
                            position=position, effort=effort, stalled=goal.stalled, reached_goal=goal.reached
                        )
                        # A good grasp is a stall, which the real controller reports as aborted.
                        server.finish(key, goal.reached, result)
                elif goal.ending is not None:
                    result = FollowJointTrajectory.Result(error_code=goal.ending.code, error_string=goal.ending.text)
                    server.finish(key, goal.ending.status == "succeeded", result)
                elif self._simulation.time_ns >= self._feedback_due_ns:
                    self._feedback_due_ns = self._simulation.time_ns + _FEEDBACK_PERIOD_NS
                    handle.publish_feedback(self._arm_feedback())

    def _arm_feedback(self) -> Any:
        desired, actual = self._simulation.arm_controller.desired[:2], np.array(self._simulation.arm_state())
        points = {
            name: JointTrajectoryPoint(positions=values[0].tolist(), velocities=values[1].tolist())
            for name, values in (("desired", desired), ("actual", actual), ("error", desired - actual))
        }
        return FollowJointTrajectory.Feedback(joint_names=list(self._simulation.robot.joint_names), **points)
