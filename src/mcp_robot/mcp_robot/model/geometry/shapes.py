"""The solid geometry of scene objects."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mcp_robot.contracts.base import Floats
from mcp_robot.contracts.world import SceneObject, Shape
from mcp_robot.model.geometry.deterministic_math import dot, norm
from mcp_robot.model.geometry.transforms import UP, Array, inverse, shifted, to_matrix, to_pose, transform

# What rests on a container's rim sinks in a little. To count as inside, it must be this many metres below the rim.
_BELOW_THE_RIM = 0.002


@dataclass(frozen=True)
class Solid:
    """One convex part, centred on `placement` in its object's frame."""

    shape: Shape
    size: Floats
    placement: Array

    @property
    def half_extents(self) -> Array:
        if self.shape == "box":
            return np.array([side / 2 for side in self.size])
        radius = self.size[-1]
        return np.array([radius, radius, self.size[0] / 2 if self.shape == "cylinder" else radius])

    def extent(self, direction: Array) -> float:
        """Returns the support function: its reach from its centre along a unit vector in its object's frame."""
        if self.shape == "box":
            return float(dot(np.abs(direction), self.half_extents))
        if self.shape == "cylinder":
            return float(abs(direction[2]) * self.size[0] / 2 + math.hypot(direction[0], direction[1]) * self.size[1])
        return self.size[0]


def outline(item: SceneObject) -> Solid:
    return Solid(item.shape, item.size, np.eye(4))


def solids(item: SceneObject) -> list[Solid]:
    """A container is a floor and four walls; anything else is one part."""
    if item.wall is None:
        return [outline(item)]
    parts = []
    for axis, side in ((2, -1), (0, -1), (0, 1), (1, -1), (1, 1)):
        size, centre = list(item.size), [0.0, 0.0, 0.0]
        size[axis], centre[axis] = item.wall, side * (item.size[axis] - item.wall) / 2
        parts.append(Solid("box", tuple(size), transform(centre)))
    return parts


def extent(item: SceneObject, direction: Array) -> float:
    """How far an object reaches from its centre along a unit vector in the base frame."""
    return outline(item).extent(dot(to_matrix(item.pose)[:3, :3].T, direction))


def top(item: SceneObject) -> float:
    return item.pose.position[2] + extent(item, UP)


def bottom(item: SceneObject) -> float:
    return item.pose.position[2] - extent(item, UP)


def surface_heights(item: SceneObject, point: Array) -> list[float]:
    """Returns the heights of the tops of an object's parts that lie straight below or above a point."""
    frame = to_matrix(item.pose)
    up = frame[2, :3]
    heights = []
    for solid in solids(item):
        centre = (dot(frame, solid.placement))[:3, 3]
        local = dot(frame[:3, :3].T, np.array([point[0] - centre[0], point[1] - centre[1], 0.0]))
        within_outline = solid.shape == "box" or norm(local[: 2 if solid.shape == "cylinder" else 3]) <= solid.size[-1]
        if within_outline and np.all(np.abs(local) <= solid.half_extents):
            heights.append(float(centre[2]) + solid.extent(up))
    return heights


def support_below(objects: Iterable[SceneObject], point: Array) -> tuple[float, SceneObject] | None:
    """Returns the height of the highest surface under a point and the object that it belongs to, or None."""
    surfaces = [(height, item) for item in objects for height in surface_heights(item, point) if height <= point[2]]
    return max(surfaces, key=lambda surface: surface[0], default=None)


def dropped(item: SceneObject, objects: tuple[SceneObject, ...]) -> SceneObject:
    """Returns the object as it lies after falling straight down on to whatever is under it."""
    support = support_below((other for other in objects if other.name != item.name), np.array(item.pose.position))
    if support is None:
        return item
    return item.but(pose=to_pose(shifted(to_matrix(item.pose), UP * (support[0] - bottom(item)))))


def is_inside(item: SceneObject, container: SceneObject) -> bool:
    """Returns whether an object's centre is between the walls and above the floor, with its underside below the rim."""
    local = (dot(inverse(to_matrix(container.pose)), to_matrix(item.pose)))[:3, 3]
    half = outline(container).half_extents
    between_walls = np.all(np.abs(local[:2]) < half[:2] - (container.wall or 0.0))
    rim = top(container) - min(_BELOW_THE_RIM, half[2] / 2)
    return bool(between_walls and local[2] > -half[2] and bottom(item) < rim)


def inertia(item: SceneObject) -> Array:
    """Returns the principal moments of inertia (3,) of a uniform solid with the object's outline and mass."""
    x, y, z = np.square(outline(item).half_extents)
    moments = {
        "box": ((y + z) / 3, (x + z) / 3, (x + y) / 3),
        "cylinder": (x / 4 + z / 3, x / 4 + z / 3, x / 2),
        "sphere": (0.4 * x,) * 3,
    }
    return np.array([item.mass * moment for moment in moments[item.shape]])
