"""Groups depth points that lie together, and finds the upright box around a group."""

from collections.abc import Iterator

import cv2
import numpy as np

from mcp_robot.model.geometry.transforms import UP, Array, Indices, rotation_about
from mcp_robot.world.perception.scan import Scan

# Points are clustered in a top-down grid with cells of this size (m). Things within about two cells are merged.
_CELL = 0.004
FEWEST_POINTS = 20
# This percentage of the points at each side of a box is discarded as noise.
_TRIMMED = 2.0
# Points within this many metres of the highest are an object's top.
_TOP = 0.005


def groups_of(points: Array) -> Iterator[Indices]:
    """Yields the indices of each cluster of the (N, 3) points as seen from above, the largest first."""
    cells = np.floor((points[:, :2] - points[:, :2].min(axis=0)) / _CELL).astype(np.intp)
    from_above = np.zeros(cells.max(axis=0) + 1, np.uint8)
    from_above[tuple(cells.T)] = 1
    labels = cv2.connectedComponents(cv2.dilate(from_above, np.ones((2, 2), np.uint8)))[1][tuple(cells.T)]
    counts = np.bincount(labels)
    for label in np.argsort(-counts, kind="stable")[: (counts >= FEWEST_POINTS).sum()]:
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
