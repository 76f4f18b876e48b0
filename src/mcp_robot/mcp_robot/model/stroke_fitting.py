"""Finds a gripper's `Stroke` from its URDF, once, as the robot is loaded."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mcp_robot.errors import ConfigError
from mcp_robot.kernels.forward_kinematics import BEND_TERMS
from mcp_robot.model.geometry.deterministic_math import cos, dot
from mcp_robot.model.geometry.transforms import Array, inverse
from mcp_robot.model.link_tree import LinkTree
from mcp_robot.model.parts.profile import Gripper
from mcp_robot.model.stroke import SAMPLED_SHARES, Stroke

# The fitted opening may differ from the linkage's true one by this many metres.
_FITS_WITHIN = 0.0002


def _through(xs: Sequence[float], ys: Sequence[float]) -> list[float]:
    """Returns the coefficients of the interpolating polynomial, lowest power first.

    NumPy's fit is not used, as it would give other bits on another CPU.
    """
    differences, coefficients = list(ys), [0.0] * len(xs)
    for order in range(1, len(xs)):
        for k in range(len(xs) - 1, order - 1, -1):
            differences[k] = (differences[k] - differences[k - 1]) / (xs[k] - xs[k - order])
    for x, difference in zip(xs[::-1], differences[::-1], strict=True):
        coefficients = [low - x * high for low, high in zip([difference, *coefficients], coefficients, strict=False)]
    return coefficients


class _Pads:
    """Follows the point of each moving finger that is at the tool point when the gripper is closed."""

    def __init__(self, urdf: LinkTree, gripper: Gripper, tool_frame: str, fingers: Sequence[str]) -> None:
        self._urdf, self._gripper, self._tool_frame = urdf, gripper, tool_frame
        self._points = {finger: inverse(self._pose(finger, gripper.closed_position))[:, 3] for finger in fingers}

    def _pose(self, finger: str, position: float) -> Array:
        return self._urdf.pose_of(finger, self._tool_frame, {self._gripper.joint: position})

    def at(self, position: float) -> tuple[float, float]:
        """Returns the opening at a joint position, and how far the pads are ahead of the tool point, in metres."""
        points = np.array([dot(self._pose(finger, position), point)[:3] for finger, point in self._points.items()])
        travel = float(np.add.reduce(np.abs(dot(points, self._gripper.opens_along))))
        return self._gripper.min_width + travel, float(np.add.reduce(points[:, 2])) / 2


def _fitted(pads: _Pads, gripper: Gripper, opened: float, fixed_finger: str) -> Stroke:
    closed, degree = gripper.closed_position, BEND_TERMS + 1
    # Fitting at Chebyshev nodes spreads the error evenly.
    turns = [(opened - closed) * (1.0 - cos(math.pi * k / degree)) / 2 for k in range(degree + 1)]
    widths, aheads = zip((gripper.min_width, 0.0), *(pads.at(closed + turn) for turn in turns[1:]), strict=True)
    if (np.diff(widths) > 0.0).all():
        constant, linear, *higher = _through(widths, turns)
        at_zero, bend = closed + constant, tuple(term / linear for term in higher)
        stroke = Stroke(at_zero, 1.0 / linear, widths[0], round(widths[-1] - 5e-7, 6), fixed_finger, bend)
        samples = [widths[0] + share * (stroke.max_width - widths[0]) for share in SAMPLED_SHARES]
        fits = all(abs(pads.at(stroke.position_for(width))[0] - width) <= _FITS_WITHIN for width in samples)
        if fits and all(stroke.steepness(share * stroke.max_width) > 0.0 for share in SAMPLED_SHARES):
            return stroke if fixed_finger else replace(stroke, drawn_back=tuple(_through(widths, aheads)))
    raise ConfigError(
        f"the fingers do not open steadily along opens_along as {gripper.joint} goes from {closed:g} to {opened:g}. "
        "Check those keys, or give an open_position that is nearer to closed_position."
    )


def find_stroke(urdf: LinkTree, gripper: Gripper, tool_frame: str) -> Stroke:
    joint, closed = urdf.joints[gripper.joint], gripper.closed_position
    opened = gripper.open_position
    if opened is None:
        opened = joint.lower if closed == joint.upper else joint.upper
    if closed == opened or not all(
        joint.lower <= end <= joint.upper and math.isfinite(end) for end in (closed, opened)
    ):
        raise ConfigError(
            f"the gripper closes at {closed:g} and opens to {opened:g}, which must "
            f"differ, and both be within the limits of {gripper.joint}: {joint.lower:g} to {joint.upper:g}"
        )
    driven = urdf.followers_of(gripper.joint)
    moved_by = {finger: [name for name in urdf.joints_above(finger) if name in driven] for finger in gripper.fingers}
    if not (moving := [finger for finger, joints in moved_by.items() if joints]):
        raise ConfigError(f"{gripper.joint} moves neither of the fingers")
    fixed = next((finger for finger in gripper.fingers if finger not in moving), "")
    swings = any(urdf.joints[name].unit == "rad" for joints in moved_by.values() for name in joints)
    pads, per_unit, least = _Pads(urdf, gripper, tool_frame, moving), gripper.width_per_unit, gripper.min_width
    if swings and not (fixed and per_unit):
        return _fitted(pads, gripper, opened, fixed)
    if not (per_unit := per_unit or round((pads.at(opened)[0] - least) / abs(opened - closed), 6)):
        raise ConfigError(f"{gripper.joint} does not move the fingers along opens_along")
    per_unit = math.copysign(per_unit, opened - closed)
    return Stroke(closed - least / per_unit, per_unit, least, least + (opened - closed) * per_unit, fixed)
