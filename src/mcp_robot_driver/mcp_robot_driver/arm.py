"""An arm of position servos behind the controllers. It sends no goal until it is told to hold."""

import threading
import time
from collections import deque

import numpy as np

from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.description.servo_calibration import STEP
from mcp_robot.model.geometry.transforms import Array
from mcp_robot_control.controlled import ControlledArm, ControlledRobot
from mcp_robot_control.trajectory_controller import INVALID_GOAL, GoalEnding
from mcp_robot_driver.bus import Bus

_STALL_SECONDS = 0.25
# After a stall of the bus, a trajectory goes on from where it was, rather than leaping to where it should be.
_LONGEST_STEP_PERIODS = 3
# A servo's own velocity comes in steps of 0.08 rad/s, so it is taken from this many positions instead.
_VELOCITY_WINDOW = 6
_ANY_SLACK = 2**16


class ServoArm(ControlledRobot, ControlledArm):
    """It is the robot's only arm, as the loader refuses this driver for several."""

    def __init__(self, robot: LoadedRobot, bus: Bus) -> None:
        (group,), self.arms = robot.arms, (self,)
        ControlledRobot.__init__(self)
        ControlledArm.__init__(self, group, group.arm.control_period, _STALL_SECONDS)
        self._stall_torque = robot.require_lerobot().stall_torque
        self._bus, self._servos, self._joints = bus, bus.servos, len(group.joint_names)
        self.takes_goals = False
        self.positions, self.velocities = np.zeros((2, len(self._servos.names)))
        self.grip_torque = 0.0
        self._recent: deque[tuple[int, Array]] = deque(maxlen=_VELOCITY_WINDOW)
        self._goals: dict[str, int] | None = None
        self._wall_offset_ns = time.time_ns() - time.monotonic_ns()
        # This allows one use of the bus at a time. It is separate from `lock`, which commands must get while the bus is
        # slow.
        self._turn = threading.Lock()

    def stamp_ns(self, monotonic: float) -> int:
        return round(monotonic * 1e9) + self._wall_offset_ns

    def state(self) -> tuple[Array, Array]:
        return self.positions[: self._joints], self.velocities[: self._joints]

    def finger_state(self) -> tuple[float, float, float]:
        return float(self.positions[-1]), float(self.velocities[-1]), self.grip_torque

    def _in_order(self, steps: dict[str, int]) -> Array:
        return self._servos.positions(np.array([steps[name] for name in self._servos.names]))

    def _measure(self, positions: Array, load: int) -> float:
        """Updates the arm's state from a reading. Returns the seconds since the previous reading."""
        before_ns, self.time_ns = self.time_ns, self.stamp_ns(time.monotonic())
        self._recent.append((self.time_ns, positions))
        first_ns, first = self._recent[0]
        # An encoder at rest flickers by one step.
        moves = np.ptp([earlier for _, earlier in self._recent], axis=0) > 1.5 * STEP
        self.positions = positions
        self.velocities = np.where(moves, (positions - first) * 1e9 / max(self.time_ns - first_ns, 1), 0.0)
        self.grip_torque = abs(load) / 1000 * self._stall_torque
        return (self.time_ns - before_ns) / 1e9

    def _next_goals(self, seconds: float) -> dict[str, int]:
        if self.stream_controller.active:
            command = self.stream_controller.command
        else:
            command = self.trajectory_controller.update(seconds, *self.state())[0]
        if self.group.gripper:
            command = np.append(command, self.gripper_controller.update(seconds, *self.finger_state()[:2])[0])
        return dict(zip(self._servos.names, self._servos.goals(command), strict=True))

    def tick(self) -> None:
        """Sends the goals, reads the servos and computes the next goals.

        A lost reply raises a DeviceError, and leaves the goals as they are.
        """
        with self._turn:
            gripper = self.group.gripper.joint if self.group.gripper else None
            steps, load = self._bus.call("exchange", self._goals, gripper)
            with self.lock:
                seconds = self._measure(self._in_order(steps), load)
                if self.takes_goals:
                    self._goals = self._next_goals(min(seconds, _LONGEST_STEP_PERIODS * self.period))

    def hold(self) -> None:
        """Turns the torque on, holding the arm where it is. A gripper that is powered already goes on squeezing."""
        with self._turn:
            # An arm that we powered has had only certified goals since. Its power supply may have been off, though.
            if self.takes_goals and self._bus.call("is_powered"):
                return
            slack = [*np.ceil(self.group.tracking_at_rest / STEP).astype(int).tolist(), _ANY_SLACK]
            self.let_go("The arm is being powered.")
            goals = self._in_order(self._bus.call("hold", dict(zip(self._servos.names, slack, strict=False))))
            with self.lock:
                self.trajectory_controller.reset(goals[: self._joints])
                if self.group.gripper:
                    self.gripper_controller.hold(float(goals[-1]))
                self.takes_goals = True

    def let_go(self, why: str) -> None:
        """Stops sending and taking goals. The servos hold their last goals by themselves."""
        with self.lock:
            self.takes_goals, self._goals = False, None
            self._recent.clear()
            self.trajectory_controller.end(GoalEnding("aborted", INVALID_GOAL, why), None)
            self.switch(trajectories=True, stream=False)
            if self.group.gripper:
                self.gripper_controller.hold(self.gripper_controller.target)

    def relax(self) -> None:
        with self._turn:
            self.let_go("The operator has cut the torque.")
            self._bus.call("relax")
