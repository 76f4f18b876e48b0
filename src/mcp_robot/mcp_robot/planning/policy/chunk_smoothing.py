"""Smooths each chunk of a policy into a leg: a piece of trajectory that ends with a stop.

All legs are cubic B-splines on one time grid. A leg that begins with some control points of the running one follows the
same curve that far, and then leaves it with no step in position, velocity or acceleration.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from mcp_robot.contracts.planning import Trajectory
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.kinematics import Kinematics
from mcp_robot.planning.motion_planning.spline import LEAD_IN, shares_of_limits, spline_trajectory

INTERVAL = 0.04
# This weighs smoothness against keeping to the actions. It removes what is faster than about 2 Hz.
_STIFFNESS = 8.0
# The arm makes up this share of its distance from the actions in one interval.
_CATCH_UP = 0.3
# The tool's speed is capped by the Jacobian at the last control point, which is a little out of date.
_TOOL_SHARE = 0.95
_PLACES = 7


@dataclass(frozen=True)
class SmoothedChunk:
    """A leg, as (N, joints) control points.

    Knot k is shaped by control points k to k + 2, and lies at `lead_in + k * INTERVAL` seconds.
    """

    control: Array
    lead_in: float = 0.0

    @classmethod
    def at_rest(cls, positions: Array) -> "SmoothedChunk":
        return cls(np.tile(positions, (3, 1)), LEAD_IN)

    def time_of(self, knot: int) -> float:
        return round(self.lead_in + knot * INTERVAL, 9)

    def knot_before(self, time: float) -> int:
        return max(math.floor((time - self.lead_in) / INTERVAL + 1e-6), 0)

    @property
    def last_knot(self) -> int:
        return len(self.control) - 3

    def position_at(self, knot: int) -> Array:
        return np.asarray(np.array([1, 4, 1]) @ self.control[knot : knot + 3] / 6)

    def between(self, first: int, last: int) -> "SmoothedChunk":
        return SmoothedChunk(self.control[first : last + 3])

    def trajectory(self, joint_names: tuple[str, ...]) -> Trajectory:
        return spline_trajectory(joint_names, self.control, INTERVAL, self.lead_in)


def smoothed(targets: Array) -> Array:
    """Smooths (N, joints) targets with Whittaker's smoother, which leaves a constant velocity unchanged."""
    bends = np.diff(np.eye(len(targets)), 2, axis=0)
    return np.linalg.solve(np.eye(len(targets)) + _STIFFNESS * bends.T @ bends, targets)


class ChunkSmoother:
    """Adds control points to a leg within the limits. Steps and their changes are per INTERVAL, not per second."""

    def __init__(self, kinematics: Kinematics, speed: float) -> None:
        self._kinematics, self._group = kinematics, kinematics.group
        velocity, acceleration, tool_speed = shares_of_limits(self._group, speed)
        self._step, self._change = velocity * INTERVAL, acceleration * INTERVAL**2
        # A policy may ride a limit, which the arm would then pass by its tracking error.
        error = self._group.tracking_bounds(velocity)
        self._lower, self._upper = self._group.lower + error, self._group.upper - error
        self._tool_step = _TOOL_SHARE * tool_speed * INTERVAL

    def _room(self, distance: Array) -> Array:
        """Returns, for each joint, the longest step after which it can still stop within `distance`."""
        return np.asarray(np.maximum(np.sqrt(2 * self._change * np.maximum(distance, 0.0)) - self._change / 2, 0.0))

    def _next(self, before: Array, here: Array, wanted: Array) -> Array:
        """Returns the next control point: the step `wanted` from `here`, reduced to fit the limits.

        Velocity and acceleration are scaled as whole vectors, so that the arm keeps its direction.
        """
        jacobian = self._kinematics.tool_jacobian(self._kinematics.group.coordinates(here))
        tool = np.linalg.norm(jacobian[:3, : len(here)] @ wanted)
        wanted = wanted / max(1.0, (np.abs(wanted) / self._step).max(), tool / self._tool_step)
        change = wanted - (here - before)
        step = here - before + change / max(1.0, (np.abs(change) / self._change).max())
        step = np.clip(step, -self._room(here - self._lower), self._room(self._upper - here))
        return np.asarray(np.where(step == 0.0, here, np.round(here + step, _PLACES)))

    def extended(self, start: SmoothedChunk, targets: Array) -> SmoothedChunk:
        """Returns `start` extended to follow the (N, joints) `targets`, and then to stop.

        The first target is for the last control point of `start`, and each other is for a new one.
        """
        control, targets = list(start.control), np.clip(smoothed(targets), self._lower, self._upper)
        for target, ahead in itertools.pairwise(targets):
            error = target - control[-1]
            catch_up = np.sign(error) * np.minimum(_CATCH_UP * np.abs(error), np.sqrt(self._change * np.abs(error)))
            control.append(self._next(control[-2], control[-1], ahead - target + catch_up))
        while not (np.array_equal(control[-1], control[-2]) and np.array_equal(control[-1], control[-3])):
            control.append(self._next(control[-2], control[-1], np.zeros(len(control[-1]))))
        return SmoothedChunk(np.array(control), start.lead_in)
