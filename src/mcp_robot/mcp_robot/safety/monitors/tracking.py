"""Watches a moving robot for anything that its certificate assumed would not happen. scene.py has the scene."""

import numpy as np

from mcp_robot.contracts.violations import Violation
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.group import Group
from mcp_robot.model.posture import posture_changes, posture_of
from mcp_robot.model.reading import Reading
from mcp_robot.safety.authority.state_staleness import drifted
from mcp_robot.safety.monitors.base import Monitor
from mcp_robot.safety.monitors.force import unexpected_force
from mcp_robot.safety.verifier.motion import Motion

_SLIPPED_WIDTH = 0.002


def tracking_errors(group: Group, time: float, errors: Array, bounds: Array) -> list[Violation]:
    return [
        Violation(
            code="tracking_error",
            message=f"{group.joint_names[joint]} was {errors[joint]:.4g} {group.units[joint]} from its command "
            f"at t = {time:.3f} s; the bound is {bounds[joint]:.4g}.",
            joint=group.joint_names[joint],
            time=time,
            value=float(errors[joint]),
            limit=float(bounds[joint]),
            unit=group.units[joint],
        )
        for joint in np.flatnonzero(errors > bounds).tolist()
    ]


def lost_grasp(held: str, time: float, first: Reading, reading: Reading) -> list[Violation]:
    """Reports a lost grasp if the fingers have moved by over 2 mm, or lost three quarters of their force."""
    slipped = abs(reading.gripper_width - first.gripper_width) > _SLIPPED_WIDTH
    eased = reading.grip_force is not None and reading.grip_force < (first.grip_force or 0.0) / 4
    if not (slipped or eased):
        return []
    message = f"The grasp on {held} was lost at t = {time:.3f} s."
    return [Violation(code="grasp_failed", message=message, bodies=(held,), time=time)]


def stray_seal(group: Group, time: float, reading: Reading) -> list[Violation]:
    """Reports an empty cup that has taken hold of something, as it can if its vacuum was left on."""
    if not (group.suction and reading.grip_force):
        return []
    message = f"The cup sealed on something at t = {time:.3f} s. Open the gripper to switch the vacuum off."
    return [Violation(code="grasp_failed", message=message, bodies=(group.suction.link,), time=time)]


class TrajectoryMonitor(Monitor):
    def __init__(self, motion: Motion, first: Reading) -> None:
        self._motion, self._group = motion, motion.group
        self._first = first
        self.largest_error = 0.0

    def continued_by(self, motion: Motion) -> "TrajectoryMonitor":
        """Returns the monitor for a chunk that joins this one."""
        following = TrajectoryMonitor(motion, self._first)
        following.largest_error = self.largest_error
        return following

    def check(self, time: float, reading: Reading) -> list[Violation]:
        felt = unexpected_force(self._motion, time, reading, self._first) + self._grasp(time, reading)
        return felt + self._footing(reading) + self.tracking(time, reading)

    def _footing(self, reading: Reading) -> list[Violation]:
        if self._motion.chunk.action.kind == "wait":
            return []
        moved = posture_changes(self._group, posture_of(self._motion.snapshot.robot), reading.posture, under_way=True)
        return moved + drifted(self._group.robot, self._first.vehicle, reading.vehicle, "under its moving arm")

    def tracking(self, time: float, reading: Reading) -> list[Violation]:
        """Checks each joint against its tracking bound, in rad or m. The collision margins hold only within it."""
        group, curve = self._group, self._motion.curve
        commanded, velocity = (part.at(time)[group.joint_columns] for part in (curve, curve.derivative))
        errors = np.abs(group.nearest(reading.positions, commanded) - commanded)
        self.largest_error = max(self.largest_error, float(errors.max(initial=0.0)))
        return tracking_errors(group, time, errors, group.tracking_bounds(velocity))

    def short_of_goal(self, reading: Reading) -> list[Violation]:
        """Reports how far a failed move has ended from its goal, whatever the controller has reported."""
        group, goal = self._group, self._motion.curve.end[self._group.joint_columns]
        left = np.abs(goal - group.nearest(reading.positions, goal))
        joint = int(left.argmax())
        name, unit, value, limit = (
            group.joint_names[joint],
            group.units[joint],
            float(left[joint]),
            float(group.tracking_at_rest[joint]),
        )
        if value <= limit:
            return []
        message = f"{name} has come to rest {value:.4g} {unit} from its goal."
        return [Violation(code="tracking_error", message=message, joint=name, value=value, limit=limit, unit=unit)]

    def _grasp(self, time: float, reading: Reading) -> list[Violation]:
        kind, state = self._motion.chunk.action.kind, self._motion.snapshot.robot
        if kind == "grip" or (state.squeezing and not state.held):
            return []
        held = state.held
        return lost_grasp(held, time, self._first, reading) if held else stray_seal(self._group, time, reading)
