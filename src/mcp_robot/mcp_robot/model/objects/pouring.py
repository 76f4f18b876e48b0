"""Where the contents of a tipped container leave it, and where they come down."""

import math
from collections.abc import Sequence

import numpy as np

from mcp_robot.contracts.world import SceneObject
from mcp_robot.model.geometry.deterministic_math import atan2, dot, norm
from mcp_robot.model.geometry.shapes import own_up, radius_of
from mcp_robot.model.geometry.transforms import UP, Array, inverse, to_matrix, to_pose
from mcp_robot.model.objects.containers import Cavity, contents_of, tilt_of
from mcp_robot.model.objects.supports import Supports, moved

# The lip is the part of the rim that lies in this lowest share of its heights.
_LIP = 0.1
# What rolls starts to at this many radians beyond level, against its rolling friction.
_ROLLING = 0.25


def lip_of(container: SceneObject) -> Array:
    """Returns the points (n, 3) of its rim over which the contents would leave."""
    rim = Cavity.of(container).rim
    return np.asarray(rim[rim[:, 2] <= rim[:, 2].min() + _LIP * np.ptp(rim[:, 2])])


def heading_of(container: SceneObject) -> Array:
    """Returns the level unit vector towards which it is tipped."""
    level = dot(to_matrix(container.pose)[:3, :3], own_up(container)) * (1.0, 1.0, 0.0)
    return np.asarray(level / max(norm(level), 1e-9))


def tilt_that_empties(container: SceneObject, item: SceneObject) -> float:
    """Returns the tilt in radians at which an object surely rolls or slides out of a container with straight walls."""
    return math.pi / 2 + (_ROLLING if item.shape == "sphere" else atan2(max(item.friction, container.friction), 1.0))


def carried_along(before: SceneObject, now: SceneObject, objects: Sequence[SceneObject]) -> list[SceneObject]:
    """Returns the contents of a container after it has moved. If it is tipped far enough, they have fallen out."""
    move = dot(to_matrix(now.pose), inverse(to_matrix(before.pose)))
    contents = [item.but(pose=to_pose(dot(move, to_matrix(item.pose)))) for item in contents_of(before, objects)]
    if not (out := [item for item in contents if tilt_of(now) >= tilt_that_empties(now, item)]):
        return contents
    names, heading = {item.name for item in (now, *contents)}, heading_of(now)
    ground = Supports(item for item in objects if item.name not in names and not item.keep_out)
    for index, item in enumerate(out):
        # They are taken to land in a row, as nothing can tell how they bounce.
        aside = np.cross(UP, heading) * 2 * radius_of(item) * (index - (len(out) - 1) / 2)
        falling = moved(item, lip_of(now).mean(axis=0) + heading * radius_of(item) + aside - item.pose.position)
        contents[contents.index(item)] = landing.item if (landing := ground.landing(falling)) else falling
    return contents
