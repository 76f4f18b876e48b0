"""Generates the grasps that two parallel fingers can take on a shape."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mcp_robot.contracts.world import SceneObject
from mcp_robot.model.geometry.deterministic_math import dot, norm
from mcp_robot.model.geometry.shapes import extent
from mcp_robot.model.geometry.transforms import UP, Array, angle_between, rotation_about, to_matrix
from mcp_robot.planning.skills.base import tool_frame

_TILTS = tuple(math.radians(degrees) for degrees in (0, 30, -30, 60, -60, 90, -90))
_AROUND = tuple(math.radians(degrees) for degrees in range(0, 180, 30))
# Fingers that close along a steeper line would have to get under the object.
_STEEPEST_CLOSING = 0.5


@dataclass(frozen=True)
class Grasp:
    tool: Array
    width: float


def closing_lines(item: SceneObject, tool: Array) -> Iterator[Array]:
    """Yields unit vectors across which the object's sides are parallel, so that the pads do not squeeze it out."""
    x, y, z = to_matrix(item.pose)[:3, :3].T
    if item.shape == "box":
        yield from (x, y, z)
        return
    axis = UP if item.shape == "sphere" else z
    if abs(axis[2]) < 0.99:
        yield axis
        first = np.cross(axis, UP)
    else:
        # Starting from the way the fingers lie now spares a needless turn.
        lying = tool[:3, 1] if abs(tool[2, 1]) < 0.9 else tool[:3, 0]
        first = lying - axis * (dot(axis, lying))
    for angle in _AROUND:
        yield dot(rotation_about(axis, angle), first) / norm(first)


def grasps(item: SceneObject, tool: Array, max_width: float, depth: float) -> list[Grasp]:
    """Returns candidate grasps in the base frame, preferring those from above and those that turn the hand least.

    `tool` is the tool's current 4x4 pose, and `depth` (m) is how far an object may reach in between the fingers.
    """
    ranked = []
    for line in closing_lines(item, tool):
        width = 2 * extent(item, line)
        if width > max_width or abs(line[2]) > _STEEPEST_CLOSING:
            continue
        down = line * line[2] - UP
        for tilt in _TILTS:
            approach = dot(rotation_about(line, tilt), down) / norm(down)
            centre = np.array(item.pose.position) - approach * max(extent(item, approach) - depth, 0.0)
            for across in (line, -line):
                frame = tool_frame(centre, approach, across)
                ranked.append((round(2.5 * abs(tilt) + angle_between(frame, tool), 6), Grasp(frame, width)))
    return [grasp for _, grasp in sorted(ranked, key=lambda entry: entry[0])]
