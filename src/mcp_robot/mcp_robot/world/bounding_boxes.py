"""Encloses a point cloud in a few boxes that fit it closely."""

import heapq
import itertools

import numpy as np

from mcp_robot.model.geometry.deterministic_math import dot
from mcp_robot.model.geometry.transforms import Array

# A box is split while some of it is further than this from every point.
_SNUG = 0.008
# That is judged by about this many of its points, so a box of more may be split needlessly.
_MOST_JUDGED = 2000
_PROBES = np.array(list(itertools.product((0.0, 0.5, 1.0), repeat=3)))


def _slack(points: Array) -> float:
    points = points[:: len(points) // _MOST_JUDGED + 1]
    probes = points.min(axis=0) + _PROBES[:, : points.shape[1]] * np.ptp(points, axis=0)
    squares = np.square(points).sum(axis=1) - 2 * dot(probes, points.T)
    return float(np.sqrt(np.abs(squares.min(axis=1) + np.square(probes).sum(axis=1)).max()))


def _halves(cloud: Array) -> tuple[Array, Array]:
    """Splits a cloud in two. Most things are upright, so it is cut in x or y until its footprint fits tightly."""
    axes = 2 if _slack(cloud[:, :2]) > _SNUG else 3
    along = max(cloud.T[:axes], key=np.ptp)
    low = along < (along.min() + along.max()) / 2
    return cloud[low], cloud[~low]


def enclosing(cloud: Array, most: int) -> Array:
    """Returns up to `most` axis-aligned boxes (n, 6) that contain a cloud, each as its lower and upper corner.

    Each row of the cloud is a point and its tolerance. The loosest box is split first.
    """
    parts, serial = [(-_slack(cloud[:, :3]), 0, cloud)], itertools.count(1)
    while len(parts) < most and -parts[0][0] > _SNUG:
        for half in _halves(heapq.heappop(parts)[2]):
            heapq.heappush(parts, (-_slack(half[:, :3]), next(serial), half))
    return np.array([[*(p[:, :3] - p[:, 3:]).min(axis=0), *(p[:, :3] + p[:, 3:]).max(axis=0)] for _, _, p in parts])
