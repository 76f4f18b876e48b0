"""The base of a robot, simulated or real, that follows ros2_control's trajectory, stream and gripper controllers."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.group import Group
from mcp_robot_control.gripper_controller import GripperController
from mcp_robot_control.stream_controller import StreamController
from mcp_robot_control.trajectory_controller import TrajectoryController


class ControlledRobot(ABC):
    """Its controllers are updated every `period` seconds. Fingers that are still for `stall_seconds` have stalled."""

    def __init__(self, group: Group, period: float, stall_seconds: float) -> None:
        self.robot, self.period = group, period
        self.update_rate = round(1 / period)
        self.arm_controller = TrajectoryController(group.joint_names)
        self.stream_controller = StreamController(len(group.joint_names), period)
        self.gripper_controller = GripperController(group, stall_seconds)
        self.time_ns = 0
        self.takes_goals = True
        # A node that uses the robot from two threads holds this lock.
        self.lock = threading.RLock()

    @contextmanager
    def present(self) -> Iterator[Self]:
        """Locks the robot, so that it can be given a command."""
        with self.lock:
            yield self

    @property
    def goal_delay(self) -> float:
        """Seconds for which a trajectory goal waits before its controller looks at it."""
        return 0.0

    @abstractmethod
    def arm_state(self) -> tuple[Array, Array]: ...

    @abstractmethod
    def finger_state(self) -> tuple[float, float, float]:
        """Returns the position, velocity and effort of the driven finger's joint."""

    def arm_state_near(self, command: Array) -> tuple[Array, Array]:
        """Returns the arm's positions and velocities, with each continuous joint in the turn that is nearest `command`.

        A drive and the trajectory controller both treat angles that differ by a whole turn as the same.
        """
        positions, velocities = self.arm_state()
        return self.robot.group().nearest(positions, command), velocities

    def switch(self, trajectories: bool, stream: bool) -> None:
        """Activates or deactivates the arm's two controllers. The last position command stays in force."""
        streaming = self.stream_controller
        standing = streaming.command if streaming.active else self.arm_controller.desired[0]
        self.arm_controller.set_active(trajectories, standing)
        if stream and not streaming.active:
            streaming.activate(standing)
        elif streaming.active and not stream:
            self._end_stream()

    def stream(self, positions: Array) -> None:
        streaming = self.stream_controller
        if len(positions) == len(streaming.command):
            positions = self.robot.group().nearest(positions, streaming.command)
        if streaming.active and not streaming.receive(positions):
            self._end_stream()

    def _end_stream(self) -> None:
        self.stream_controller.active = False
        self.arm_controller.reset(self.stream_controller.command)
