"""Ways in which real robots go wrong, for testing whatever watches them. One is armed at a time."""

from collections.abc import Collection

import numpy as np

from mcp_robot.contracts.calls import Fault, InjectFault
from mcp_robot.contracts.violations import refusal, unknown_name
from mcp_robot.model.geometry.transforms import Array
from mcp_robot_control.stream_controller import StreamController
from mcp_robot_control.trajectory_controller import GoalEnding, TrajectoryController

_BUMP_NEWTONS = 30.0
_BRAKES_SECONDS = 0.03
_JOG_SPEED = 0.5
# A driver deactivates its controllers this long after it has signalled a stop, as that takes it two service calls.
_STOPPER_SECONDS = 0.02


class Faults:
    """A fault begins `after` seconds into the next arm goal or stream, and lasts until it is cleared."""

    def __init__(self, joint_names: tuple[str, ...], object_names: Collection[str]) -> None:
        self._joint_names, self._object_names = joint_names, object_names
        self.clear()

    def clear(self) -> None:
        self._armed = InjectFault(fault="none")
        self._motions_before, self._begun, self._stopped_for = 0, False, 0.0
        self._reference = np.zeros((3, len(self._joint_names)))

    def arm(self, call: InjectFault, motions_begun: int) -> None:
        if call.fault == "moved_object":
            if call.joint not in self._object_names:
                raise unknown_name("object", call.joint or "", self._object_names)
        elif call.joint is not None and call.joint not in self._joint_names:
            raise unknown_name("joint", call.joint, self._joint_names)
        if call.fault in ("lag", "late_goal") and not call.seconds:
            raise refusal("malformed", f"The fault {call.fault} needs seconds.")
        self.clear()
        self._armed, self._motions_before = call, motions_begun

    def is_active(self, fault: Fault) -> bool:
        return self._begun and self._armed.fault == fault

    @property
    def joint(self) -> str:
        return self._armed.joint or self._joint_names[0]

    @property
    def bump(self) -> float:
        """The outside force on the tool, in newtons along the world's x axis."""
        return _BUMP_NEWTONS if self.is_active("bump") else 0.0

    @property
    def speed_scaling(self) -> float:
        return self._armed.size if self.is_active("speed_scaling") else 1.0

    @property
    def goal_delay(self) -> float:
        return self._armed.seconds if self.is_active("late_goal") else 0.0

    @property
    def has_stopped(self) -> bool:
        """Whether the robot has stopped itself."""
        return self.is_active("estop") or self.is_active("program_stop")

    @property
    def driver_knows_of_a_program_stop(self) -> bool:
        return self.is_active("program_stop") and self._stopped_for >= _STOPPER_SECONDS

    def take_moved_object(self) -> tuple[str, float]:
        """Returns the object's name and how many metres it moves, and clears the fault."""
        name, distance = self.joint, self._armed.size
        self.clear()
        return name, distance

    def tick(self, controller: TrajectoryController | StreamController, motions_begun: int, positions: Array) -> None:
        due = motions_begun > self._motions_before and controller.elapsed >= self._armed.after
        # These two faults begin without a motion, unless they have a delay.
        due = due or (self._armed.fault in ("program_stop", "offset") and not self._armed.after)
        if self._begun or self._armed.fault == "none" or not due:
            return
        self._begun, self._reference = True, controller.desired.copy()
        if self._armed.fault == "false_success" and isinstance(controller, TrajectoryController):
            controller.end(GoalEnding("succeeded"), positions)

    @property
    def _chosen_joints(self) -> Array:
        return np.array([self._armed.joint in (None, name) for name in self._joint_names])

    def _move_on(self, velocity: Array, period: float) -> Array:
        self._reference = np.array([self._reference[0] + velocity * period, velocity, 0.0 * velocity])
        return self._reference

    def distort(self, wanted: Array, period: float) -> Array:
        """Returns what the motors really follow.

        Both it and `wanted` are position, velocity and acceleration: (3, joints).
        """
        if self.is_active("program_stop"):
            self._stopped_for += period
            if 0.0 < self._stopped_for - self._armed.seconds <= self._armed.size / _JOG_SPEED:
                return self._move_on(_JOG_SPEED * np.array([name == self.joint for name in self._joint_names]), period)
        if self.has_stopped:
            return self._move_on(self._reference[1] * (1.0 - period / _BRAKES_SECONDS), period)
        if self.is_active("lag"):
            lagging = self._move_on((wanted[0] - self._reference[0]) / (self._armed.seconds + period), period)
            return np.where(self._chosen_joints, lagging, wanted)
        if self.is_active("backlash"):
            # The joint is dragged along, at whichever end of its play it is being pushed from.
            dragged = np.clip(self._reference[0], wanted[0] - self._armed.size, wanted[0] + self._armed.size)
            slack, self._reference[0] = dragged == self._reference[0], dragged
            return np.where(self._chosen_joints, np.vstack([dragged, np.where(slack, 0.0, wanted[1:])]), wanted)
        if self.is_active("offset"):
            return np.asarray(wanted + np.outer([self._armed.size, 0.0, 0.0], self._chosen_joints))
        if self.is_active("blocked_joint"):
            joint, wanted = self._joint_names.index(self.joint), wanted.copy()
            wanted[:, joint] = self._reference[0, joint], 0.0, 0.0
        return wanted
