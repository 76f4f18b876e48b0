"""Behaves as ros2_control's joint_trajectory_controller does in Jazzy, including what it does not check.

It shares no code with the verifier's model of that controller, so that each tests the other.
"""

import itertools
import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from mcp_robot.model.geometry.transforms import Array

SUCCESSFUL, INVALID_GOAL, PATH_TOLERANCE_VIOLATED, GOAL_TOLERANCE_VIOLATED = 0, -1, -4, -5
_FLOAT32_EPSILON = 1.19e-7
# The rows give the position, velocity and acceleration of each power of time, up to the fifth.
_FACTORS = np.array([[math.perm(power, order) for power in range(6)] for order in range(3)], dtype=float)
_EXPONENTS = np.maximum(np.arange(6) - np.arange(3)[:, None], 0)


@dataclass(frozen=True)
class TrajectoryPoint:
    time: float
    positions: Array
    velocities: Array
    accelerations: Array


@dataclass(frozen=True)
class GoalEnding:
    status: Literal["succeeded", "aborted", "canceled"]
    code: int = SUCCESSFUL
    text: str = ""


@dataclass
class ArmGoal:
    """Tolerances are per joint, in the controller's order. A tolerance or a `goal_time` of zero is not checked."""

    joint_names: list[str]
    points: list[TrajectoryPoint]
    path_tolerance: Array
    goal_tolerance: Array
    goal_time: float = 0.0
    # The goal's stamp is this many seconds after its arrival. It is negative for a stamp in the past.
    starts_in: float = 0.0
    ending: GoalEnding | None = None


def _coefficients(start: TrajectoryPoint, end: TrajectoryPoint) -> Array:
    """Returns a segment's polynomial in seconds since `start`, with shape (6, joints) and the lowest power first.

    It is linear, cubic or quintic, depending on which derivatives both ends have.
    """
    span, coefficients = end.time - start.time, np.zeros((6, len(end.positions)))
    p0, rise = start.positions, end.positions - start.positions
    if not (len(start.velocities) and len(end.velocities)):
        if not (len(start.accelerations) and len(end.accelerations)):
            coefficients[:2] = p0, rise / span
        return coefficients
    v0, v1 = start.velocities * span, end.velocities * span
    if len(start.accelerations) and len(end.accelerations):
        a0, a1 = start.accelerations * span**2, end.accelerations * span**2
        coefficients[2] = a0 / 2
        coefficients[3] = 10 * rise - 6 * v0 - 4 * v1 - 1.5 * a0 + 0.5 * a1
        coefficients[4] = -15 * rise + 8 * v0 + 7 * v1 + 1.5 * a0 - a1
        coefficients[5] = 6 * rise - 3 * v0 - 3 * v1 - 0.5 * a0 + 0.5 * a1
    else:
        coefficients[2:4] = 3 * rise - 2 * v0 - v1, -2 * rise + v0 + v1
    coefficients[:2] = p0, v0
    return np.asarray(coefficients / span ** np.arange(6.0)[:, None])


def _bounds(tolerances: Array) -> Array:
    return np.where(tolerances > 0.0, tolerances, math.inf)


def _still_at(positions: Array) -> Array:
    return np.array([positions, 0.0 * positions, 0.0 * positions])


