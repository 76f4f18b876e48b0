"""Measures a gripper in a URDF: where it closes, how far it opens, and where its pads are."""

import copy
from dataclasses import dataclass, replace

import numpy as np

from mcp_robot.description.profile_generator.fingers import FingerPair, Mechanism, NoGripper, find_fingers
from mcp_robot.description.profile_generator.surface import Surface, moved_by
from mcp_robot.description.urdf import Urdf
from mcp_robot.model.geometry.transforms import Array, inverse, transform

# The pad is taken to be this length (m) of a finger's end, with the tool point in its middle.
_PAD = 0.02
_SMALLEST_STROKE = 0.005
_DEEPEST_GRASP = 0.025
_ROOM_AT_THE_PALM = 0.008
# A finger that sticks out this far (m) beyond its pad gets several convex hulls, since one would cover the pad.
_PROUD = 0.001
# A finger that pivots further than this angle (rad) squeezes objects out.
_WIDEST_SWING = 0.8
# A linkage that opens at less than this share of its fastest rate is near its dead point.
_SLOWEST_OPENING = 0.5


@dataclass(frozen=True)
class MeasuredGripper:
    """A gripper's measurements. `closed` and `opened` are joint positions, and lengths are in metres.

    `tool` is a 4x4 frame at the pads, in the link `palm`, with y across the fingers and z out of the hand. `gap` is
    what stays open when it is closed, and `stroke` how much further it opens. `pad_width` is along x.
    """

    joint: str
    mimic: dict[str, float]
    fingers: tuple[str, str]
    closed: float
    opened: float
    palm: str
    tool: Array
    gap: float
    stroke: float
    pad_width: float
    grasp_depth: float
    sliced: tuple[str, ...]
    # These are links on the hand whose shapes lie between the pads, where nothing real can be.
    markers: tuple[str, ...]


class _Pads:
    """The ends of two fingers, as (N, 3) points in the frame `FingerPair.axes`."""

    def __init__(self, mechanism: Mechanism, fingers: FingerPair) -> None:
        self._mechanism, self._fingers, self._into = mechanism, (fingers.first, fingers.second), inverse(fingers.axes)
        heights = [points[:, 2] for points in self.whole(fingers.shut)]
        end = min(height.max() for height in heights)
        self._ends = [np.flatnonzero((end - _PAD <= height) & (height <= end)) for height in heights]
        if not all(map(len, self._ends)):
            raise NoGripper(f"the fingers of {mechanism.joint} do not face each other")

    def whole(self, position: float) -> list[Array]:
        return [moved_by(self._into, self._mechanism.points(finger, position)) for finger in self._fingers]

    def at(self, position: float) -> list[Array]:
        ends = zip(self._fingers, self._ends, strict=True)
        return [moved_by(self._into, self._mechanism.points(finger, position, end)) for finger, end in ends]

    def gap(self, position: float) -> float:
        first, second = self.at(position)
        return float(first[:, 1].min() - second[:, 1].max())

    def shapes(self, position: float) -> list[int]:
        """Returns, for each finger, the index of the collision shape that has the pad."""
        innermost = ((side * pad[:, 1]).argmin() for side, pad in zip((1, -1), self.at(position), strict=True))
        return [int(f.owners[end[k]]) for f, end, k in zip(self._fingers, self._ends, innermost, strict=True)]


def _closed(pads: _Pads, shut: float, apart: float) -> float:
    """Returns the joint position at which the pads meet. A URDF's limit often lies a little beyond that."""
    inside, outside = shut, apart
    if pads.gap(shut) > -_PROUD / 10:
        return shut
    for _ in range(20):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if pads.gap(middle) < 0.0 else (inside, middle)
    return round(outside, 4)


def _opened(mechanism: Mechanism, pads: _Pads, finger: Surface, closed: float, apart: float) -> float:
    positions = np.linspace(closed, apart, 41).tolist()
    rates = np.diff([pads.gap(position) for position in positions])
    start = mechanism.pose(finger.link, closed)[:3, :3]
    for step, position in enumerate(positions[1:]):
        cosine = (np.trace(start.T @ mechanism.pose(finger.link, position)[:3, :3]) - 1.0) / 2
        if cosine < np.cos(_WIDEST_SWING) or (step > rates.argmax() and rates[step] < _SLOWEST_OPENING * rates.max()):
            return round(positions[step], 3)
    return apart


