"""Convex polytopes, of which a mesh's shape is made."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from mcp_robot.contracts.meshes import GRID, packed, unpacked
from mcp_robot.model.geometry.deterministic_math import dot, norms
from mcp_robot.model.geometry.transforms import Array, Indices


@dataclass(frozen=True, eq=False)
class Polytope:
    """`corners` (n, 3) are in metres from `middle` (3,), the centre of its bounding box in its object's frame.

    `triangles` (m, 3) index the corners, anticlockwise as seen from outside.
    """

    middle: Array
    corners: Array
    triangles: Indices

    @cached_property
    def planes(self) -> tuple[Array, Array, Array]:
        """The triangles' outward normals (m, 3), their planes' distances from the middle, and their areas."""
        first, second, third = (self.corners[column] for column in self.triangles.T)
        normals = np.cross(second - first, third - first)
        areas = norms(normals) / 2
        normals = normals[areas > 0.0] / (2 * areas[areas > 0.0, None])
        # Rounding can tilt a sliver's plane into the solid, so each is moved out to the furthest corner.
        return normals, dot(normals, self.corners.T).max(axis=1), areas[areas > 0.0]

    def depth_of(self, point: Array) -> float:
        """Returns how far a point, given from the middle, is inside the nearest face. It is negative outside."""
        normals, distances, _ = self.planes
        return float((distances - dot(normals, point)).min())

    def crossing(self, point: Array, direction: Array) -> tuple[float, float] | None:
        """Returns where the line through a point enters and leaves it, in metres along `direction`, or None."""
        normals, distances, _ = self.planes
        room, closing = distances - dot(normals, point), dot(normals, direction)
        if (room[np.abs(closing) < 1e-12] < 0.0).any():
            return None
        enters, leaves = (room[side] / closing[side] for side in (closing <= -1e-12, closing >= 1e-12))
        return (float(enters.max()), float(leaves.min())) if enters.max() <= leaves.min() else None


@lru_cache(maxsize=4096)
def polytope_of(text: str) -> Polytope:
    coordinates, indices = unpacked(text)
    points = np.reshape(coordinates, (-1, 3)) * GRID
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    return Polytope(middle, points - middle, np.array(indices, dtype=np.intp).reshape(-1, 3))


def beyond(polytope: Polytope, direction: Array, distance: float) -> Array:
    """Returns points (n, 3) around its part beyond `distance` along a unit vector, all in its object's frame."""
    points = polytope.corners + polytope.middle
    room = dot(points, direction) - distance
    starts, ends = polytope.triangles.ravel(), np.roll(polytope.triangles, 1, axis=1).ravel()
    crosses = (room[starts] > 0.0) & (room[ends] < 0.0)
    starts, ends = starts[crosses], ends[crosses]
    shares = room[starts] / (room[starts] - room[ends])
    return np.vstack([points[room >= 0.0], points[starts] + shares[:, None] * (points[ends] - points[starts])])


def as_text(points: Array, triangles: Indices | None = None) -> str:
    """Packs corners (n, 3) in an object's frame. A polytope with no triangles serves only to measure distances."""
    indices = [] if triangles is None else triangles.ravel().tolist()
    return packed(np.rint(points / GRID).astype(int).ravel().tolist(), indices)
