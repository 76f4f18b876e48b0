"""Inverse kinematics by Levenberg-Marquardt, with budgets in iterations so that it repeats exactly."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.kernels.forward_kinematics import AXIS, COORDINATE, PARENT, SLIDES
from mcp_robot.kernels.planning import ik
from mcp_robot.model.geometry.deterministic_math import norm
from mcp_robot.model.geometry.transforms import Array, Mask
from mcp_robot.model.group import Group
from mcp_robot.model.kinematics import FULL_FREEDOM, Kinematics

_DAMPING = 0.1
_ITERATIONS, _FEW_ITERATIONS = 60, 6
_RESTARTS, _MOST_RESTARTS = 40, 200
# One radian of orientation error counts as much as this position error (m).
_TURN_WEIGHT = 0.3
# A hand is about this wide (m), so it moves even when the tool point does not.
_WRIST_LEVER = 0.05
# A pose is reached within this (m). One rounded to six places may lie this far beyond the reach or a joint limit.
_REACHED = 5e-6
# An arm with too few joints meets the position, and the orientation within this many radians.
_TURN_TOLERANCE = 0.05
_COMPROMISE_WEIGHT = 0.001
_YIELDING_WEIGHTS = (0.03, 0.003)
_COMPROMISE_DAMPING = 1e-5
_COMPROMISE_TOLERANCE = 1e-5


def sampling_range(group: Group, around: Array) -> tuple[Array, Array]:
    """Returns the lower and upper joint limits. A continuous joint gets half a turn each way from `around`."""
    bounded = np.isfinite(group.lower)
    return np.where(bounded, group.lower, around - np.pi), np.where(bounded, group.upper, around + np.pi)


def _turns_all_round(group: Group) -> Mask:
    return np.asarray((group.upper - group.lower > math.tau) & (np.array(group.units) == "rad"))


def nearest_turn(group: Group, solution: Array, current: Array) -> Array:
    """Returns the same posture, with each joint in the turn that is nearest to `current` and within its limits."""
    least, most = np.ceil((group.lower - solution) / math.tau), np.floor((group.upper - solution) / math.tau)
    turns = np.clip(np.round((current - solution) / math.tau), least, most)
    return np.asarray(solution + np.where(_turns_all_round(group), turns * math.tau, 0.0))


def out_of_reach(group: Group, tool: Array, miss: tuple[float, float]) -> Refusal:
    distance, angle = miss
    return refusal(
        "unreachable",
        f"The tool cannot reach {np.round(tool[:3, 3], 4).tolist()}{' in that orientation' * bool(angle)}. "
        f"The nearest that was found is {distance:.4g} m{f' and {angle:.3g} rad' * bool(angle)} away.",
        bodies=(group.tool_frame,),
        value=distance,
        limit=0.0,
        unit="m",
    )


class InverseKinematics:
    """Solves for one tool pose, `target`, which is 4x4 in the base frame.

    The orientation may be missed by `tolerance` radians, where it cannot be met. `miss` is the position error (m) and
    the orientation error (rad) of the nearest failure.
    """

    def __init__(self, kinematics: Kinematics, target: Array, tolerance: float = 0.0) -> None:
        self._kinematics, group, self._tolerance = kinematics, kinematics.group, tolerance
        self._problem = kinematics.chain, np.array([group.lower, group.upper]), target[None]
        self.miss = (np.inf, np.inf)

    def towards(self, seed: Array) -> Array:
        """Returns the joint positions after a few iterations from `seed`, whether or not they reach the target."""
        ik.descend(
            *self._problem, _TURN_WEIGHT, _DAMPING, _FEW_ITERATIONS, x := self._kinematics.group.coordinates(seed)
        )
        return x[: len(seed)]

    def near(self, seed: Array) -> Array | None:
        """Returns the solution that iterating from `seed` converges to, or None."""
        x = self._kinematics.group.coordinates(seed)
        distance, angle = ik.descend(*self._problem, _TURN_WEIGHT, _DAMPING, _ITERATIONS, x)
        if math.hypot(distance, _TURN_WEIGHT * angle) < _REACHED:
            return x[: len(seed)]
        self.miss = min(self.miss, (distance, angle), key=lambda pair: pair[0] + _TURN_WEIGHT * pair[1])
        if self._tolerance and (found := self.position_from(x[: len(seed)], _YIELDING_WEIGHTS)) is not None:
            return found
        if len(seed) >= FULL_FREEDOM or angle > _TURN_TOLERANCE:
            return None
        # From a near miss, this moves what is left of the error into the orientation.
        distance, angle = ik.descend(*self._problem, _COMPROMISE_WEIGHT, _COMPROMISE_DAMPING, _ITERATIONS, x)
        return x[: len(seed)] if distance <= _COMPROMISE_TOLERANCE and angle <= _TURN_TOLERANCE else None

    def position_from(self, seed: Array, weights: Sequence[float] = ()) -> Array | None:
        """Returns a solution within the tolerance, or None. The orientation first counts by each of the `weights`."""
        x = self._kinematics.group.coordinates(seed)
        for weight in (*weights, 0.0):
            distance, angle = ik.descend(*self._problem, weight, _DAMPING, _ITERATIONS, x)
        if distance < _REACHED and angle <= self._tolerance:
            return x[: len(seed)]
        self.miss = min(
            self.miss, (distance, angle * (angle > self._tolerance)), key=lambda p: p[0] + _TURN_WEIGHT * p[1]
        )
        return None

    def _restarts(self, current: Array, rng: np.random.Generator) -> Iterator[Array | None]:
        """Yields a solution, or None, for each random seed. The seeds spread out from the current posture."""
        group, (lower, upper) = self._kinematics.group, sampling_range(self._kinematics.group, current)
        for restart, sample in enumerate(rng.uniform(lower, upper, (_MOST_RESTARTS, len(current)))):
            solution = self.near(current + (sample - current) * min(0.3 + restart / 20, 1.0))
            yield None if solution is None else nearest_turn(group, solution, current)

    def _unwound(self, current: Array) -> Iterator[Array | None]:
        """Yields a solution, or None, for each limited joint with over a turn of range, seeded one turn inwards."""
        group = self._kinematics.group
        for joint in np.flatnonzero(_turns_all_round(group) & ~group.continuous).tolist():
            seed = current.copy()
            seed[joint] -= math.copysign(math.tau, current[joint] - (group.lower[joint] + group.upper[joint]) / 2)
            solution = self.near(np.clip(seed, group.lower, group.upper))
            yield None if solution is None else nearest_turn(group, solution, current)

    def _levers(self) -> Array:
        """Returns, for each joint, how far (m) the arm beyond it moves at most per radian or metre of that joint."""
        rows, levers = self._kinematics.chain, np.zeros(len(self._kinematics.group.joint_names))
        joint, length = len(rows) - 1, _WRIST_LEVER
        while parent := int(rows[joint, PARENT]):
            length += norm(rows[joint, AXIS - 3 : AXIS])
            levers[int(rows[parent, COORDINATE])] = 1.0 if rows[parent, SLIDES] else length
            joint = parent
        return levers

    def solutions(self, current: Array, rng: np.random.Generator) -> Iterator[Array]:
        """Yields the solution on the current branch first, then others in order of how far the arm must move."""
        if (first := self.near(current)) is not None:
            yield first
        others = [solution for solution in self._unwound(current) if solution is not None]
        for tries, solution in enumerate(self._restarts(current, rng), 1):
            others += [] if solution is None else [solution]
            # A pose that few postures reach gets more tries.
            if tries >= _RESTARTS and (others or first is not None):
                break
        levers = self._levers()
        yield from sorted(others, key=lambda other: norm(levers * (other - current)))
