"""The straight moves into and out of a place, made to fit the room that there is."""

from collections.abc import Iterator

import numpy as np

from mcp_robot.contracts.violations import refusal
from mcp_robot.model.geometry.deterministic_math import norm
from mcp_robot.model.geometry.transforms import UP, Array, shifted
from mcp_robot.planning.skills.base import PlanningContext
from mcp_robot.planning.skills.room import Room

# A move that does not fit is tried at these shares of its length.
SHARES = (1.0, 0.6, 0.35, 0.2, 0.1)
# Under something, the hand backs out by one of these multiples of its stand-off, until it could rise.
_BACK = (0.5, 1.0, 1.5, 2.0, 3.0)


def ways_up(room: Room, tool: Array, width: float, height: float, stand_off: float) -> Iterator[list[Array]]:
    """Yields poses along which the hand fits from `tool`, the best first: up by `height` (m), or less and then back."""
    back = -tool[:3, 2] * (1.0, 1.0, 0.0)
    for share in SHARES:
        if not room.fits_along(tool, lifted := shifted(tool, UP * share * height), width, is_tight=True):
            continue
        is_covered = share < 1.0 and not room.fits_along(lifted, shifted(tool, UP * height), width, is_tight=True)
        # Right under what covers it, a hand could only crawl.
        if is_covered and not room.fits(shifted(lifted, UP * share * height / 2), width, is_tight=True):
            continue
        for times in _BACK if is_covered and norm(back) > 0.3 else ():
            if not room.fits_along(lifted, out := shifted(lifted, back / norm(back) * times * stand_off), width, True):
                break
            if room.fits_along(out, shifted(out, UP * height), width):
                yield [lifted, out]
                break
        yield [lifted]


def way_up(context: PlanningContext, height: float, is_exact: bool = False) -> tuple[list[Array], Array]:
    """Returns the tool's poses that lift what is held clear, and the posture at their end. Else it raises a Refusal."""
    state, held, tool = context.snapshot.robot, context.snapshot.held_object, context.tool_pose
    assert held is not None
    posture, width = np.array(state.positions), state.gripper_width
    room = Room(context, held.pose.position[2]).leaving(tool, posture, width)
    for poses in ways_up(room, tool, width, height, context.stand_off):
        if (end := room.followed(posture, poses, width)) is None:
            continue
        if is_exact and (lift := float(poses[0][2, 3] - tool[2, 3])) < height - 1e-6:
            cause = room.refusal_to(f"lift {held.name} by {height:g} m").violations[0]
            raise refusal(cause.code, f"{cause.message} There is room for a lift of {lift:.3f} m.", bodies=cause.bodies)
        return poses, end
    raise room.refusal_to(f"lift {held.name}")
