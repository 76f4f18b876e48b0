"""The solid geometry of scene objects."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from mcp_robot.contracts.base import Floats
from mcp_robot.contracts.limits import MAX_OBJECTS
from mcp_robot.contracts.meshes import Mesh
from mcp_robot.contracts.world import SceneObject, Shape
from mcp_robot.model.geometry.deterministic_math import cos, dot, norm, norms, sin
from mcp_robot.model.geometry.polytope import Polytope, polytope_of
from mcp_robot.model.geometry.transforms import (
    UP,
    Array,
    rotation_about,
    to_matrix,
    transform,
    vector,
)

# The wall of a cylinder is made of this many boxes. Their outer corners are 0.9 % of its radius outside it.
_STAVES = 24
# A mesh's piece that begins within this many metres above another covers it.
_COVERED = 0.001


@dataclass(frozen=True, eq=False)
class Solid:
    """One convex part, whose bounding box is centred on `placement` in its object's frame."""

    shape: Shape
    size: Floats
    placement: Array
    polytope: Polytope | None = None

    @property
    def half_extents(self) -> Array:
        if self.shape in ("box", "mesh"):
            return np.array([side / 2 for side in self.size])
        radius = self.size[-1]
        return np.array([radius, radius, self.size[0] / 2 if self.shape == "cylinder" else radius])

    def extent(self, direction: Array) -> float:
        """Returns the support function: its reach from its centre along a unit vector in its own frame."""
        if self.polytope:
            return float(dot(self.polytope.corners, direction).max())
        if self.shape == "box":
            return float(dot(np.abs(direction), self.half_extents))
        if self.shape == "cylinder":
            return float(abs(direction[2]) * self.size[0] / 2 + math.hypot(direction[0], direction[1]) * self.size[1])
        return self.size[0]


@lru_cache(maxsize=4096)
def piece(text: str) -> Solid:
    polytope = polytope_of(text)
    return Solid("mesh", vector(np.ptp(polytope.corners, axis=0)), transform(polytope.middle), polytope)


def outline(item: SceneObject) -> Solid:
    """Returns its convex hull."""
    return piece(item.mesh.hull) if item.mesh else Solid(item.shape, item.size, np.eye(4))


def _tub(size: Floats, wall: float) -> list[Solid]:
    parts = []
    for axis, side in ((2, -1), (0, -1), (0, 1), (1, -1), (1, 1)):
        sides, centre = list(size), [0.0, 0.0, 0.0]
        sides[axis], centre[axis] = wall, side * (size[axis] - wall) / 2
        parts.append(Solid("box", tuple(sides), transform(centre)))
    return parts


def _cup(height: float, radius: float, wall: float) -> list[Solid]:
    half_angle = math.pi / _STAVES
    inner, width = (radius - wall) * cos(half_angle), 2 * radius * sin(half_angle) / cos(half_angle)
    turns = (rotation_about(UP, 2 * half_angle * stave) for stave in range(_STAVES))
    staves = [
        Solid("box", (radius - inner, width, height), transform(t[:, 0] * (radius + inner) / 2, t)) for t in turns
    ]
    return [Solid("cylinder", (wall, radius), transform(UP * (wall - height) / 2)), *staves]


@lru_cache(maxsize=2 * MAX_OBJECTS)
def _solids(shape: Shape, size: Floats, wall: float | None, mesh: Mesh | None) -> list[Solid]:
    if mesh:
        return [piece(text) for text in mesh.pieces]
    if wall is None:
        return [Solid(shape, size, np.eye(4))]
    return _tub(size, wall) if shape == "box" else _cup(size[0], size[1], wall)


def solids(item: SceneObject) -> list[Solid]:
    """Returns its convex parts. With a `wall`, the first is its floor."""
    return _solids(item.shape, item.size, item.wall, item.mesh)


