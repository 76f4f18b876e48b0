"""Convex shapes in the form that the kernels measure."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import coal
import numpy as np

from mcp_robot.kernels import support
from mcp_robot.model.geometry.deterministic_math import norm, norms
from mcp_robot.model.geometry.polytope import Polytope
from mcp_robot.model.geometry.shapes import Solid
from mcp_robot.model.geometry.transforms import Array

_KINDS = {"box": support.BOX, "cylinder": support.CYLINDER, "sphere": support.SPHERE}
# This padding keeps rounding from leaving a point outside its cluster's bounding sphere.
_SPHERE_SPARE = 1e-12


@dataclass(frozen=True, eq=False)
class Convex:
    """A convex shape, centred on its bounding box. Only a hull has `points`, which are grouped in clusters."""

    kind: int
    half_extents: Array
    radius: float
    points: Array = field(default_factory=lambda: np.empty((0, 4)))

    @cached_property
    def row(self) -> Array:
        """The shape's row for the kernels. It has no placement yet, and its points start at index zero."""
        row = np.zeros(support.SHAPE_WIDTH)
        row[support.KIND], row[support.HALF : support.HALF + 3] = self.kind, self.half_extents
        row[support.RADIUS], row[support.CLUSTERS] = self.radius, len(self.points) // (support.CLUSTER_POINTS + 1)
        return row


def convex_of(solid: Solid) -> Convex:
    if solid.polytope:
        return _of_polytope(solid.polytope)
    half = solid.half_extents
    radius = {"box": norm(half), "cylinder": norm(half[1:]), "sphere": float(half[0])}[solid.shape]
    return Convex(_KINDS[solid.shape], half, radius)


def _clusters(points: Array) -> list[Array]:
    """Splits points in halves across their longest side, as a k-d tree does, until each part fits one cluster."""
    size = support.CLUSTER_POINTS
    if len(points) > size:
        ordered = points[np.argsort(points[:, np.ptp(points, axis=0).argmax()], kind="stable")]
        half = -(-len(points) // (2 * size)) * size
        return _clusters(ordered[:half]) + _clusters(ordered[half:])
    rows, centre = np.zeros((size + 1, 4)), (points.min(axis=0) + points.max(axis=0)) / 2
    rows[0], rows[1:, :3] = (
        (*centre, norms(points - centre).max() + _SPHERE_SPARE),
        points[np.arange(size) % len(points)],
    )
    return [rows]


@lru_cache(maxsize=4096)
def _of_polytope(polytope: Polytope) -> Convex:
    corners = polytope.corners
    return Convex(support.HULL, np.abs(corners).max(axis=0), float(norms(corners).max()), np.vstack(_clusters(corners)))


def hull(points: Array) -> tuple[Convex, Array]:
    """Returns the convex hull of points (n, 3), centred on its bounding box, and the centre of that box."""
    middle = (points.max(axis=0) + points.min(axis=0)) / 2
    centred, given = points - middle, coal.StdVec_Vec3s()
    given.extend(list(centred))
    # No triangles are asked for, as a large flat face would give one vertex more neighbours than coal allows.
    corners = np.unique(np.array(coal.Convex.convexHull(given, False, "").points()), axis=0)
    return Convex(
        support.HULL, np.abs(centred).max(axis=0), float(norms(centred).max()), np.vstack(_clusters(corners))
    ), middle


def tables(shapes: list[Convex]) -> tuple[Array, Array]:
    """Returns the two tables that the kernels take: a row for each shape, and the points of all hulls."""
    rows, counts = np.array([shape.row for shape in shapes]), [len(shape.points) for shape in shapes]
    rows[:, support.FIRST_POINT] = np.cumsum(counts) - counts
    return rows, np.concatenate([shape.points for shape in shapes])
