"""Clients of ros2_control's trajectory and gripper actions."""

from typing import Any

import rclpy.action
from action_msgs.msg import GoalStatus
from builtin_interfaces.msg import Duration
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from control_msgs.action import FollowJointTrajectory, GripperCommand
from control_msgs.msg import GripperCommand as GripperTarget
from control_msgs.msg import JointTolerance
from mcp_robot.contracts.planning import Trajectory
from mcp_robot.contracts.violations import refusal
from mcp_robot.model.robot import Robot
from mcp_robot_nodes.common.clients import Goal, wait_until
from mcp_robot_nodes.common.lifecycle import ManagedNode

# The controller checks nothing unless told to. These back up our own, far tighter, monitor.
_CONTROLLER_TOLERANCE = 0.2
_GOAL_TIME_TOLERANCE = 2.0


def _duration(seconds: float) -> Any:
    whole, nanoseconds = divmod(round(seconds * 1e9), 1_000_000_000)
    return Duration(sec=whole, nanosec=nanoseconds)


def trajectory_message(trajectory: Trajectory) -> Any:
    """With a zero stamp, which starts it when it arrives whatever the clocks say."""
    size = len(trajectory.joint_names)
    points = [
        JointTrajectoryPoint(
            positions=trajectory.positions[index * size : (index + 1) * size],
            velocities=trajectory.velocities[index * size : (index + 1) * size],
            accelerations=trajectory.accelerations[index * size : (index + 1) * size],
            time_from_start=_duration(time),
        )
        for index, time in enumerate(trajectory.times)
    ]
    return JointTrajectory(joint_names=list(trajectory.joint_names), points=points)


def abandoned(goal: Goal) -> str | None:
    """Why the trajectory controller gave a goal up, if it has. A cancel carries the code of success."""
    if not goal.ended.done() or goal.ended.result().status == GoalStatus.STATUS_SUCCEEDED:
        return None
    result = goal.ended.result().result
    return str(result.error_string or f"code {result.error_code}, or cancelled by someone else")


class Controllers:
    def __init__(self, node: ManagedNode, robot: Robot) -> None:
        self._node, self._robot = node, robot
        self._clients = {}
        for part, ros_type in ((robot.arm, FollowJointTrajectory), (robot.gripper, GripperCommand)):
            if part is not None:
                client = self._clients[part.controller] = rclpy.action.ActionClient(node, ros_type, part.controller)
                node.until_cleanup(client.destroy)

    def missing(self) -> list[str]:
        return [name for name, client in self._clients.items() if not client.server_is_ready()]

    def _send(self, controller: str, message: Any) -> Goal:
        timeout, client = self._node.settings.timeout, self._clients[controller]
        if not wait_until(client.server_is_ready, timeout):
            raise refusal("unavailable", f"The controller {controller} is not running.")
        goal = Goal(self._node, client, message)
        try:
            # A goal with thousands of points takes a while to cross.
            accepted = goal.accepted.result(5 * timeout)
        except TimeoutError:
            goal.cancel()
            raise refusal("unavailable", f"The controller {controller} did not answer.") from None
        if not accepted:
            raise refusal(
                "unavailable", f"The controller {controller} rejected the goal. It may be inactive; its log says why."
            )
        return goal

    def follow(self, trajectory: Trajectory) -> Goal:
        tolerances = [JointTolerance(name=name, position=_CONTROLLER_TOLERANCE) for name in trajectory.joint_names]
        message = FollowJointTrajectory.Goal(
            trajectory=trajectory_message(trajectory),
            path_tolerance=tolerances,
            goal_tolerance=tolerances,
            goal_time_tolerance=_duration(_GOAL_TIME_TOLERANCE),
        )
        return self._send(self._robot.arm.controller, message)

    def grip(self, width: float, force: float) -> Goal:
        gripper = self._robot.require_gripper()
        target = GripperTarget(position=gripper.position_for(width), max_effort=force * self._robot.effort_per_newton)
        return self._send(gripper.controller, GripperCommand.Goal(command=target))
