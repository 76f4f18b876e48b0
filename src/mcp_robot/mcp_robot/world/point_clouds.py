"""Points among bodies. A cloud has a row for each point: x, y, z, and how far from there it may really be."""

from collections.abc import Sequence

import numpy as np

from mcp_robot.kernels.point_clouds import first_within
from mcp_robot.model.collision_model import Body
from mcp_robot.model.geometry.convex import primitive, tables
from mcp_robot.model.geometry.shapes import Solid
from mcp_robot.model.geometry.transforms import Array, Indices

NOBODY = -1
_POINT = primitive(Solid("sphere", (0.0,), np.eye(4)))
# A kernel keeps Python's lock, which the node's heartbeats need.
_POINTS_AT_ONCE = 10_000

# A body, its frame, and how far beyond it a point may lie and still be its own.
type Placed = tuple[Body, Array, float]


def standing(bodies: Sequence[Body]) -> list[Placed]:
    return [(body, body.placement, 0.0) for body in bodies]


def owners(cloud: Array, placed: Sequence[Placed]) -> Indices:
    """For each point, the first body that it may belong to."""
    shapes = tables([*(body.shape for body, _, _ in placed), _POINT])
    frames, padding = np.array([*(frame for _, frame, _ in placed), np.eye(4)]), np.array([p for _, _, p in placed])
    found = np.empty(len(cloud))
    for first in range(0, len(cloud), _POINTS_AT_ONCE):
        rows = slice(first, first + _POINTS_AT_ONCE)
        first_within(*shapes, frames, padding, cloud[rows], found[rows])
    return found.astype(np.intp)
