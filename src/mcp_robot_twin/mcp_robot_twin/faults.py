"""Ways in which real robots go wrong, for testing whatever watches them. One is armed at a time."""

from collections.abc import Collection, Sequence

import numpy as np

from mcp_robot.contracts.calls import Fault, InjectFault
from mcp_robot.contracts.violations import refusal, unknown_name
from mcp_robot.model.geometry.transforms import Array
from mcp_robot_control.controlled import ControlledArm
from mcp_robot_control.trajectory_controller import GoalEnding, TrajectoryController

_BUMP_NEWTONS = 30.0
_BRAKES_SECONDS = 0.03
_JOG_SPEED = 0.5
# A driver deactivates its controllers this long after it has signalled a stop, as that takes it two service calls.
_STOPPER_SECONDS = 0.02


class Faults:
    """A fault begins `after` seconds into the next goal or stream of any arm, and lasts until it is cleared.

    It hits the arm of its `joint`, or else the arm that moves. A stop halts all arms.
    """

    def __init__(self, arms: Sequence[ControlledArm], object_names: Collection[str]) -> None:
        self._arms, self._object_names = arms, object_names
        self._arm_of = {name: arm for arm in arms for name in arm.group.joint_names}
        self.clear()

    def clear(self) -> None:
        self._armed = InjectFault(fault="none")
        self._motions_before = {arm: arm.motions_begun for arm in self._arms}
        self._victims: Sequence[ControlledArm] = ()
        self._references: dict[ControlledArm, Array] = {}
        self._stopped_for, self.driver_knows_of_a_program_stop = 0.0, False

    def arm(self, call: InjectFault) -> None:
        if call.fault == "moved_object":
            if call.joint not in self._object_names:
                raise unknown_name("object", call.joint or "", self._object_names)
        elif call.joint is not None and call.joint not in self._arm_of:
            raise unknown_name("joint", call.joint, self._arm_of)
        if call.fault in ("lag", "late_goal") and not call.seconds:
            raise refusal("malformed", f"The fault {call.fault} needs seconds.")
        self.clear()
        self._armed = call

    def is_active(self, fault: Fault) -> bool:
        return bool(self._victims) and self._armed.fault == fault

    def hits(self, arm: ControlledArm, fault: Fault) -> bool:
        return arm in self._victims and self._armed.fault == fault

    @property
    def joint(self) -> str:
        return self._armed.joint or self._victims[0].group.joint_names[0]

    def bump(self, arm: ControlledArm) -> float:
        """Returns the outside force on the tool, in newtons along the world's x axis."""
        return _BUMP_NEWTONS if self.hits(arm, "bump") else 0.0

    def speed_scaling(self, arm: ControlledArm) -> float:
        return self._armed.size if self.hits(arm, "speed_scaling") else 1.0

    def goal_delay(self, arm: ControlledArm) -> float:
        return self._armed.seconds if self.hits(arm, "late_goal") else 0.0

    @property
    def has_stopped(self) -> bool:
        """Whether the robot has stopped itself."""
        return self.is_active("estop") or self.is_active("program_stop")

    def take_moved_object(self) -> tuple[str, float]:
        """Returns the object's name and how many metres it moves, and clears the fault."""
        name, distance = self.joint, self._armed.size
        self.clear()
        return name, distance

    def tick(self, period: float) -> None:
        """Comes before the controllers' updates in each step."""
        if self._armed.fault == "none":
            return
        if not self._victims and (moving := self._due_for()):
            self._begin([named] if (named := self._arm_of.get(self._armed.joint or "")) else moving)
        if self.is_active("program_stop"):
            self.driver_knows_of_a_program_stop = self._stopped_for >= _STOPPER_SECONDS
            self._stopped_for += period

    def _due_for(self) -> Sequence[ControlledArm]:
        # These two faults begin without a motion, unless they have a delay.
        if self._armed.fault in ("program_stop", "offset") and not self._armed.after:
            return self._arms
        moved = (arm for arm in self._arms if arm.motions_begun > self._motions_before[arm])
        return [arm for arm in moved if arm.commanding.elapsed >= self._armed.after]

    def _begin(self, victims: Sequence[ControlledArm]) -> None:
        self._victims, self._references = victims, {arm: arm.commanding.desired.copy() for arm in self._arms}
        for controller, arm in ((arm.commanding, arm) for arm in victims):
            if self._armed.fault == "false_success" and isinstance(controller, TrajectoryController):
                controller.end(GoalEnding("succeeded"), arm.state_near(controller.desired[0])[0])

    def _move_on(self, arm: ControlledArm, velocity: Array, period: float) -> Array:
        self._references[arm] = np.array([self._references[arm][0] + velocity * period, velocity, 0.0 * velocity])
        return self._references[arm]

    def distort(self, arm: ControlledArm, wanted: Array, period: float) -> Array:
        """Returns what the arm's motors really follow.

        Both it and `wanted` are position, velocity and acceleration: (3, joints).
        """
        if not self._victims:
            return wanted
        call, reference, names = self._armed, self._references[arm], arm.group.joint_names
        if call.fault == "program_stop" and 0.0 < self._stopped_for - call.seconds <= call.size / _JOG_SPEED:
            return self._move_on(arm, _JOG_SPEED * np.array([name == self.joint for name in names]), period)
        if self.has_stopped:
            return self._move_on(arm, reference[1] * (1.0 - period / _BRAKES_SECONDS), period)
        chosen = np.array([call.joint in (None, name) for name in names])
        if self.hits(arm, "lag"):
            lagging = self._move_on(arm, (wanted[0] - reference[0]) / (call.seconds + period), period)
            return np.where(chosen, lagging, wanted)
        if self.hits(arm, "backlash"):
            # The joint is dragged along, at whichever end of its play it is being pushed from.
            dragged = np.clip(reference[0], wanted[0] - call.size, wanted[0] + call.size)
            slack, reference[0] = dragged == reference[0], dragged
            return np.where(chosen, np.vstack([dragged, np.where(slack, 0.0, wanted[1:])]), wanted)
        if self.hits(arm, "offset"):
            return np.asarray(wanted + np.outer([call.size, 0.0, 0.0], chosen))
        if self.hits(arm, "blocked_joint") and self.joint in names:
            joint, wanted = names.index(self.joint), wanted.copy()
            wanted[:, joint] = reference[0, joint], 0.0, 0.0
        return wanted
