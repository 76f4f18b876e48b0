"""Detects what stands on the operator's fixed objects, and describes each thing as an upright box."""

import colorsys
import itertools
from collections.abc import Iterator

import cv2
import numpy as np

from mcp_robot.contracts.perception import Detection
from mcp_robot.contracts.world import SceneObject
from mcp_robot.model.geometry.shapes import extent, support_below
from mcp_robot.model.geometry.transforms import UP, Array, Indices, rotation_about, to_pose, transform
from mcp_robot.world.perception.images import Picture
from mcp_robot.world.perception.scan import Scan, fixed_objects

# Points are clustered in a top-down grid with cells of this size (m). Things within about two cells are merged.
_CELL = 0.004
_FEWEST_POINTS = 20
_MOST_OBJECTS = 50
# This percentage of the points at each side of a box is discarded as noise.
_TRIMMED = 2.0
_SMALLEST_SIDE, _TOP = 0.004, 0.005
# Each name is for the hues below that many degrees.
_HUES = {15: "red", 42: "orange", 70: "yellow", 165: "green", 200: "cyan", 260: "blue", 300: "purple", 345: "pink"}


def color_name(rgb: tuple[int, ...]) -> str:
    hue, saturation, value = colorsys.rgb_to_hsv(*(channel / 255 for channel in rgb))
    if value < 0.15 or saturation < 0.25:
        return "black" if value < 0.2 else "grey" if value < 0.65 else "white"
    return next((name for below, name in _HUES.items() if hue * 360 < below), "red")


def groups_of(points: Array) -> Iterator[Indices]:
    """Yields the indices of each cluster of the (N, 3) points as seen from above, the largest first."""
    cells = np.floor((points[:, :2] - points[:, :2].min(axis=0)) / _CELL).astype(np.intp)
    from_above = np.zeros(cells.max(axis=0) + 1, np.uint8)
    from_above[tuple(cells.T)] = 1
    labels = cv2.connectedComponents(cv2.dilate(from_above, np.ones((2, 2), np.uint8)))[1][tuple(cells.T)]
    counts = np.bincount(labels)
    for label in np.argsort(-counts, kind="stable")[: (counts >= _FEWEST_POINTS).sum()]:
        yield np.flatnonzero(labels == label)


def _outline(points: Array) -> cv2.typing.RotatedRect:
    return cv2.minAreaRect(points[:, :2].astype(np.float32))


def with_its_back(scan: Scan, points: Array) -> Array:
    """Returns an object's (N, 3) points together with a guess at its hidden back.

    The back is taken to mirror the front about the middle of the top, except where the camera sees free space.
    """
    top = points[points[:, 2] > np.percentile(points[:, 2], 100.0 - _TRIMMED) - _TOP]
    mirrored = np.column_stack([2 * np.array(_outline(top)[0]) - points[:, :2], points[:, 2]])
    return np.vstack([points, mirrored[~scan.sees_through(mirrored)]])


def bounds_of(points: Array) -> tuple[Array, Array, Array]:
    """Returns the 3x3 rotation of the smallest upright box around the points, and its two corners along its axes."""
    degrees = _outline(points)[2]
    rotation = rotation_about(UP, np.radians((degrees + 45.0) % 90.0 - 45.0))
    lower, upper = np.percentile(points @ rotation, [_TRIMMED, 100.0 - _TRIMMED], axis=0)
    return rotation, lower, upper


def _box(scan: Scan, points: Array) -> SceneObject | None:
    """Returns the box that the points form, or None if it has no support or is seen to hang above it."""
    rotation, lower, upper = bounds_of(points)
    middle = rotation @ (lower + upper) / 2
    if (support := support_below(fixed_objects(scan.snapshot), middle)) is None:
        return None
    if lower[2] - support[0] > 0.03 and scan.sees_through(np.array([[*middle[:2], (lower[2] + support[0]) / 2]]))[0]:
        return None
    size = np.round(np.maximum([*(upper - lower)[:2], upper[2] - support[0]], _SMALLEST_SIDE), 4)
    pose = to_pose(transform([*np.round(middle[:2], 4), support[0] + size[2] / 2], rotation))
    return SceneObject(name="box", shape="box", size=tuple(size.tolist()), pose=pose)


def _namesake(scan: Scan, box: SceneObject) -> str | None:
    """Returns the name of the movable or agent's object that a detected box is centred in, or None."""
    snapshot = scan.snapshot
    for item in (item for item in snapshot.objects if item.movable or item.added_by_agent):
        offset = np.abs(np.subtract(item.pose.position, box.pose.position))
        if all(offset[axis] <= extent(item, np.eye(3)[axis]) for axis in range(3)):
            return item.name
    return None


def detect(scan: Scan, picture: Picture) -> tuple[Detection, ...]:
    pixels, points = np.argwhere(scan.loose), scan.loose_cloud[:, :3]
    detections, taken = [], {item.name for item in scan.snapshot.objects}
    for group in itertools.islice(groups_of(points), _MOST_OBJECTS) if len(points) else ():
        if (box := _box(scan, with_its_back(scan, points[group]))) is None:
            continue
        own = pixels[group]
        rgb = tuple(np.median(picture[tuple(own.T)], axis=0).astype(int).tolist())
        row, column = own[np.square(own - own.mean(axis=0)).sum(axis=1).argmin()].tolist()
        color, known = color_name(rgb), _namesake(scan, box)
        names = (f"{color}_object{f'_{number}' * (number > 1)}" for number in itertools.count(1))
        taken.add(name := known or next(name for name in names if name not in taken))
        detections.append(
            Detection(object=box.but(name=name), known=bool(known), color=color, rgb=rgb, pixel=(column, row))
        )
    return tuple(detections)
