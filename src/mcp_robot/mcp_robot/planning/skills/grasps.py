"""Turns an object's holds into poses of the hand, and ranks those by how well they hold and how easy they are."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mcp_robot.contracts.world import SceneObject
from mcp_robot.model.geometry.deterministic_math import atan2, dot, norm
from mcp_robot.model.geometry.shapes import extent
from mcp_robot.model.geometry.transforms import UP, Array, angle_between, rotation_about
from mcp_robot.model.parts.profile import Gripper
from mcp_robot.planning.encoder import can_hold
from mcp_robot.planning.skills.antipodal import Hold, depth_of
from mcp_robot.planning.skills.base import tool_frame

_TILTS = tuple(math.radians(degrees) for degrees in (0, 30, -30, 45, -45, 60, -60, 75, -75, 90, -90))
# Fingers that close along a line with a greater sine would have to get under the object. The second is for a wall.
_STEEPEST_CLOSING, _STEEPEST_ON_A_WALL = 0.5, 0.72
# A given approach serves the holds whose lines are within this sine of square to it.
_SQUARE_WITHIN = 0.27
# Against a radian by which the hand turns, these count: a radian of tilt, a metre of the weight's lever, a metre of
# any other offset, a side that meets its pad at a slant, a pinch of a wall, and a grip that would be too weak.
_BY_TILT, _BY_LEVER, _BY_OFFSET, _BY_WOBBLE, _BY_WALL, _BY_WEAKNESS = 2.5, 120.0, 25.0, 6.0, 1.0, 100.0
# Holds that are narrower than this (m) are pinches of a wall.
_WALL = 0.01
_MOST_HOLDS = 24
# Fingers are best this far (m) above the rim of a container. A hand pours best at this tilt (rad).
_ABOVE_THE_RIM, _TILT_TO_POUR = 0.02, 1.2


@dataclass(frozen=True)
class Grasp:
    """`tool` (4, 4) is at the middle of the pads, points along its z, and closes along its y on `width` (m)."""

    tool: Array
    width: float
    swivels: bool = False


@dataclass(frozen=True)
class Purpose:
    """What a grasp is for. One of `downs`, which are in the base frame, is to point down afterwards.

    The object then goes `sunk` metres into a container, or it `pours`.
    """

    downs: tuple[Array, ...] = (-UP,)
    sunk: float = 0.0
    pours: bool = False
    approach: Array | None = None
    force: float | None = None

    def cost_of(self, item: SceneObject, middle: Array, approach: Array) -> float:
        def tilt_from(down: Array) -> float:
            return atan2(norm(np.cross(approach, down)), float(dot(approach, down)))

        def is_sunk(down: Array) -> bool:
            height = extent(item, down) - float(dot(middle - item.pose.position, down))
            return bool(self.sunk) and height < self.sunk + _ABOVE_THE_RIM

        if self.pours:
            return _BY_TILT * abs(tilt_from(-UP) - _TILT_TO_POUR)
        return min(
            _BY_TILT * max(tilt_from(-UP), tilt_from(down)) + _BY_WEAKNESS * is_sunk(down) for down in self.downs
        )


def steepest_closing(width: float) -> float:
    """Returns the sine of the steepest line along which fingers may close on that width (m)."""
    return _STEEPEST_ON_A_WALL if width < _WALL else _STEEPEST_CLOSING


def _approaches(hold: Hold, purpose: Purpose) -> Iterator[Array]:
    if purpose.approach is None:
        down = hold.line * hold.line[2] - UP
        yield from (dot(rotation_about(hold.line, tilt), down) / norm(down) for tilt in _TILTS)
    elif abs(skew := float(dot(purpose.approach, hold.line))) <= _SQUARE_WITHIN:
        yield (purpose.approach - hold.line * skew) / math.sqrt(1.0 - skew * skew)


def _weakness(gripper: Gripper, item: SceneObject, middle: Array, line: Array, purpose: Purpose) -> float:
    offset = item.pose.position - middle
    offset -= line * dot(offset, line)
    levers = (norm(np.cross(offset, down)) for down in (UP, *purpose.downs))
    lever = norm(offset) if purpose.pours else max(levers)
    is_weak = not can_hold(
        gripper, item, (lever, 0.0, math.sqrt(max(norm(offset) * norm(offset) - lever * lever, 0.0))), purpose.force
    )
    return _BY_LEVER * lever + _BY_OFFSET * norm(offset) + _BY_WEAKNESS * is_weak


def grasps(gripper: Gripper, item: SceneObject, holds: Sequence[Hold], tool: Array, purpose: Purpose) -> list[Grasp]:
    """Returns candidate grasps, the best first. `tool` is the hand's present pose, in the form of a grasp's."""

    def cost_of(hold: Hold) -> float:
        slant = _BY_WOBBLE * hold.wobble + _BY_WALL * (hold.width < _WALL)
        return slant + _weakness(gripper, item, hold.middle, hold.line, purpose)

    ranked = []
    for hold in sorted(holds, key=cost_of)[: None if item.mesh is None else _MOST_HOLDS]:
        slant = _BY_WOBBLE * hold.wobble + _BY_WALL * (hold.width < _WALL)
        for approach in _approaches(hold, purpose):
            middle = hold.middle - approach * max(depth_of(item, hold.middle, -approach) - gripper.grasp_depth, 0.0)
            cost = (
                slant + _weakness(gripper, item, middle, hold.line, purpose) + purpose.cost_of(item, middle, approach)
            )
            for across in (hold.line, -hold.line):
                frame = tool_frame(middle, approach, across)
                ranked.append((round(cost + angle_between(frame, tool), 6), Grasp(frame, hold.width, hold.swivels)))
    distinct = {
        (np.round(grasp.tool, 3) + 0.0).tobytes(): grasp for _, grasp in sorted(ranked, key=lambda entry: entry[0])
    }
    return list(distinct.values())
