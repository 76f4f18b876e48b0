"""Revises a plan's grips, which rest on a declared mass and size, once the hand has measured the real ones."""

from mcp_robot.contracts.calls import Encode
from mcp_robot.contracts.execution import Plan
from mcp_robot.contracts.planning import ActionChunk
from mcp_robot.contracts.world import Snapshot
from mcp_robot.planning.pipeline import Pipeline
from mcp_robot.planning.skills.placing import OPEN_BY


def revised_grip(pipeline: Pipeline, plan: Plan, ordinal: int, snapshot: Snapshot) -> ActionChunk | None:
    """Returns the action to replace a plan's chunk with, or None. Refuses if no allowed grip holds what was weighed."""
    grip, *later = (chunk.action for chunk in plan.chunks[ordinal:])
    later, snapshot = [action for action in later if action.group == grip.group], snapshot.seen_by(grip.group)
    if grip.effect == "regrip":
        return _firmer(pipeline, grip, later, snapshot)
    if grip.effect == "release" and later and later[0].placement:
        return _wider(grip, snapshot)
    return None


def _firmer(pipeline: Pipeline, grip: ActionChunk, later: list[ActionChunk], snapshot: Snapshot) -> ActionChunk | None:
    end = next((index for index, action in enumerate(later) if action.kind == "grip"), len(later))
    anew = pipeline.encode(Encode(chunks=(grip.but(force=None), *later[: end + 1]), snapshot=snapshot)).chunks[0]
    return anew if (anew.force or 0.0) > (grip.force or 0.0) else None


def _wider(release: ActionChunk, snapshot: Snapshot) -> ActionChunk | None:
    """Returns a release that opens further, or None if the planned one will do.

    An object that is wider than it was declared would stay between fingers that open only a little.
    """
    width, least = snapshot.robot.gripper_width, min(OPEN_BY)
    return release.but(width=round(width + least, 4)) if (release.width or 0.0) < width + least / 2 else None
