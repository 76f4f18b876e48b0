"""Finds the two fingers among the links that a joint moves, and the directions in which they point and open."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from mcp_robot.description.profile_generator.surface import Surface, moved_by
from mcp_robot.description.urdf import Urdf
from mcp_robot.errors import ConfigError
from mcp_robot.model.geometry.transforms import Array, Indices, transform

# Both are shares of the longest finger's length. The opposite finger is at least the first as long, and a jaw's tip
# comes within the second of the fixed finger.
_OPPOSITE_LENGTH = 0.8
_MEETS_WITHIN = 0.15
# Links that reach equally far, to within this (m), are all fingers.
_AS_LONG = 0.001
# No finger turns through _MADE_UP_RANGE (rad), so such limits are those of its motor. The finger is then examined
# within _LIKELY_SWING (rad) of zero.
_MADE_UP_RANGE, _LIKELY_SWING = 6.0, 1.0
# A direction within 25 degrees of one of the palm's axes is taken to be that axis.
_SNAPS = 0.9
_SAMPLES = 25


class NoGripper(ConfigError):
    """Says why some joints are not a gripper that a profile can describe."""


def _unit(vector: Array) -> Array:
    return np.asarray(vector / max(float(np.linalg.norm(vector)), 1e-12))


def _snapped(direction: Array, axes: Array) -> Array:
    along = axes @ _unit(direction)
    best = int(np.abs(along).argmax())
    return np.asarray(axes[best] * np.sign(along[best])) if abs(along[best]) >= _SNAPS else _unit(direction)


class Mechanism:
    """The links that one joint moves. Points are in the frame of the palm, which carries that joint."""

    def __init__(self, urdf: Urdf, joint: str, flange: str) -> None:
        self.urdf, self.joint, self.limits = urdf, joint, (urdf.joints[joint].lower, urdf.joints[joint].upper)
        if urdf.joints[joint].unit == "rad" and self.limits[1] - self.limits[0] >= _MADE_UP_RANGE:
            self.limits = max(self.limits[0], -_LIKELY_SWING), min(self.limits[1], _LIKELY_SWING)
        if not (np.isfinite(self.limits).all() and self.limits[0] < self.limits[1]):
            raise NoGripper(f"{joint} has no range of positions")
        self.palm, entries = urdf.parent_of(urdf.joints[joint].child), urdf.collisions()
        if not urdf.is_rigid(self.palm, flange):
            raise NoGripper(f"{joint} is not mounted on the arm's last link")
        self.body = Surface(urdf, entries, self.palm)
        surfaces = (Surface(urdf, entries, urdf.joints[name].child) for name in urdf.followers_of(joint))
        if not (moving := [surface for surface in surfaces if surface.entries]):
            raise NoGripper(f"{joint} moves no link that has a shape")
        self.moving, self.wrist = moving, urdf.pose_of(flange, self.palm, {})
        self.pivot = self.pose(urdf.joints[joint].child, self.limits[0])
        self.swings = urdf.joints[joint].unit == "rad"
        self._tips = cache(self.tip)

    def pose(self, link: str, position: float) -> Array:
        return self.urdf.pose_of(link, self.palm, {self.joint: position})

    def points(self, surface: Surface, position: float, only: Indices | slice = slice(None)) -> Array:
        return moved_by(self.pose(surface.link, position), surface.points[only])

    def reach(self, surface: Surface) -> float:
        ends = (self.points(surface, position) - self.wrist[:3, 3] for position in self.limits)
        return max(float(np.linalg.norm(points, axis=1).max()) for points in ends)

    def tip(self, surface: Surface) -> Indices:
        """Returns the indices of the points furthest from the finger's own joint, or from the wrist if it slides."""
        start = self.pose(surface.link, self.limits[0])[:3, 3] if self.swings else self.wrist[:3, 3]
        distances = np.linalg.norm(self.points(surface, self.limits[0]) - start, axis=1)
        return np.flatnonzero(distances >= 0.9 * distances.max())

    def tip_at(self, surface: Surface, position: float) -> Array:
        points = self.points(surface, position, self._tips(surface))
        return np.asarray((points.min(axis=0) + points.max(axis=0)) / 2)

    def axes(self, across: Array, outwards: Array) -> Array:
        """Returns a 4x4 frame at the palm's origin, with y roughly along `across` and z roughly along `outwards`."""
        known = np.vstack([np.eye(3), self.wrist[:3, :3].T])
        axis = self.pivot[:3, :3] @ self.urdf.axis_of(self.joint)
        z = _snapped(outwards - axis * (axis @ outwards), known)
        z = _unit(z - axis * (axis @ z))
        y = np.cross(axis, z) if self.swings else axis
        y = y if y @ across > 0.0 else -y
        return transform(np.zeros(3), np.column_stack([np.cross(y, z), y, z]))


