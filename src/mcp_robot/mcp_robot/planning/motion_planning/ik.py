"""Inverse kinematics by Levenberg-Marquardt, with budgets in iterations so that it repeats exactly."""

import math
from collections.abc import Iterator

import numpy as np

from mcp_robot.kernels import forward_kinematics
from mcp_robot.kernels.planning import ik
from mcp_robot.model.geometry.deterministic_math import norm
from mcp_robot.model.geometry.transforms import Array, Mask
from mcp_robot.model.kinematics import FULL_FREEDOM, Kinematics
from mcp_robot.model.robot import RobotModel

_DAMPING = 0.1
_ITERATIONS, _FEW_ITERATIONS = 60, 6
_RESTARTS, _MOST_RESTARTS = 40, 200
# Metres that count as much as one radian.
_TURN_WEIGHT = 0.3
# In metres: a hand is about this wide, so it moves even where the tool point does not.
_WRIST_LEVER = 0.05
# In metres. At the edge of reach or of a limit, a pose that was rounded to six places may lie this far beyond it.
_REACHED = 5e-6
# An arm with too few joints meets the position, and the orientation within this many radians.
_TURN_TOLERANCE = 0.05
_COMPROMISE_WEIGHT = 0.001
_COMPROMISE_DAMPING = 1e-5
_COMPROMISE_TOLERANCE = 1e-5


def sampling_range(robot: RobotModel, around: Array) -> tuple[Array, Array]:
    """The joint limits, or for a continuous joint half a turn each way."""
    bounded = np.isfinite(robot.lower)
    return np.where(bounded, robot.lower, around - np.pi), np.where(bounded, robot.upper, around + np.pi)


def _turns_all_round(robot: RobotModel) -> Mask:
    return np.asarray((robot.upper - robot.lower > math.tau) & (np.array(robot.units) == "rad"))


def _nearest_turn(robot: RobotModel, solution: Array, current: Array) -> Array:
    """The same posture, with each joint in the turn that is nearest and within its limits."""
    least, most = np.ceil((robot.lower - solution) / math.tau), np.floor((robot.upper - solution) / math.tau)
    turns = np.clip(np.round((current - solution) / math.tau), least, most)
    return np.asarray(solution + np.where(_turns_all_round(robot), turns * math.tau, 0.0))


class InverseKinematics:
    """Solves for one tool pose. `miss` is the distance and angle of the nearest failure."""

    def __init__(self, kinematics: Kinematics, target: Array) -> None:
        self._kinematics, robot = kinematics, kinematics.robot
        self._problem = kinematics.chain, np.array([robot.lower, robot.upper]), target[None]
        self.miss = (np.inf, np.inf)

    def towards(self, seed: Array) -> Array:
        """A few steps, whether they get there or not."""
        ik.descend(*self._problem, _TURN_WEIGHT, _DAMPING, _FEW_ITERATIONS, x := np.append(seed, 0.0))
        return x[:-1]

    def near(self, seed: Array) -> Array | None:
        x = np.zeros(len(self._kinematics.robot.joint_names) + 1)
        x[:-1] = seed
        distance, angle = ik.descend(*self._problem, _TURN_WEIGHT, _DAMPING, _ITERATIONS, x)
        if math.hypot(distance, _TURN_WEIGHT * angle) < _REACHED:
            return x[:-1]
        self.miss = min(self.miss, (distance, angle), key=lambda pair: pair[0] + _TURN_WEIGHT * pair[1])
        if len(seed) >= FULL_FREEDOM or angle > _TURN_TOLERANCE:
            return None
        # From a near miss, this moves what is left of the error into the orientation.
        distance, angle = ik.descend(*self._problem, _COMPROMISE_WEIGHT, _COMPROMISE_DAMPING, _ITERATIONS, x)
        return x[:-1] if distance <= _COMPROMISE_TOLERANCE and angle <= _TURN_TOLERANCE else None

    def _restarts(self, current: Array, rng: np.random.Generator) -> Iterator[Array | None]:
        """They spread out from the current posture."""
        robot, (lower, upper) = self._kinematics.robot, sampling_range(self._kinematics.robot, current)
        for restart, sample in enumerate(rng.uniform(lower, upper, (_MOST_RESTARTS, len(current)))):
            solution = self.near(current + (sample - current) * min(0.3 + restart / 20, 1.0))
            yield None if solution is None else _nearest_turn(robot, solution, current)

    def _unwound(self, current: Array) -> Iterator[Array | None]:
        """With one joint that can turn all round starting a turn further from its limit."""
        robot = self._kinematics.robot
        for joint in np.flatnonzero(_turns_all_round(robot) & ~robot.continuous).tolist():
            seed = current.copy()
            seed[joint] -= math.copysign(math.tau, current[joint] - (robot.lower[joint] + robot.upper[joint]) / 2)
            solution = self.near(np.clip(seed, robot.lower, robot.upper))
            yield None if solution is None else _nearest_turn(robot, solution, current)

    def _levers(self) -> Array:
        """For each joint, how far the arm beyond it moves at most for one unit of it."""
        rows, levers = self._kinematics.chain, np.zeros(len(self._kinematics.robot.joint_names))
        joint, length = len(rows) - 1, _WRIST_LEVER
        while parent := int(rows[joint, forward_kinematics.PARENT]):
            length += norm(rows[joint, forward_kinematics.AXIS - 3 : forward_kinematics.AXIS])
            levers[int(rows[parent, forward_kinematics.COORDINATE])] = (
                1.0 if rows[parent, forward_kinematics.SLIDES] else length
            )
            joint = parent
        return levers

    def solutions(self, current: Array, rng: np.random.Generator) -> Iterator[Array]:
        """The one on the current branch, then others, by how far the arm moves to get there."""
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
