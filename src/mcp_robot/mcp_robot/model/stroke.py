"""How a gripper's opening, and the place of its pads, follow from the position of its driven joint."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mcp_robot.contracts.base import Floats
from mcp_robot.model.geometry.transforms import Array

# A linkage is looked at in these shares of its stroke.
SAMPLED_SHARES = np.linspace(0.0, 1.0, 33).tolist()
_NEWTON_STEPS = 8
# This safety factor covers what lies between the samples.
_BETWEEN_SAMPLES = 1.02


def _polynomial(coefficients: Sequence[float], x: float) -> float:
    total = 0.0
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


@dataclass(frozen=True)
class Stroke:
    """The joint is at `at_zero + straightened(width) / width_per_unit`. The divisor is negative if it closes upwards.

    A linkage's opening is not proportional to its joint, and its pads draw back as it opens. `bend` and `drawn_back`
    are polynomials in the width for the two. They are empty for sliding fingers.
    """

    at_zero: float
    width_per_unit: float
    min_width: float
    max_width: float
    # If only one finger moves, this is the link that it closes against.
    fixed_finger: str = ""
    bend: Floats = ()
    drawn_back: Floats = ()

    @property
    def is_linkage(self) -> bool:
        return bool(self.drawn_back)

    def _within(self, width: float) -> float:
        return min(max(width, 0.0), self.max_width)

    def straightened(self, width: float) -> float:
        """Returns the width bent so that it is linear in the joint's position, as in kernels/forward_kinematics.py.

        Beyond the ends of the stroke, it is extended with a slope of one.
        """
        within = self._within(width)
        return width + within * within * _polynomial(self.bend, within)

    def steepness(self, width: float) -> float:
        """The derivative of `straightened`."""
        slopes, within = [(power + 2) * term for power, term in enumerate(self.bend)], self._within(width)
        return 1.0 + within * _polynomial(slopes, within)

    @property
    def steepest(self) -> float:
        """A bound on the derivative of `straightened`."""
        return _BETWEEN_SAMPLES * max(self.steepness(s * self.max_width) for s in SAMPLED_SHARES) if self.bend else 1.0

    def position_for(self, width: float) -> float:
        return self.at_zero + self.straightened(width) / self.width_per_unit

    def width_at(self, position: float) -> float:
        width = straight = (position - self.at_zero) * self.width_per_unit + 0.0
        for _ in range(_NEWTON_STEPS if self.bend else 0):
            is_beyond = not 0.0 < straight < self.straightened(self.max_width)
            width -= (self.straightened(width) - straight) / (1.0 if is_beyond else self.steepness(width))
            width = width if is_beyond else self._within(width)
        return width

    def slope_at(self, position: float) -> float:
        """Returns the change of the opening per unit of the joint's motion, at that position."""
        return self.width_per_unit / self.steepness(self.width_at(position)) if self.bend else self.width_per_unit

    @property
    def pads(self) -> int:
        """The number of pads that move."""
        return 1 if self.fixed_finger else 2

    def pad_point(self, width: float) -> Array:
        """The middle of the line between the pads, in the tool's frame."""
        return np.array([0.0, 0.0, _polynomial(self.drawn_back, self._within(width))])