def placed_solids(item: SceneObject) -> list[tuple[Solid, Array]]:
    """Returns each part with its pose (4, 4) in the base frame."""
    frame = to_matrix(item.pose)
    return [(solid, dot(frame, solid.placement)) for solid in solids(item)]


def placed_outline(item: SceneObject) -> tuple[Solid, Array]:
    hull = outline(item)
    return hull, dot(to_matrix(item.pose), hull.placement)


def own_extent(item: SceneObject, direction: Array) -> float:
    """How far an object reaches from its centre along a unit vector in its own frame."""
    hull = outline(item)
    return hull.extent(direction) + (float(dot(hull.polytope.middle, direction)) if hull.polytope else 0.0)


def extent(item: SceneObject, direction: Array) -> float:
    """How far an object reaches from its centre along a unit vector in the base frame."""
    return own_extent(item, dot(to_matrix(item.pose)[:3, :3].T, direction))


def span(item: SceneObject, direction: Array) -> float:
    """Its whole length along a unit vector in the base frame."""
    return extent(item, direction) + extent(item, -direction)


def radius_of(item: SceneObject) -> float:
    """No point of it is further than this from its centre."""
    hull = outline(item)
    return (
        float(norms(hull.polytope.corners + hull.polytope.middle).max()) if hull.polytope else norm(hull.half_extents)
    )


def top(item: SceneObject) -> float:
    return item.pose.position[2] + extent(item, UP)


def bottom(item: SceneObject) -> float:
    return item.pose.position[2] - extent(item, -UP)


def own_up(item: SceneObject) -> Array:
    """The direction in its own frame that points upwards while it is upright."""
    return np.array(item.mesh.up) if item.mesh else UP


def _exposed_tops(item: SceneObject, point: Array) -> list[float]:
    frame = to_matrix(item.pose)
    local = dot(frame[:3, :3].T, np.array([point[0], point[1], 0.0]) - frame[:3, 3])
    polytopes = (solid.polytope for solid in solids(item) if solid.polytope)
    spans = [found for each in polytopes if (found := each.crossing(local - each.middle, frame[2, :3]))]
    return [high for _, high in spans if not any(low - _COVERED <= high < other for low, other in spans)]


def surface_heights(item: SceneObject, point: Array) -> list[float]:
    """Returns the heights of the tops of an object's parts that lie straight below or above a point."""
    if item.mesh:
        return _exposed_tops(item, point)
    heights = []
    for solid, frame in placed_solids(item):
        local = dot(frame[:3, :3].T, np.array([point[0] - frame[0, 3], point[1] - frame[1, 3], 0.0]))
        within_outline = solid.shape == "box" or norm(local[: 2 if solid.shape == "cylinder" else 3]) <= solid.size[-1]
        if within_outline and np.all(np.abs(local) <= solid.half_extents):
            heights.append(float(frame[2, 3]) + solid.extent(frame[2, :3]))
    return heights


def support_below(objects: Iterable[SceneObject], point: Array) -> tuple[float, SceneObject] | None:
    """Returns the height of the highest surface under a point and the object that it belongs to, or None."""
    surfaces = [(height, item) for item in objects for height in surface_heights(item, point) if height <= point[2]]
    return max(surfaces, key=lambda surface: surface[0], default=None)


def inertia(item: SceneObject) -> Array:
    """Returns the inertia tensor (3, 3) about its centre. A primitive counts as a uniform solid, even with a `wall`."""
    if item.mesh:
        return np.asarray(item.mass * np.reshape(item.mesh.inertia, (3, 3)))
    x, y, z = np.square(outline(item).half_extents)
    moments = {
        "box": ((y + z) / 3, (x + z) / 3, (x + y) / 3),
        "cylinder": (x / 4 + z / 3, x / 4 + z / 3, x / 2),
        "sphere": (0.4 * x,) * 3,
    }
    return np.diag(np.array([item.mass * moment for moment in moments[item.shape]]))
