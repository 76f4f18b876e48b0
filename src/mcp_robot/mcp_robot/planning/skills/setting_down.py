"""The hand's way to the pose in which it lets go of an object, and its retreat from there."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.geometry.deterministic_math import dot
from mcp_robot.model.geometry.shapes import top
from mcp_robot.model.geometry.transforms import Array, shifted
from mcp_robot.model.prediction import with_arm_at
from mcp_robot.planning.skills.base import PlanningContext
from mcp_robot.planning.skills.room import Room
from mcp_robot.planning.skills.spots import Spot
from mcp_robot.planning.skills.ways import SHARES, ways_up

# A fixed finger that would rub on the object as it retreats also moves this far (m) aside.
_OFF_A_FIXED_FINGER = 0.002
_WAYS_IN = 3


class WayInAndOut(NamedTuple):
    """The tool's poses (4, 4) before the release and the posture at the first, then those at the retreat's end."""

    inwards: list[Array]
    posture: Array
    away: Array
    end: Array


def _retreat(context: PlanningContext, emptied: Snapshot, tool: Array, posture: Array) -> tuple[Array, Array] | None:
    group, opening = context.bodies.group, emptied.robot.gripper_width
    room = Room(replace(context, snapshot=with_arm_at(emptied, tool, posture))).leaving(tool, posture, opening)
    sides = [np.zeros(3)]
    if group.gripper and group.hand.fixed_finger:
        sides.append(dot(tool[:3, :3], group.gripper.opens_along) * _OFF_A_FIXED_FINGER)
    for side, share in itertools.product(sides, SHARES[:-1]):
        away = shifted(tool, -tool[:3, 2] * share * context.stand_off - side)
        if room.fits_along(tool, away, opening, True) and (end := room.followed(posture, [away], opening)) is not None:
            return away, end
    return None


def way_in_and_out(
    context: PlanningContext, room: Room, spot: Spot, tool: Array, emptied: Snapshot
) -> WayInAndOut | None:
    """`tool` is the pose of the release. `emptied` has the object at rest, and the fingers as they then open."""
    width, opening, stand_off = context.snapshot.robot.gripper_width, emptied.robot.gripper_width, context.stand_off
    rim = top(spot.support) - spot.point[2] if spot.support.is_container else 0.0
    if spot.is_beneath:
        ways: Iterator[list[Array]] = iter([[context.tool_pose]])
    else:
        ways = itertools.islice(ways_up(room, tool, width, max(stand_off, rim + stand_off / 2), stand_off), _WAYS_IN)
    for inwards in (poses[::-1] for poses in ways):
        for posture in room.postures(inwards[0], width):
            down = room.followed(posture, [*inwards[1:], tool], width)
            if down is not None and room.is_clear(down, opening) and (out := _retreat(context, emptied, tool, down)):
                return WayInAndOut(inwards, posture, *out)
    return None
