"""A drone's emergency landing route: along one level line to clear ground, if need be, and then straight down.

The way depends only on the terrain and the position. So the verifier, the filter and whichever node has to land the
drone all find the same one, and none needs another's memory.
"""

import math

import numpy as np

from mcp_robot.contracts.violations import Violation
from mcp_robot.model.geometry.deterministic_math import cos, dot, norm, sin
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.vehicles.obstacle_map import RESOLUTION, ObstacleMap

_HEADINGS = np.array([(cos(math.tau * step / 32), sin(math.tau * step / 32), 0.0) for step in range(32)])
# A motion must leave its landing route this many metres of room, so that one remains where the drone really stops.
SPARE = 0.05
# The spot is this far beyond the margin, so that the drone can reach it and need not stop exactly there.
_BEYOND = 0.15
_SAMPLE_STEP = 0.05
_PARALLEL = 1e-9


def obstacle_below(obstacle_map: ObstacleMap, position: Array, leeway: float = 0.0) -> int | None:
    """Returns the index of the barrier nearest to a descent, if that cuts over `leeway` into its margin, or None."""
    room = obstacle_map.room_below(position)
    return int(room.argmin()) if room.min() < -leeway else None


def _crossings(obstacle_map: ObstacleMap, position: Array, grow: float) -> tuple[Array, Array]:
    """Returns the distances (headings, prisms) at which a level ray enters and leaves each inflated footprint.

    Both are infinite where the ray misses it.
    """
    x, y, cosine, sine, half_x, half_y, radius = obstacle_map.prisms[:, :7].T
    enters, leaves = np.full((len(_HEADINGS), len(x)), -np.inf), np.full((len(_HEADINGS), len(x)), np.inf)
    for east, north, half in ((cosine, sine, half_x), (-sine, cosine, half_y)):
        start = east * (position[0] - x) + north * (position[1] - y)
        rate = _HEADINGS[:, :1] * east + _HEADINGS[:, 1:2] * north
        rate = np.where(np.abs(rate) < _PARALLEL, _PARALLEL, rate)
        one, other = ((side * (half + radius + grow) - start) / rate for side in (-1.0, 1.0))
        enters, leaves = np.maximum(enters, np.minimum(one, other)), np.minimum(leaves, np.maximum(one, other))
    misses = (enters > leaves) | (leaves < 0.0)
    return np.where(misses, np.inf, enters), np.where(misses, np.inf, leaves)


def _free_lengths(obstacle_map: ObstacleMap, position: Array, spare: float) -> Array:
    """Returns how far the drone can fly level along each heading before it meets a barrier.

    A barrier lies both beyond its separating plane and within its footprint, so the further of the two counts.
    """
    normals, room = obstacle_map.planes(position)
    closing = dot(_HEADINGS, normals.T)
    lengths = np.where(closing > _PARALLEL, np.maximum(room - spare, 0.0) / np.maximum(closing, _PARALLEL), np.inf)
    margin, (bottoms, tops) = obstacle_map.vehicle.margin, obstacle_map.prisms[:, 7:].T
    is_level_with = (bottoms - margin - spare < position[2]) & (position[2] < tops + margin + spare)
    enters = np.where(is_level_with, _crossings(obstacle_map, position, margin + spare)[0], np.inf)
    first = len(room) - len(tops)
    lengths[:, first:] = np.maximum(lengths[:, first:], enters)
    return np.asarray(lengths.min(axis=1))


def landing_spot(obstacle_map: ObstacleMap, position: Array, spare: float = 0.0) -> Array | None:
    """Returns the nearest point at this height that has clear ground below and a clear line to it, or None."""
    if obstacle_below(obstacle_map, position) is None:
        return position[:3]
    is_below = obstacle_map.prisms[:, 7] < position[2]
    enters, leaves = (
        ends[:, is_below] for ends in _crossings(obstacle_map, position, obstacle_map.vehicle.margin + _BEYOND)
    )
    needed = np.zeros(len(_HEADINGS))
    while (covered := (enters <= needed[:, None]) & (needed[:, None] < leaves)).any():
        needed = np.where(covered, leaves, needed[:, None]).max(axis=1)
    needed = np.where(needed + RESOLUTION <= _free_lengths(obstacle_map, position, spare), needed, np.inf)
    best = int(needed.argmin())
    return position[:3] + _HEADINGS[best] * needed[best] if math.isfinite(needed[best]) else None


def is_stranded(obstacle_map: ObstacleMap, position: Array) -> bool:
    """Returns whether a position has no emergency landing route, so that no motion may take the drone there."""
    return landing_spot(obstacle_map, position, SPARE) is None


def first_stranding(obstacle_map: ObstacleMap, start: Array, end: Array) -> Array | None:
    """Returns the first sampled point of a straight line that has no emergency landing route, or None.

    A drone that has no route at the start may fly on until it has one.
    """
    length, gone, has_had_a_way = norm(end - start), 0.0, False
    while True:
        position = start + (end - start) * (gone / max(length, _PARALLEL))
        if not is_stranded(obstacle_map, position):
            has_had_a_way = True
        elif has_had_a_way:
            return position
        if gone >= length:
            return None
        # Whatever is overhead now may be below it further on.
        room = obstacle_map.room_below(np.append(position[:2], max(start[2], end[2]))).min()
        gone = min(gone + max(float(room), _SAMPLE_STEP), length)


def no_way_down(obstacle_map: ObstacleMap, position: Array, where: str) -> Violation:
    barrier = obstacle_map.barriers[int(obstacle_map.room_below(position).argmin())]
    message = (
        f"{where}, the drone could not land in an emergency: {barrier.name} is below, and no level line leads from "
        "there to clear ground. Stay above whatever is around it, or beside it."
    )
    return Violation(code=barrier.code, message=message, bodies=(barrier.name,))


def seconds_aside(obstacle_map: ObstacleMap, position: Array) -> float:
    """Estimates the seconds to fly to the landing spot, with mode changes, at half the top speed.

    The safety filter may slow the drone that much.
    """
    spot, vehicle = landing_spot(obstacle_map, position), obstacle_map.vehicle
    if spot is None or not (length := norm(spot - position[:3])):
        return 0.0
    return 2 * length / vehicle.speed + vehicle.speed / vehicle.acceleration + 8.0
