"""Turns each kind of command into the joint velocity that it asks for. A channel that was not set is NaN."""

from abc import ABC, abstractmethod

import numpy as np

from mcp_robot.contracts.control import Interface
from mcp_robot.controllers.abi import PERIOD
from mcp_robot.controllers.filter.safety_filter import SafetyFilter
from mcp_robot.model.kinematics import Kinematics
from mcp_robot.model.transforms import Array

# A direction in which the tool moves less than this for each radian of the joints is damped.
_SINGULAR = 0.05
# Of a twist: when damping takes this much of it, the arm goes no nearer.
_MOST_LOST = 0.1
_PROBE = 1e-4
# Of the acceleration that the filter allows, for slowing towards a target.
_ARRIVAL_SHARE = 0.8
_ROUNDING = 1e-9


class Converter(ABC):
    # Whether the limits must slow all joints alike, to keep the motion's direction.
    together = False

    def __init__(self, kinematics: Kinematics) -> None:
        self._kinematics = kinematics

    @abstractmethod
    def wanted(self, commands: Array, safety: SafetyFilter, causes: set[str]) -> Array: ...


def _or_zero(values: Array) -> Array:
    return np.where(np.isnan(values), 0.0, values)


class JointVelocity(Converter):
    def wanted(self, commands: Array, safety: SafetyFilter, causes: set[str]) -> Array:
        return _or_zero(commands)


class JointPosition(Converter):
    """Follows a target that moves smoothly exactly, and goes to a distant one without overshooting it."""

    def __init__(self, kinematics: Kinematics) -> None:
        super().__init__(kinematics)
        robot = kinematics.robot
        self._previous = np.full(len(robot.joint_names), np.nan)
        self._longest_step = robot.velocity * PERIOD

    def wanted(self, commands: Array, safety: SafetyFilter, causes: set[str]) -> Array:
        commands = self._kinematics.robot.nearest(commands, safety.position)
        step, self._previous = commands - self._previous, commands
        step = np.where(np.abs(step) <= self._longest_step, step, 0.0)
        error = _or_zero(commands - step - safety.position)
        slowing = _ARRIVAL_SHARE * safety.limits.acceleration
        at_once, half_tick = np.abs(error) / PERIOD, slowing * PERIOD / 2
        stoppable = np.sqrt(2 * slowing * np.abs(error) + half_tick**2) - half_tick
        if (stoppable < at_once - _ROUNDING).any():
            causes.add("acceleration")
        return np.asarray(step / PERIOD + np.sign(error) * np.minimum(at_once, stoppable))


class ToolTwist(Converter):
    """The least joint motion for the twist. It slows to a stop before a singularity, and can always back away."""

    together = True

    def _jacobian(self, position: Array) -> Array:
        return self._kinematics.tool_jacobian(np.append(position, 0.0))[:, :-1]

    def wanted(self, commands: Array, safety: SafetyFilter, causes: set[str]) -> Array:
        twist = _or_zero(commands)
        # At the middle of the tick, or the tool would drift outwards on every curve.
        middle = safety.position + safety.velocity * (PERIOD / 2)
        jacobian = self._jacobian(middle)
        outputs, gains, inputs = np.linalg.svd(jacobian, full_matrices=False)
        parts, damped = twist @ outputs, np.maximum(gains, _SINGULAR)
        wanted = inputs.T @ (parts * gains / damped**2)
        if np.abs(jacobian @ wanted - twist).max() > 0.01 * np.abs(twist).max():
            causes.add("singularity")
        if gains[-1] < _SINGULAR and wanted.any():
            ahead = np.linalg.svd(self._jacobian(middle + wanted * (_PROBE / np.abs(wanted).max())), compute_uv=False)
            # Damping alone would let the tool slide off along the edge of its reach.
            if ahead[-1] < gains[-1]:
                lost = np.linalg.norm(parts * (1.0 - (gains / damped) ** 2)) / np.linalg.norm(parts)
                wanted *= max(1.0 - lost / _MOST_LOST, 0.0)
        return np.asarray(wanted)


CONVERTERS: dict[Interface, type[Converter]] = {
    "joint_velocity": JointVelocity,
    "joint_position": JointPosition,
    "tool_twist": ToolTwist,
}
