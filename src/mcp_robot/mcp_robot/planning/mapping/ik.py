"""Inverse kinematics by Levenberg-Marquardt, with budgets in iterations so that it repeats exactly."""

from collections.abc import Iterator

import numpy as np
import pinocchio as pin

from mcp_robot.model.kinematics import FULL_FREEDOM, Kinematics
from mcp_robot.model.robot import Robot
from mcp_robot.model.transforms import Array

_TOLERANCE = 1e-7
_ITERATIONS = 60
_RESTARTS = 40
# Long steps jump to another branch.
_LONGEST_STEP = 0.35
# Metres that count as much as one radian.
_TURN_WEIGHT = 0.3
# An arm with too few joints meets the position, and the orientation within this many radians.
_TURN_TOLERANCE = 0.05
_COMPROMISE_WEIGHT = 0.001
_COMPROMISE_STEPS = 6
_COMPROMISE_TOLERANCE = 1e-5


def sampling_range(robot: Robot, around: Array) -> tuple[Array, Array]:
    """The joint limits, or for a continuous joint half a turn each way."""
    bounded = np.isfinite(robot.lower)
    return np.where(bounded, robot.lower, around - np.pi), np.where(bounded, robot.upper, around + np.pi)


class InverseKinematics:
    """Solves for one tool pose. `miss` is the distance and angle of the nearest failure."""

    def __init__(self, kinematics: Kinematics, target: Array) -> None:
        self._kinematics, self._target = kinematics, target
        self.miss = (np.inf, np.inf)

    def _linearised(self, x: Array, turn_weight: float) -> tuple[Array, Array]:
        """The arm's Jacobian and the tool's error, with their angular parts weighted."""
        kinematics = self._kinematics
        jacobian = kinematics.tool_jacobian(x)[:, :-1]
        jacobian[3:] *= turn_weight
        tool = kinematics.data.oMf[kinematics.tool]
        turn = pin.log3(self._target[:3, :3] @ tool.rotation.T)
        return jacobian, np.concatenate([self._target[:3, 3] - tool.translation, turn * turn_weight])

    def _compromise(self, x: Array) -> Array | None:
        """From a near miss, moves what is left of the error into the orientation."""
        robot, positions = self._kinematics.robot, x[:-1]
        for _ in range(_COMPROMISE_STEPS):
            step = np.linalg.lstsq(*self._linearised(x, _COMPROMISE_WEIGHT))[0]
            np.clip(positions + np.clip(step, -_LONGEST_STEP, _LONGEST_STEP), robot.lower, robot.upper, out=positions)
        distance, angle = np.linalg.norm(self._linearised(x, 1.0)[1].reshape(2, 3), axis=1)
        return positions if distance <= _COMPROMISE_TOLERANCE and angle <= _TURN_TOLERANCE else None

    def near(self, seed: Array) -> Array | None:
        robot = self._kinematics.robot
        x = np.append(seed, 0.0)
        positions, identity = x[:-1], np.eye(6)
        best, stalled = np.inf, 0
        for _ in range(_ITERATIONS):
            jacobian, error = self._linearised(x, _TURN_WEIGHT)
            squared = float(error @ error)
            if squared < _TOLERANCE**2:
                return positions
            best, stalled = (squared, 0) if squared < 0.98 * best else (best, stalled + 1)
            if stalled > 4:
                break
            # A joint that presses against its limit is of no use.
            wish = error @ jacobian
            jacobian *= ~(((positions <= robot.lower) & (wish < 0)) | ((positions >= robot.upper) & (wish > 0)))
            step = np.linalg.solve(jacobian @ jacobian.T + (0.1 * squared + 1e-9) * identity, error) @ jacobian
            step *= min(1.0, _LONGEST_STEP / (np.abs(step).max() + 1e-30))
            np.clip(positions + step, robot.lower, robot.upper, out=positions)
        miss = float(np.linalg.norm(error[:3])), float(np.linalg.norm(error[3:])) / _TURN_WEIGHT
        self.miss = min(self.miss, miss, key=lambda pair: pair[0] + _TURN_WEIGHT * pair[1])
        return self._compromise(x) if len(positions) < FULL_FREEDOM and miss[1] <= _TURN_TOLERANCE else None

    def solutions(self, current: Array, rng: np.random.Generator) -> Iterator[Array]:
        """The one on the current branch, then others, the nearest first."""
        if (solution := self.near(current)) is not None:
            yield solution
        lower, upper = sampling_range(self._kinematics.robot, current)
        # The restarts spread out from the current posture.
        seeds = (current + (rng.uniform(lower, upper) - current) * min(0.3 + k / 20, 1.0) for k in range(_RESTARTS))
        others = [
            self._kinematics.robot.nearest(solution, current)
            for seed in seeds
            if (solution := self.near(seed)) is not None
        ]
        yield from sorted(others, key=lambda other: float(np.linalg.norm(other - current)))