@dataclass(frozen=True)
class FingerPair:
    """Two opposed fingers, of which `first` lies towards +y of `axes`, a 4x4 frame in the palm's.

    They are nearest at the joint position `shut`, which is roughly where they close, and open at `apart`.
    """

    first: Surface
    second: Surface
    axes: Array
    shut: float
    apart: float


def _two_fingers(mechanism: Mechanism) -> FingerPair | None:
    urdf, limits = mechanism.urdf, mechanism.limits
    first, *others = sorted(mechanism.moving, key=lambda surface: -round(mechanism.reach(surface), 3))
    travel = np.subtract(*(mechanism.tip_at(first, end) for end in limits))

    def opposes(other: Surface) -> bool:
        """True if a link is the opposite finger.

        The other links of the same finger lie above its tip, or beside it with much the same travel.
        """
        its_own = np.subtract(*(mechanism.tip_at(other, end) for end in limits))
        is_long = mechanism.reach(other) >= _OPPOSITE_LENGTH * mechanism.reach(first)
        return is_long and float(_unit(travel) @ _unit(its_own)) < 0.5

    if not (opposite := list(filter(opposes, others))):
        return None
    first, second = sorted((first, opposite[0]), key=lambda surface: urdf.links.index(surface.link))
    tips = np.array([[mechanism.tip_at(finger, end) for finger in (first, second)] for end in limits])
    spans = tips[:, 0] - tips[:, 1]
    near, far = np.argsort(np.linalg.norm(spans, axis=1))
    if spans[0] @ spans[1] < 0.0 and mechanism.swings:
        # At one end they have passed through each other. Open, each tip is on the side of its own pivot.
        sides = np.subtract(*(mechanism.pose(finger.link, limits[0])[:3, 3] for finger in (first, second)))
        near, far = np.argsort(spans @ sides)
    axes = mechanism.axes(spans[far], tips[near].mean(axis=0) - mechanism.wrist[:3, 3])
    longest = [other for other in others if mechanism.reach(other) > mechanism.reach(first) - _AS_LONG]
    if len(longest) > 1 or abs(spans[far] @ axes[:3, 1]) < _SNAPS * np.linalg.norm(spans[far]):
        raise NoGripper(f"{mechanism.joint} moves more than two fingers, or two that do not face each other")
    # With tips that pass through each other, they are shut where those are nearest.
    positions = np.linspace(limits[near], limits[far], _SAMPLES).tolist()
    shut = min(positions, key=lambda at: np.linalg.norm(mechanism.tip_at(first, at) - mechanism.tip_at(second, at)))
    return FingerPair(first, second, axes, shut, limits[far])


def _jaw(mechanism: Mechanism) -> FingerPair:
    """Returns one moving jaw and the fixed body that it closes against, or raises NoGripper.

    A jaw points away from the arm where its tip meets the hand, unlike a wrist that folds back on to a forearm.
    """
    jaw, fixed, limits = max(mechanism.moving, key=mechanism.reach), mechanism.body, mechanism.limits
    positions = np.linspace(*limits, _SAMPLES).tolist()
    tips = np.array([mechanism.tip_at(jaw, position) for position in positions])
    gaps = [np.linalg.norm(fixed.points - tip, axis=1).min(initial=np.inf) for tip in tips]
    nearest, pivot, wrist = int(np.argmin(gaps)), mechanism.pivot[:3, 3], mechanism.wrist[:3, 3]
    outwards = tips[nearest] - (pivot if mechanism.swings else wrist)
    length = float(np.linalg.norm(outwards))
    is_outside = np.linalg.norm(tips[nearest] - wrist) > np.linalg.norm(pivot - wrist) + length / 2 * mechanism.swings
    if not (is_outside and gaps[nearest] <= _MEETS_WITHIN * length < max(gaps)):
        raise NoGripper(f"{mechanism.joint} closes against no other finger")
    step = 1 if nearest < len(positions) / 2 else -1
    axes = mechanism.axes(tips[nearest + step] - tips[nearest], outwards)
    return FingerPair(jaw, fixed, axes, limits[step < 0], limits[step > 0])


def find_fingers(mechanism: Mechanism) -> FingerPair:
    """Returns two moving fingers, or else a jaw and a fixed finger. Raises NoGripper if there is neither."""
    return _two_fingers(mechanism) or _jaw(mechanism)