class TrajectoryController:
    def __init__(self, joint_names: tuple[str, ...]) -> None:
        self.joint_names = joint_names
        self.active = True
        self.goal: ArmGoal | None = None
        self.goals_accepted = 0
        self.elapsed, self.scaling = 0.0, 1.0
        self.desired = np.zeros((3, len(joint_names)))
        self._points: list[TrajectoryPoint] = []
        # This holds the previous goal's command until the new goal has had its first cycle.
        self._standing: Array | None = None
        self._segment, self._polynomial = 0, np.zeros((6, len(joint_names)))
        self._path_bounds, self._goal_bounds = np.zeros((2, len(joint_names)))
        self._interpolates, self._from_the_command = True, False

    def configure(self, parameters: dict[str, Any]) -> None:
        self._interpolates = parameters["interpolation_method"] != "none"
        self._from_the_command = bool(
            parameters["interpolate_from_desired_state"] or parameters.get("open_loop_control")
        )

    def reset(self, positions: Array) -> None:
        self.end(GoalEnding("aborted", INVALID_GOAL, "The simulation was reset."), positions)

    def set_active(self, active: bool, standing_command: Array) -> None:
        """Activates or deactivates the controller. Either change aborts the goal, and holds `standing_command`."""
        if active != self.active:
            self.end(GoalEnding("aborted", INVALID_GOAL, "The controller was deactivated."), standing_command)
        self.active = active

    def rejection(self, names: list[str], points: list[TrajectoryPoint], starts_in: float = 0.0) -> str | None:
        """Returns why a goal is rejected, or None. Limits, a distant start and NaN are not among the reasons."""
        if not self.active:
            return "the controller is inactive"
        if sorted(names) != sorted(self.joint_names):
            return "the joint names are not the controller's"
        if not points:
            return "there are no points"
        if (np.abs(points[-1].velocities) > _FLOAT32_EPSILON).any():
            return "the last point has a velocity"
        if starts_in + points[-1].time < 0.0:
            return "its end is past"
        if any(later.time <= earlier.time for earlier, later in itertools.pairwise(points)):
            return "the times do not increase"
        for point in points:
            if len(point.positions) != len(names) or {len(point.velocities), len(point.accelerations)} - {
                0,
                len(names),
            }:
                return "a point has the wrong number of values"
        return None

    def start(self, goal: ArmGoal, positions: Array, velocities: Array) -> None:
        """Starts a goal, and drops the old one with no blending.

        A first point that is still ahead is approached from the measured state. If it is past, the command jumps to
        wherever the trajectory is by now, unless the path tolerance forbids that.
        """
        self.end(GoalEnding("aborted", INVALID_GOAL, "The goal was replaced by a new one."), None)
        order = [goal.joint_names.index(name) for name in self.joint_names]

        def ordered(values: Array) -> Array:
            return values[order] if len(values) else values

        points = [
            TrajectoryPoint(
                goal.starts_in + p.time, ordered(p.positions), ordered(p.velocities), ordered(p.accelerations)
            )
            for p in goal.points
        ]
        if points[0].time > 0.0:
            zeros = np.zeros(len(points[0].accelerations))
            start = self.desired[:2] if self._from_the_command else (positions, velocities)
            points.insert(0, TrajectoryPoint(0.0, start[0], start[1], zeros))
        self.goal, self._points, self._segment, self.elapsed = goal, points, -1, 0.0
        self._path_bounds, self._goal_bounds = _bounds(goal.path_tolerance), _bounds(goal.goal_tolerance)
        self._standing = self.desired[0] if self._standing is None else self._standing
        self.desired = self._sample(0.0)
        self.goals_accepted += 1

    def end(self, ending: GoalEnding, hold_at: Array | None) -> None:
        """Ends the goal. If `hold_at` is given, the setpoint jumps to those positions with no ramp."""
        if self.goal is not None:
            self.goal.ending, self.goal = ending, None
        if hold_at is not None:
            self.desired, self._standing = _still_at(hold_at), None

    @property
    def moving(self) -> bool:
        return self.goal is not None

    @property
    def remaining(self) -> float:
        return self._points[-1].time - self.elapsed + 1e-9 if self.goal else 0.0

    def update(self, period: float, positions: Array, velocities: Array, exact: bool = False) -> Array:
        """Returns the position, velocity and acceleration for one period ahead, with shape (3, joints).

        `positions` and `velocities` are measured. The path tolerance is not checked for an `exact` robot.
        """
        goal = self.goal
        if goal is None:
            return self.desired
        errors, is_over = np.abs(self.desired[0] - positions), self.elapsed >= self._points[-1].time
        is_first, standing = self._standing is not None, self.desired[0] if self._standing is None else self._standing
        self._standing = None
        is_checked = not exact and (is_first or not is_over)
        if is_checked and np.count_nonzero(errors > self._path_bounds):
            self.end(GoalEnding("aborted", PATH_TOLERANCE_VIOLATED, "A joint left its path tolerance."), positions)
            # It writes no command in this cycle, and holds from the next.
            return _still_at(standing)
        if is_over:
            self._judge_arrival(goal, errors, positions)
        self.elapsed += period * self.scaling
        if self.goal is not None:
            self.desired = self._sample(self.elapsed)
            if self.scaling != 1.0:
                self.desired *= self.scaling ** np.arange(3.0)[:, None]
        return self.desired

    def _judge_arrival(self, goal: ArmGoal, errors: Array, positions: Array) -> None:
        if not np.count_nonzero(errors > self._goal_bounds):
            self.end(GoalEnding("succeeded"), None)
        elif goal.goal_time and self.elapsed > self._points[-1].time + goal.goal_time:
            self.end(
                GoalEnding("aborted", GOAL_TOLERANCE_VIOLATED, "A joint did not reach its goal in time."), positions
            )

    def _sample(self, time: float) -> Array:
        points = self._points
        if time >= points[-1].time:
            return np.array([points[-1].positions, *np.zeros((2, len(self.joint_names)))])
        segment = self._segment
        while points[segment + 1].time <= time:
            segment += 1
        if not self._interpolates:
            return _still_at(points[segment + 1].positions)
        if segment != self._segment:
            self._segment, self._polynomial = segment, _coefficients(points[segment], points[segment + 1])
        return np.asarray((_FACTORS * (time - points[segment].time) ** _EXPONENTS) @ self._polynomial)
