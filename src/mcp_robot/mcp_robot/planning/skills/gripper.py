"""Skills that open, close, grip and weigh without taking the hand elsewhere."""

from collections.abc import Iterator

import numpy as np
from pydantic import Field

from mcp_robot.contracts.arguments import Force, Number, StrictArguments
from mcp_robot.contracts.base import Floats
from mcp_robot.contracts.planning import ActionChunk, Subgoal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.geometry.deterministic_math import dot
from mcp_robot.model.geometry.transforms import UP, shifted, to_matrix
from mcp_robot.model.group import Group
from mcp_robot.model.objects.containers import contents_of
from mcp_robot.model.parts.suction import VACUUM_OFF, VACUUM_ON
from mcp_robot.model.prediction import after_grip, with_held_weighed, with_tool_at
from mcp_robot.planning.grammar import FORCE, HAND
from mcp_robot.planning.skills.base import Option, PlanningContext
from mcp_robot.planning.skills.skill import BuiltInSkill
from mcp_robot.safety.verifier.command_validation import require_width
from mcp_robot.safety.verifier.handling.hold import WEIGHING_LIFT, must_be_weighed


def load_offset(group: Group, holding: Snapshot) -> Floats:
    """Returns the offset (m) to the held object's centre, along the base's axes.

    It is from the cup, or from the line between the pads.
    """
    assert holding.held_object is not None
    tool = to_matrix(holding.robot.tool_pose)
    load = holding.held_object, *contents_of(holding.held_object, holding.objects)
    centre = dot(np.array([item.mass for item in load]), np.array([item.pose.position for item in load])) / sum(
        i.mass for i in load
    )
    offset = centre - tool[:3, 3]
    if hand := group.end_effector:
        offset = centre - (tool[:3, 3] + dot(tool[:3, :3], hand.stroke.pad_point(holding.robot.gripper_width)))
        across = dot(tool[:3, :3], hand.gripper.opens_along)
        offset = offset - across * dot(offset, across)
    return tuple((np.round(offset, 4) + 0.0).tolist())


def weigh(context: PlanningContext) -> Option:
    """Lifts the held object just off its support, if the verifier will not let it go further unweighed."""
    snapshot, held = context.snapshot, context.snapshot.held_object
    if held is None or not must_be_weighed(context.bodies.group, held):
        return Option((), snapshot)
    lifted = shifted(to_matrix(snapshot.robot.tool_pose), UP * WEIGHING_LIFT)
    return Option((context.straight(f"weigh {held.name}", lifted),), with_held_weighed(with_tool_at(snapshot, lifted)))


def set_width(context: PlanningContext, subgoal: Subgoal) -> Iterator[Option]:
    """Opens the gripper, or closes it to a width or on whatever is between its pads."""
    group, snapshot = context.bodies.group, context.snapshot
    closed, opened = (VACUUM_ON, VACUUM_OFF) if group.suction else (group.hand.min_width, group.hand.max_width)
    width = opened if subgoal.skill == "open" else subgoal.width or closed
    summary = f"switch the vacuum {'off' if width else 'on'}" if group.suction else f"set the gripper to {width:g} m"
    require_width(group, width)
    after = after_grip(context.bodies, snapshot, width, subgoal.force)
    chunk = ActionChunk(kind="grip", summary=summary, width=width, force=subgoal.force)
    if after.robot.held:
        chunk = chunk.but(summary=f"grasp {after.robot.held}", effect="grasp", object=after.robot.held)
        chunk = chunk.but(load_offset=load_offset(group, after))
    elif snapshot.robot.held:
        chunk = chunk.but(summary=f"release {snapshot.robot.held}", effect="release", object=snapshot.robot.held)
    yield Option((chunk,), after)


class _SetWidth(BuiltInSkill):
    needs, moves_the_arm, carries = "gripper", False, False

    def label(self, step: Subgoal) -> str:
        return f"{self.name} the gripper"

    def options(self, context: PlanningContext, subgoal: Subgoal) -> Iterator[Option]:
        return set_width(context, subgoal)


class Open(_SetWidth):
    name, phrases = "open", ("open the gripper",)
    expressions = (rf"open{HAND}|let go", r"release(?: (?P<object>.+))?")


class Close(_SetWidth):
    name, phrases, expressions = "close", ("close the gripper",), (rf"close{HAND}",)


class Grip(_SetWidth):
    name, phrases = "grip", ("grip with 20 N",)
    expressions = (rf"(?:(?:grip|grasp|squeeze)(?: it)?|close{HAND}) {FORCE}",)

    class Arguments(StrictArguments):
        force: Force | None = None
        width: Number | None = Field(default=None, description="Metres. Default: 0.")

    def label(self, step: Subgoal) -> str:
        return f"set the gripper to {step.width or 0.0:.3f} m"
