"""Turns each kind of command into the joint velocity that it asks for. A channel that was not set is NaN."""

import math
from abc import ABC, abstractmethod

import numpy as np

from mcp_robot.contracts.control import PERIOD, Interface
from mcp_robot.kernels.planning.ik import damped_motion
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.kinematics import Kinematics
from mcp_robot.safety.filters.arm.safety_filter import SafetyFilter

# A direction is damped if the tool moves less than this along it for each radian of the joints.
_SINGULAR = 0.05
# Once damping removes this share of a twist, the arm goes no nearer to the singularity.
_MOST_LOST = 0.1
_PROBE = 1e-4
# Slowing towards a target uses this share of the acceleration that the filter allows.
_ARRIVAL_SHARE = 0.8
_ROUNDING = 1e-9


class Converter(ABC):
    # If true, the limits must slow all joints by the same factor, to keep the motion's direction.
    together = False

    def __init__(self, kinematics: Kinematics) -> None:
        self._kinematics = kinematics

    @abstractmethod
    def wanted(self, commands: Array, safety: SafetyFilter, causes: set[str]) -> Array: ...


def _or_zero(values: Array) -> Array:
    return np.array([0.0 if math.isnan(value) else value for value in values.tolist()])


class JointVelocity(Converter):
    def wanted(self, commands: Array, safety: SafetyFilter, causes: set[str]) -> Array:
        return _or_zero(commands)


class JointPosition(Converter):
    """Tracks a smoothly moving target exactly, and goes to a distant one without overshooting it."""

    def __init__(self, kinematics: Kinematics) -> None:
        super().__init__(kinematics)
        group = kinematics.group
        self._previous = np.full(len(group.joint_names), np.nan)
        self._longest_step = group.velocity * PERIOD

    def wanted(self, commands: Array, safety: SafetyFilter, causes: set[str]) -> Array:
        commands = self._kinematics.group.nearest(commands, safety.position)
        step, self._previous = commands - self._previous, commands
        step = np.where(np.abs(step) <= self._longest_step, step, 0.0)
        error = _or_zero(commands - step - safety.position)
        slowing = _ARRIVAL_SHARE * safety.limits.acceleration
        at_once, half_tick = np.abs(error) / PERIOD, slowing * PERIOD / 2
        stoppable = np.sqrt(2 * slowing * np.abs(error) + half_tick * half_tick) - half_tick
        if (stoppable < at_once - _ROUNDING).any():
            causes.add("acceleration")
        return np.asarray(step / PERIOD + np.sign(error) * np.minimum(at_once, stoppable))


class ToolTwist(Converter):
    """Finds the least joint motion for a twist. It stops before a singularity, and can always back away."""

    together = True

    def wanted(self, commands: Array, safety: SafetyFilter, causes: set[str]) -> Array:
        twist, chain = _or_zero(commands), self._kinematics.chain
        # The Jacobian is taken at the middle of the tick, or the tool would drift outwards on every curve.
        middle = safety.position + safety.velocity * (PERIOD / 2)
        gain, lost, missed = damped_motion(chain, middle, twist, _SINGULAR, wanted := np.empty(len(middle)))
        if missed > 0.01 * max(map(abs, twist.tolist())):
            causes.add("singularity")
        if gain < _SINGULAR and wanted.any():
            ahead = middle + wanted * (_PROBE / np.abs(wanted).max())
            # Damping alone would let the tool slide off along the edge of its reach.
            if damped_motion(chain, ahead, twist, _SINGULAR, np.empty(len(middle)))[0] < gain:
                wanted *= max(1.0 - lost / _MOST_LOST, 0.0)
        return wanted


CONVERTERS: dict[Interface, type[Converter]] = {
    "joint_velocity": JointVelocity,
    "joint_position": JointPosition,
    "tool_twist": ToolTwist,
}
