"""Bounding boxes around point clouds, through which the tiers know of obstacles that nobody has declared."""

import heapq
import itertools
from collections.abc import Iterable

import numpy as np

from mcp_robot.contracts.world import Clutter, Pose, SceneObject, Snapshot
from mcp_robot.model.geometry.deterministic_math import dot
from mcp_robot.model.geometry.transforms import Array, Mask, vector

# A box is split while some of it is further than this from every point.
_SNUG = 0.008
_PROBES = np.array(list(itertools.product((0.0, 0.5, 1.0), repeat=3)))


def boxes_of(clutter: Clutter) -> list[SceneObject]:
    what = f"what is seen of {clutter.under[:16]}" if clutter.under else "something undeclared"
    what = "space that no camera has seen" if clutter.unseen else what
    return [
        SceneObject(
            name="{} at [{:.3f}, {:.3f}, {:.3f}]".format(what, *(middle := vector((lower + upper) / 2))),
            shape="box",
            size=vector(upper - lower),
            pose=Pose(position=middle),
        )
        for lower, upper in np.reshape(clutter.boxes, (-1, 2, 3))
    ]


def with_all_as_obstacles(snapshot: Snapshot) -> Snapshot:
    """Returns the snapshot with all unseen space as an obstacle, even what a certified motion may enter slowly."""
    return snapshot.but(clutter=tuple(group.but(under=None) if group.unseen else group for group in snapshot.clutter))


def only_what_may_be_entered(snapshot: Snapshot) -> Snapshot:
    """Returns the snapshot with no obstacle but the unseen space that may be entered. A held object is kept."""
    held = tuple(item for item in snapshot.objects if item.name == snapshot.robot.held)
    return with_all_as_obstacles(
        snapshot.but(objects=held, clutter=tuple(g for g in snapshot.clutter if g.may_be_entered))
    )


def within(points: Array, groups: Iterable[Clutter]) -> Mask:
    """Whether each point is in one of the boxes."""
    inside = np.zeros(len(points), dtype=bool)
    for lower, upper in np.reshape([number for group in groups for number in group.boxes], (-1, 2, 3)):
        rest = np.flatnonzero(~inside)
        inside[rest] = ((lower <= points[rest]) & (points[rest] <= upper)).all(axis=1)
    return inside


def _slack(points: Array) -> float:
    probes = points.min(axis=0) + _PROBES[:, : points.shape[1]] * np.ptp(points, axis=0)
    squares = np.square(points).sum(axis=1) - 2 * dot(probes, points.T)
    return float(np.sqrt(np.abs(squares.min(axis=1) + np.square(probes).sum(axis=1)).max()))


def _halves(cloud: Array) -> tuple[Array, Array]:
    """Splits a cloud in two. Most things are upright, so it is cut in x or y until its footprint fits tightly."""
    axes = 2 if _slack(cloud[:, :2]) > _SNUG else 3
    along = cloud[:, np.ptp(cloud[:, :axes], axis=0).argmax()]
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
