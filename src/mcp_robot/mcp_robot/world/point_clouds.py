"""Assigns the points of a cloud to collision bodies.

A cloud is an (N, 4) array in metres. Each row is x, y, z, and the tolerance: how far from there the point may be.
"""

from collections.abc import Sequence

import numpy as np

from mcp_robot.kernels.point_clouds import first_within
from mcp_robot.model.collision_model import Body
from mcp_robot.model.geometry.convex import convex_of, tables
from mcp_robot.model.geometry.shapes import Solid
from mcp_robot.model.geometry.transforms import Array, Indices

NOBODY = -1
_POINT = convex_of(Solid("sphere", (0.0,), np.eye(4)))
# A kernel holds the GIL, which the node's heartbeats need, so it is given the points in batches.
_POINTS_AT_ONCE = 10_000

# This is a body, its 4x4 pose, and how far (m) outside it a point may lie and still belong to it.
type Placed = tuple[Body, Array, float]


def standing(bodies: Sequence[Body]) -> list[Placed]:
    return [(body, body.placement, 0.0) for body in bodies]


def owners(cloud: Array, placed: Sequence[Placed]) -> Indices:
    """Returns, for each point, the index of the first body that it may belong to, or NOBODY."""
    shapes = tables([*(body.shape for body, _, _ in placed), _POINT])
    frames, padding = np.array([*(frame for _, frame, _ in placed), np.eye(4)]), np.array([p for _, _, p in placed])
    found = np.empty(len(cloud))
    for first in range(0, len(cloud), _POINTS_AT_ONCE):
        rows = slice(first, first + _POINTS_AT_ONCE)
        first_within(*shapes, frames, padding, cloud[rows], found[rows])
    return found.astype(np.intp)
