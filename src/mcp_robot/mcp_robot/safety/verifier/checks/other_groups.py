"""Checks that the groups which a command does not move may be taken for parts of the scenery."""

from collections.abc import Iterator

from mcp_robot.contracts.violations import Violation
from mcp_robot.contracts.world import RobotState
from mcp_robot.safety.verifier.checks.base import Check, Report
from mcp_robot.safety.verifier.motion import Motion


def _objections(motion: Motion, state: RobotState) -> Iterator[Violation]:
    other, limit = motion.robot.group(state.group), motion.robot.safety.rest_speed
    for name, unit, velocity in zip(other.joint_names, other.units, state.velocities, strict=True):
        if abs(velocity) > limit:
            message = f"{name}, of the group {other.name}, moves at {velocity:.4g} {unit}/s; it must be at rest."
            yield Violation(
                code="not_at_rest", message=message, joint=name, value=velocity, limit=limit, unit=f"{unit}/s"
            )
    # The hold is judged only for the hand of the group that moves.
    is_carried = motion.kinematics.links[other.tool_frame][0] != 0
    if motion.chunk.trajectory and is_carried and (state.held or state.squeezing):
        message = (
            f"The group {motion.group.name} carries the arm of the group {other.name}, which holds "
            f"{state.held or 'something'}. Put that down first."
        )
        yield Violation(code="not_permitted", message=message, bodies=(state.held,) if state.held else ())


class OtherGroups(Check):
    """Each must be at rest, and none that this group carries along, as a torso does an arm, may hold anything."""

    name = "other_groups"
    kinds = ("move", "grip")

    def run(self, motion: Motion) -> Report:
        return Report(tuple(found for state in motion.snapshot.others for found in _objections(motion, state)))
