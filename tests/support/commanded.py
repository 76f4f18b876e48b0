"""What a trajectory controller has really commanded, by its own account."""

from contextlib import contextmanager

import numpy as np
from rclpy.serialization import deserialize_message

from control_msgs.msg import JointTrajectoryControllerState
from mcp_robot_nodes.drivers.ros2_control.controller_state import controller_state_topic
from mcp_robot_ros.messages import nanoseconds
from mcp_robot_ros.qos import best_effort
from tests.support.stack import eventually


def _decoded(data):
    return deserialize_message(data, JointTrajectoryControllerState)


class Commanded:
    def __init__(self, robot):
        self.robot, self.states = robot, []

    def await_more(self, count=3):
        wanted = len(self.states) + count
        eventually(lambda: len(self.states) >= wanted, "the controller's state")

    @property
    def now(self):
        self.await_more()
        return np.array(_decoded(self.states[-1]).reference.positions)

    @property
    def speed(self):
        return max(map(abs, _decoded(self.states[-1]).reference.velocities), default=0.0)

    def _rows(self):
        messages = [_decoded(data) for data in self.states.copy()]
        stamps, rows = np.unique([nanoseconds(message.header.stamp) for message in messages], return_index=True)
        points, still = [messages[row].reference for row in rows], [0.0] * len(self.robot.group().joint_names)
        velocities = np.array([point.velocities or still for point in points])
        return np.diff(stamps)[:, None] / 1e9, np.array([point.positions for point in points]), velocities

    def largest_jump(self):
        """The most of a step that its speeds and the acceleration limit do not explain."""
        seconds, positions, velocities = self._rows()
        ends = velocities[:-1] * seconds, velocities[1:] * seconds
        steps = np.diff(positions, axis=0)
        beyond = np.abs(steps - np.clip(steps, np.minimum(*ends), np.maximum(*ends)))
        return float(np.maximum(beyond - self.robot.group().acceleration * seconds**2 / 4, 0.0).max())

    def hardest_share(self):
        """Of the acceleration limits."""
        seconds, _, velocities = self._rows()
        # A stamp may be a cycle off the trajectory's clock.
        return float(
            (
                np.abs(np.diff(velocities, axis=0))
                / np.maximum(seconds, self.robot.group().arm.control_period)
                / self.robot.group().acceleration
            ).max()
        )


@contextmanager
def commanded(stack, robot):
    record, ros, topic = Commanded(robot), stack.ros, stack.prefix + controller_state_topic(robot.group())
    subscription = ros.create_subscription(
        JointTrajectoryControllerState, topic, record.states.append, best_effort(1000), raw=True
    )
    try:
        record.await_more()
        yield record
    finally:
        ros.executor.create_task(ros.destroy_subscription, subscription)
