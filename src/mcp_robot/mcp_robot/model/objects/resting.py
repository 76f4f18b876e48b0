"""The attitudes in which an object can rest on a level surface, and how firmly it stands in them."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mcp_robot.contracts.limits import MAX_OBJECTS
from mcp_robot.contracts.world import SceneObject
from mcp_robot.model.geometry.deterministic_math import atan2, dot, norm
from mcp_robot.model.geometry.shapes import outline, piece
from mcp_robot.model.geometry.support_polygon import depth_inside, level_face
from mcp_robot.model.geometry.transforms import UP, Array, to_matrix, to_pose, transform, turn_between

# A mesh rolls on a face from which it would tip at less than this many radians, if the next face is nearly as flat.
_ROLLS_WITHIN, _NEARLY_AS_FLAT = 0.15, 0.94
# It rests on such a face only if its centre is then no more than this times as high as it can be brought.
_NEARLY_LOWEST = 1.1
# Faces whose normals have a greater cosine than this count as one.
_SAME_FACE = 0.9998


class Footing(NamedTuple):
    """An object rests with `down`, a unit vector in its own frame, pointing down.

    Its centre is then `height` metres up, and `width` metres inside the nearest edge over which it could topple.
    """

    down: Array
    height: float
    width: float
    is_round: bool = False


@lru_cache(maxsize=MAX_OBJECTS)
def _footings_of(hull: str) -> list[Footing]:
    solid, found = piece(hull), list[Footing]()
    assert solid.polytope is not None
    normals, distances, areas = solid.polytope.planes
    heights = distances + dot(normals, solid.polytope.middle)
    for face in np.argsort(-areas, kind="stable").tolist():
        if all(dot(normals[face], other.down) < _SAME_FACE for other in found):
            frame = dot(transform((0.0, 0.0, 0.0), turn_between(normals[face], -UP)), solid.placement)
            width = depth_inside(level_face(solid, frame, -1.0), (0.0, 0.0))
            alike, height = dot(normals, normals[face]), float(heights[face])
            is_round = atan2(width, height) < _ROLLS_WITHIN and ((alike > _NEARLY_AS_FLAT) & (alike < _SAME_FACE)).any()
            found.append(Footing(normals[face], height, max(width, 0.0), bool(is_round)))
    low = _NEARLY_LOWEST * heights.min()
    return [each for each in found if (each.height <= low if each.is_round else each.width > 0.0)]


def footings(item: SceneObject) -> list[Footing]:
    """Returns the ways in which it can rest. Of those on a round side, only the nearest to its attitude is listed."""
    if item.mesh:
        return _footings_of(item.mesh.hull)
    half, down = outline(item).half_extents, -to_matrix(item.pose)[2, :3]
    if item.shape == "sphere":
        return [Footing(down, item.size[0], 0.0, True)]
    axes = range(3) if item.shape == "box" else (2,)
    found = [Footing(side * np.eye(3)[k], half[k], np.delete(half, k).min()) for k in axes for side in (-1.0, 1.0)]
    if item.shape == "cylinder":
        across = np.append(down[:2] / norm(down[:2]), 0.0) if norm(down[:2]) > 1e-9 else np.eye(3)[0]
        found.append(Footing(across, item.size[1], half[2], True))
    return found


def footing_of(item: SceneObject) -> Footing:
    """Returns the way of resting that is nearest to its attitude."""
    down = -to_matrix(item.pose)[2, :3]
    return max(footings(item), key=lambda footing: float(dot(footing.down, down)))


def levelled(item: SceneObject) -> SceneObject:
    """Returns the object after the least rotation about its centre that lets it rest on a face or its side."""
    rotation = to_matrix(item.pose)[:3, :3]
    if norm(np.cross(downside := dot(rotation, footing_of(item).down), UP)) < 1e-9:
        return item
    return item.but(pose=to_pose(transform(item.pose.position, dot(turn_between(downside, -UP), rotation))))


def can_roll(item: SceneObject) -> bool:
    """True of a sphere, of a cylinder that lies on its side, and of a mesh that lies on a round one."""
    return footing_of(item).is_round