def _depth(mechanism: Mechanism, fingers: FingerPair, tool: Array, closed: float, span: tuple[float, float]) -> float:
    """Returns the grasp depth (m): from the tool point back to whatever lies behind the gap, less some room."""
    others = [part for part in (mechanism.body, *mechanism.moving) if part not in (fingers.first, fingers.second)]
    points = moved_by(
        inverse(tool), np.vstack([np.empty((0, 3)), *(mechanism.points(part, closed) for part in others)])
    )
    behind = points[(span[0] < points[:, 1]) & (points[:, 1] < span[1]) & (points[:, 2] < 0.0), 2]
    return round(float(np.clip(-behind.max(initial=-np.inf) - _ROOM_AT_THE_PALM, _PAD / 4, _DEEPEST_GRASP)), 3)


def _markers(body: Surface, tool: Array, fingers: tuple[str, str]) -> tuple[str, ...]:
    distances = np.linalg.norm(body.points - tool[:3, 3], axis=1)
    others = {entry.link for index, entry in enumerate(body.entries) if distances[body.owners == index].max() > _PAD}
    return tuple(sorted({entry.link for entry in body.entries} - others - set(fingers)))


def measure_hand(urdf: Urdf, joint: str, flange: str, mimic: dict[str, float]) -> MeasuredGripper:
    """Measures the gripper that `joint` drives, or raises NoGripper. `flange` is the arm's last link."""
    mechanism = Mechanism(urdf, joint, flange)
    fingers = find_fingers(mechanism)
    pads, has_a_jaw = _Pads(mechanism, fingers), fingers.second is mechanism.body
    closed = _closed(pads, fingers.shut, fingers.apart)
    opened = _opened(mechanism, pads, fingers.first, closed, fingers.apart)
    if (stroke := pads.gap(opened) - pads.gap(closed)) < _SMALLEST_STROKE:
        raise NoGripper(f"{joint} opens the fingers by only {stroke:.3f} m")
    first, second = pads.at(closed)
    faces = first[:, 1].min(), second[:, 1].max()
    low, high = max(first[:, 0].min(), second[:, 0].min()), min(first[:, 0].max(), second[:, 0].max())
    end = min(first[:, 2].max(), second[:, 2].max())
    point = (low + high) / 2, faces[1] if has_a_jaw else sum(faces) / 2, end - _PAD / 2
    tool = fingers.axes @ transform(point)
    surfaces, shapes, sliced = (fingers.first, fingers.second), pads.shapes(closed), set[str]()
    for side, face, surface, shape, points in zip((1, -1), faces, surfaces, shapes, pads.whole(closed), strict=True):
        is_proud = (side * (face - points[surface.owners == shape, 1])).max() > _PROUD
        if (mesh := surface.entries[shape].mesh) and (is_proud or has_a_jaw):
            sliced.add(mesh.name)
    names = fingers.first.entries[shapes[0]].link, fingers.second.entries[shapes[1]].link
    if markers := _markers(mechanism.body, tool, names):
        (without := copy.deepcopy(urdf)).remove_shapes(markers)
        return replace(measure_hand(without, joint, flange, mimic), markers=markers)
    depth = _depth(mechanism, fingers, tool, closed, (0.0, stroke) if has_a_jaw else (-stroke / 2, stroke / 2))
    return MeasuredGripper(
        joint=joint,
        mimic=mimic,
        fingers=names,
        closed=closed,
        opened=opened,
        palm=mechanism.palm,
        tool=tool,
        gap=pads.gap(closed),
        stroke=stroke,
        pad_width=float(high - low),
        grasp_depth=min(depth, round(float(np.linalg.norm(tool[:3, 3] - mechanism.pivot[:3, 3])) / 5, 3))
        if has_a_jaw
        else depth,
        sliced=tuple(sorted(sliced)),
        markers=(),
    )
