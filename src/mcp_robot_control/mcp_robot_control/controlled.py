"""The bases of a robot, simulated or real, and of its arms, which follow ros2_control's controllers."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Self

from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.group import Group
from mcp_robot_control.gripper_controller import GripperController
from mcp_robot_control.stream_controller import StreamController
from mcp_robot_control.trajectory_controller import TrajectoryController


class ControlledArm(ABC):
    """One group's trajectory, stream and gripper controllers.

    They are updated every `period` seconds. Fingers that are still for `stall_seconds` have stalled.
    """

    def __init__(self, group: Group, period: float, stall_seconds: float) -> None:
        self.group, self.period, self._stall_seconds = group, period, stall_seconds
        self.update_rate = round(1 / period)
        self.trajectory_controller = TrajectoryController(group.joint_names)
        self.stream_controller = StreamController(len(group.joint_names), period)

    @cached_property
    def gripper_controller(self) -> GripperController:
        """Raises a Refusal if the arm has no hand."""
        return GripperController(self.group.hand, self._stall_seconds)

    @property
    def commanding(self) -> TrajectoryController | StreamController:
        """The controller whose command the joints follow."""
        return self.stream_controller if self.stream_controller.active else self.trajectory_controller

    @property
    def motions_begun(self) -> int:
        return self.trajectory_controller.goals_accepted + self.stream_controller.activations

    @abstractmethod
    def state(self) -> tuple[Array, Array]:
        """Returns the positions and velocities of the arm's joints."""

    @abstractmethod
    def finger_state(self) -> tuple[float, float, float]:
        """Returns the position, velocity and effort of the driven finger's joint."""

    def state_near(self, command: Array) -> tuple[Array, Array]:
        """Returns the arm's positions and velocities, with each continuous joint in the turn that is nearest `command`.

        A drive and the trajectory controller both treat angles that differ by a whole turn as the same.
        """
        positions, velocities = self.state()
        return self.group.nearest(positions, command), velocities

    def switch(self, trajectories: bool, stream: bool) -> None:
        """Activates or deactivates the arm's two controllers. The last position command stays in force."""
        streaming = self.stream_controller
        standing = streaming.command if streaming.active else self.trajectory_controller.desired[0]
        self.trajectory_controller.set_active(trajectories, standing)
        if stream and not streaming.active:
            streaming.activate(standing)
        elif streaming.active and not stream:
            self._end_stream()

    def stream(self, positions: Array) -> None:
        streaming = self.stream_controller
        if len(positions) == len(streaming.command):
            positions = self.group.nearest(positions, streaming.command)
        if streaming.active and not streaming.receive(positions):
            self._end_stream()

    def _end_stream(self) -> None:
        self.stream_controller.active = False
        self.trajectory_controller.reset(self.stream_controller.command)


class ControlledRobot:
    """What the arms share: a clock and a lock. A subclass sets `arms`, in the order of the profile."""

    arms: Sequence[ControlledArm]

    def __init__(self) -> None:
        self.time_ns = 0
        self.takes_goals = True
        # A node that uses the robot from two threads holds this lock.
        self.lock = threading.RLock()

    @contextmanager
    def present(self) -> Iterator[Self]:
        """Locks the robot, so that it can be given a command."""
        with self.lock:
            yield self

    def goal_delay(self, arm: ControlledArm) -> float:
        """Returns the seconds for which a trajectory goal waits before the arm's controller looks at it."""
        return 0.0
