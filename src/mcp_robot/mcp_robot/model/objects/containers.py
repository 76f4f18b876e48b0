"""The inside of a container, and what lies in it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mcp_robot.contracts.world import SceneObject, Snapshot
from mcp_robot.model.geometry.deterministic_math import atan2, dot, norm
from mcp_robot.model.geometry.shapes import Solid, bottom, extent, outline, own_up, piece, radius_of, top
from mcp_robot.model.geometry.support_polygon import level_face
from mcp_robot.model.geometry.transforms import UP, Array, inverse, to_matrix, to_pose, transform, vector

# What rests on a container's rim sinks in a little. To count as inside, it must be this many metres below the rim.
_BELOW_THE_RIM = 0.002
# A container that names no `max_tilt` may be tilted by this many radians.
DEFAULT_MAX_TILT = 0.2
# One that is tilted by more than this has nothing left to spill, and a `max_tilt` of the second is no bound.
_ON_ITS_SIDE, _ANY_TILT = 1.4, 3.14


@dataclass(frozen=True)
class Cavity:
    """The space in a container up to its rim. `frame` (4, 4) is its pose, and it opens along `up` in that frame."""

    solid: Solid
    frame: Array
    up: Array

    @classmethod
    def of(cls, container: SceneObject) -> "Cavity":
        if container.mesh and container.mesh.cavity:
            solid = piece(container.mesh.cavity)
        else:
            wall, size = container.wall or 0.0, np.array(container.size)
            inner = size - wall * np.array((2.0, 2.0, 1.0) if container.shape == "box" else (1.0, 1.0))
            solid = Solid(container.shape, tuple(inner.tolist()), transform(UP * wall / 2))
        return cls(solid, dot(to_matrix(container.pose), solid.placement), own_up(container))

    @property
    def depth(self) -> float:
        return self.solid.extent(self.up) + self.solid.extent(-self.up)

    @property
    def mouth(self) -> Array:
        """The middle of its opening, in the base frame."""
        return dot(self.frame[:3], np.append(self.up * self.solid.extent(self.up), 1.0))

    @property
    def rim(self) -> Array:
        """Points (n, 3) around its opening, in the base frame."""
        solid, height = self.solid, self.solid.extent(self.up)
        if solid.polytope:
            points = solid.polytope.corners[dot(solid.polytope.corners, self.up) > height - _BELOW_THE_RIM]
        else:
            flat = level_face(solid, np.eye(4))
            points = np.column_stack([flat, np.full(len(flat), height)])
        return np.asarray(dot(points, self.frame[:3, :3].T) + self.frame[:3, 3])

    def locate(self, point: Array | tuple[float, ...]) -> tuple[float, float]:
        """Returns how far a point in the base frame is within the opening's edge, and how far it is below the rim."""
        local, solid = dot(inverse(self.frame)[:3], np.append(point, 1.0)), self.solid
        below = solid.extent(self.up) - float(dot(local, self.up))
        if solid.polytope:
            normals, distances, _ = solid.polytope.planes
            sides = np.abs(dot(normals, self.up)) < 0.99
            return float((distances - dot(normals, local + self.up * below))[sides].min()), below
        if solid.shape == "cylinder":
            return solid.size[1] - norm(local[:2]), below
        return float((solid.half_extents - np.abs(local))[:2].min()), below

    def holds(self, point: Array | tuple[float, ...]) -> bool:
        within, below = self.locate(point)
        return within > 0.0 and 0.0 < below < self.depth


def is_inside(item: SceneObject, container: SceneObject) -> bool:
    """Returns whether an object's centre is between the walls and above the floor, with its underside below the rim."""
    cavity = Cavity.of(container)
    within, below = cavity.locate(item.pose.position)
    rim = top(container) - min(_BELOW_THE_RIM, float(outline(container).half_extents[2]) / 2)
    return within > 0.0 and below < cavity.depth + (container.wall or 0.0) and bottom(item) < rim


def is_over(item: SceneObject, container: SceneObject) -> bool:
    """Returns whether an object is in a container or heaped over it, by up to the container's width."""
    cavity = Cavity.of(container)
    within, below = cavity.locate(item.pose.position)
    is_level = -2 * float(cavity.solid.half_extents[:2].min()) < below < cavity.depth
    return item.name != container.name and within > 0.0 and is_level


def contents_of(container: SceneObject | None, objects: Iterable[SceneObject]) -> list[SceneObject]:
    """Returns the loose objects whose centres are in a container, below its rim. They travel with it."""
    if container is None or not container.is_container:
        return []
    cavity = Cavity.of(container)
    return [
        item for item in objects if item.movable and item.name != container.name and cavity.holds(item.pose.position)
    ]


def carried_names(snapshot: Snapshot) -> set[str]:
    """Returns the names of what the hand holds, and of what lies in that."""
    held = snapshot.held_object
    return {item.name for item in (held, *contents_of(held, snapshot.objects)) if item}


def laden(item: SceneObject, objects: Iterable[SceneObject]) -> SceneObject:
    """Returns the object with the mass of its contents added to its own."""
    contents = contents_of(item, objects)
    return item.but(mass=item.mass + sum(other.mass for other in contents)) if contents else item


def sticking_out(container: SceneObject, contents: Iterable[SceneObject]) -> SceneObject | None:
    """Returns a box over the container that holds whatever its contents may raise above the rim, or None."""
    cavity, frame = Cavity.of(container), to_matrix(container.pose)
    up, height = dot(frame[:3, :3], cavity.up), 0.0
    for item in contents:
        if extent(item, up) > (below := cavity.locate(item.pose.position)[1]):
            height = max(height, radius_of(item) - below)
    if height < _BELOW_THE_RIM:
        return None
    size = np.where(cavity.up, height, 2 * (cavity.solid.half_extents + height))
    pose = to_pose(transform(cavity.mouth + up * height / 2, frame[:3, :3]))
    return SceneObject(name=container.name, shape="box", size=vector(size), pose=pose)


def max_tilt_of(snapshot: Snapshot) -> float | None:
    """Returns how many radians the held object may be tilted, or None if it may be turned any way."""
    if (held := snapshot.held_object) is None:
        return None
    if held.max_tilt is not None:
        return held.max_tilt if held.max_tilt < _ANY_TILT else None
    is_empty = tilt_of(held) > _ON_ITS_SIDE and not contents_of(held, snapshot.objects)
    return DEFAULT_MAX_TILT if held.is_container and not is_empty else None


def tilt_of(item: SceneObject) -> float:
    """Returns the angle in radians between its own upward direction and the vertical."""
    up = dot(to_matrix(item.pose)[:3, :3], own_up(item))
    return atan2(norm(up[:2]), float(up[2]))
