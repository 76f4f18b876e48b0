"""Where a vehicle may be: inside its fence, and clear of objects and keep-out zones.

The robot is a stack of upright discs about its base, so its heading does not matter. Each object is an upright prism.
Grown by a disc, that is still convex, so the plane at its nearest point has all of it on the far side.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from mcp_robot.contracts.violations import Code, Violation
from mcp_robot.contracts.world import SceneObject, Snapshot
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.geometry.deterministic_math import dot, norm, norms
from mcp_robot.model.geometry.shapes import Solid, solids, top
from mcp_robot.model.geometry.transforms import UP, Array, Mask, to_matrix
from mcp_robot.model.objects.containers import carried_names
from mcp_robot.model.objects.payload import in_tool
from mcp_robot.model.vehicles.map_frame import in_map

# An object no higher than this many metres counts as ground, and is driven over or landed on.
_PART_OF_THE_GROUND = 0.005
# A drone that stands on an object overlaps it by less than this many metres.
_OVERLAP = 0.02
# A route is checked in steps that may use up this many metres of the margin, and a goal keeps as much spare.
RESOLUTION = 0.01
_ROUNDING = 1e-6
_X, _Y, _COSINE, _SINE, _HALF_X, _HALF_Y, _RADIUS, _BOTTOM, _TOP = range(9)


@dataclass(frozen=True)
class Barrier:
    name: str
    code: Code


def _discs(bodies: CollisionModel, snapshot: Snapshot) -> list[tuple[float, float, float]]:
    """Returns the radius, bottom and top of an upright disc around each body, but for discs that another contains."""
    frames, held = bodies.kinematics.joint_frames(bodies.group.coordinates_of(snapshot.robot)), snapshot.held_object
    discs = set()
    for body in (*bodies.links, *(bodies.of_object(held, in_tool(snapshot, held)) if held else ())):
        points = body.corners(frames)
        discs.add((float(norms(points[:, :2]).max()), float(points[:, 2].min()), float(points[:, 2].max())))
    return sorted(a for a in discs if not any(b != a and b[0] >= a[0] and b[1] <= a[1] <= a[2] <= b[2] for b in discs))


def radius_of_the_robot(bodies: CollisionModel, snapshot: Snapshot) -> float:
    return max(radius for radius, _, _ in _discs(bodies, snapshot))


def is_in_prism(row: Array, points: Array) -> Mask:
    """Returns, for each of the points (N, 3), whether it is inside what `prism` gave."""
    x, y, cosine, sine, half_x, half_y, radius, bottom, upper = row
    own = dot(points[:, :2] - (x, y), np.array([[cosine, -sine], [sine, cosine]]))
    is_over = norms(np.maximum(np.abs(own) - (half_x, half_y), 0.0)) <= radius
    return np.asarray(is_over & (bottom <= points[:, 2]) & (points[:, 2] <= upper))


def prism(item: SceneObject, solid: Solid) -> Array:
    """Returns the upright prism around a solid: its footprint as a rounded rectangle, then its bottom and top."""
    frame = dot(to_matrix(item.pose), solid.placement)
    axes, (x, y, z) = frame[:3, :3], frame[:3, 3]
    along = max(axes[:2, 0], axes[:2, 1], key=lambda axis: round(norm(axis), 3))
    cosine, sine = along / norm(along)
    directions = np.array([[cosine, sine, 0.0], [-sine, cosine, 0.0], UP])
    half_x, half_y, half_z = (max(map(solid.extent, (own, -own))) for own in dot(directions, axes))
    tilt = norm(axes[:2, 2])
    if solid.shape == "sphere" or (solid.shape == "cylinder" and tilt < 0.1):
        radius = solid.size[-1] + (tilt * solid.size[0] / 2 if solid.shape == "cylinder" else 0.0)
        return np.array([x, y, cosine, sine, 0.0, 0.0, radius, z - half_z, z + half_z])
    return np.array([x, y, cosine, sine, half_x, half_y, 0.0, z - half_z, z + half_z])


class ObstacleMap:
    """The obstacles of one snapshot, inflated by the robot with its arm as it is then.

    Positions are those of the base frame, in the map.
    """

    def __init__(self, bodies: CollisionModel, snapshot: Snapshot) -> None:
        self.snapshot, self._robot = snapshot, bodies.robot
        self.vehicle = vehicle = bodies.robot.require_vehicle()
        assert snapshot.robot.vehicle is not None and bodies.robot.ground_height is not None
        discs, ground = _discs(bodies.as_in(snapshot.robot), snapshot), bodies.robot.ground_height
        radius, lowest, highest = (pick(disc[i] for disc in discs) for i, pick in enumerate((max, min, max)))
        self.landed_height = ground - lowest

        bounds = [("the fence", axis, -1.0, vehicle.fence.lower[axis] + radius) for axis in (0, 1)]
        bounds += [("the fence", axis, 1.0, vehicle.fence.upper[axis] - radius) for axis in (0, 1)]
        heights = (snapshot.robot.vehicle.pose.position[2],) * 2
        if vehicle.heights:
            heights = self.landed_height, vehicle.heights[1] - highest
            bounds += [("the ground", 2, -1.0, heights[0]), ("the ceiling", 2, 1.0, heights[1])]
        self.barriers = [Barrier(name, "workspace") for name, *_ in bounds]
        self._normals = np.array([sign * np.eye(3)[axis] for _, axis, sign, _ in bounds])
        self._offsets = np.array([sign * bound for *_, sign, bound in bounds])

        rows, carried = [], carried_names(snapshot)
        for item in in_map(snapshot):
            if item.name in carried or (top(item) <= ground + _PART_OF_THE_GROUND and not item.keep_out):
                continue
            for row, (reach, bottom, upper) in itertools.product([prism(item, s) for s in solids(item)], discs):
                grown = row + np.array([0.0] * _RADIUS + [reach, -upper, -bottom])
                if grown[_BOTTOM] - vehicle.margin < heights[1] and grown[_TOP] + vehicle.margin > heights[0]:
                    rows.append(grown)
                    self.barriers.append(Barrier(item.name, "workspace" if item.keep_out else "scene_collision"))
        self.prisms = np.array(rows).reshape(-1, _TOP + 1)
        self._is_solid = np.array([barrier.code == "scene_collision" for barrier in self.barriers])
        self._is_ground = np.array([name == "the ground" for name, *_ in bounds] + [False] * len(rows))

    def planes(self, position: Array) -> tuple[Array, Array]:
        """Returns the unit direction (barriers, 3) towards each barrier, and the room to it beyond the margin."""
        x, y, cosine, sine, half_x, half_y, radius, bottom, upper = self.prisms.T
        east, north = position[0] - x, position[1] - y
        along, across = cosine * east + sine * north, cosine * north - sine * east
        out_x, out_y = _outwards(np.abs(along) - half_x, np.abs(across) - half_y, level := np.empty(len(x)))
        out_x, out_y = np.copysign(out_x, along), np.copysign(out_y, across)
        below, above = bottom - position[2], position[2] - upper
        out, up = _outwards(level - radius, np.maximum(below, above), gaps := np.empty(len(x)))
        away = (
            out * (cosine * out_x - sine * out_y),
            out * (sine * out_x + cosine * out_y),
            np.copysign(up, above - below),
        )
        gaps = np.concatenate([self._offsets - dot(self._normals, position[:3]), gaps])
        return np.vstack([self._normals, -np.array(away).T]), gaps - self.vehicle.margin

    def room_below(self, position: Array) -> Array:
        """Returns the least room to each barrier, beyond the margin, on a descent straight down to the ground."""
        x, y, cosine, sine, half_x, half_y, radius, bottom, upper = self.prisms.T
        east, north = position[0] - x, position[1] - y
        along, across = cosine * east + sine * north, cosine * north - sine * east
        _outwards(np.abs(along) - half_x, np.abs(across) - half_y, level := np.empty(len(x)))
        _outwards(
            level - radius, np.maximum(bottom - position[2], self.landed_height - upper), gaps := np.empty(len(x))
        )
        return np.concatenate([np.full(len(self._offsets), np.inf), gaps - self.vehicle.margin])

    def height_over_support(self, position: Array) -> float:
        """Returns the height above the ground, or above an object underneath if that is nearer.

        Below it is negative.
        """
        is_under = self._is_solid & (self.room_below(np.append(position[:2], np.inf)) < -self.vehicle.margin)
        tops = self.prisms[is_under[len(self._offsets) :], _TOP]
        return float(min(position[2] - np.append(tops, self.landed_height), key=abs))

    def overlap(self, room: Array) -> int | None:
        """Returns the index of a solid barrier that the robot's discs cut into, or None.

        Even a turn on the spot could strike such an object.
        """
        cut = np.flatnonzero(self._is_solid & (room < -self.vehicle.margin - _OVERLAP))
        return int(cut[0]) if len(cut) else None

    def breach(self, index: int, position: Array, where: str) -> Violation:
        barrier, (normals, room) = self.barriers[index], self.planes(position)
        name, margin = self._robot.profile.name, self.vehicle.margin + RESOLUTION
        if index < len(self._offsets):
            axis = int(np.abs(normals[index]).argmax())
            value = float(position[axis])
            limit = value + float(normals[index, axis] * (room[index] - RESOLUTION))
            text = f"would be at {'xyz'[axis]} = {value:.3f} m; for its size, {barrier.name} allows {limit:.3f}"
            return Violation(
                code=barrier.code, message=f"{where}, the {name} {text}.", value=value, limit=limit, unit="m"
            )
        gap, what = float(room[index]) + self.vehicle.margin, "" if self._is_solid[index] else "the keep-out zone "
        text = f"reach {-gap:.3f} m into" if gap < 0.0 else f"come within {gap:.3f} m of"
        return Violation(
            code=barrier.code,
            message=f"{where}, the circle around the {name} would {text} {what}{barrier.name}; "
            f"it must stay {margin:.3f} m away.",
            bodies=(self._robot.profile.base_frame, barrier.name),
            value=gap,
            limit=margin,
            unit="m",
        )

    def room_at(self, position: Array, landing: bool = False) -> Array:
        """Returns the room to each barrier for a vehicle that rests at `position`. A landing ignores the ground."""
        return np.where(self._is_ground & landing, np.inf, self.planes(position)[1] - RESOLUTION)

    def breaches_at(self, position: Array, where: str, landing: bool = False) -> list[Violation]:
        """Returns a violation for each obstacle that is too close, using the deepest of its barriers."""
        room = self.room_at(position, landing)
        deepest = {self.barriers[i].name: i for i in np.argsort(-room, kind="stable").tolist() if room[i] < 0.0}
        return [self.breach(index, position, where) for index in deepest.values()]

    def first_breach(
        self, start: Array, end: Array, landing: bool = False, spare: float = 0.0
    ) -> tuple[int, Array] | None:
        """Returns the first barrier that a straight line comes too close to and where, by conservative advancement.

        A vehicle that starts too close may only move away.
        """
        length, gone = norm(end - start), 0.0
        direction = (end - start) / max(length, _ROUNDING)
        least = np.minimum(self.room_at(start, landing) - _ROUNDING, spare)
        while True:
            position = start + direction * gone
            normals, room = self.planes(position)
            slack = np.where(self._is_ground & landing, np.inf, room - RESOLUTION - least)
            if slack.min() < 0.0:
                return int(slack.argmin()), position
            if gone >= length:
                return None
            gone = min(
                gone + float(((slack + RESOLUTION) / np.maximum(dot(normals, direction), _ROUNDING)).min()), length
            )


def _outwards(first: Array, second: Array, distances: Array) -> tuple[Array, Array]:
    """Returns the outward direction from a right-angled corner, given how far points are beyond its two sides.

    The signed distances are written into `distances`.
    """
    a, b = np.maximum(first, 0.0), np.maximum(second, 0.0)
    length = np.sqrt(a * a + b * b)
    inside = length == 0.0
    distances[:] = np.where(inside, np.maximum(first, second), length)
    return np.where(inside, first >= second, a) / (length + inside), np.where(inside, first < second, b) / (
        length + inside
    )
