"""The pick skill: approach, grasp and lift."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from pydantic import Field

from mcp_robot.contracts.arguments import Force, Positive, Quaternion, StrictArguments, Text, Vector
from mcp_robot.contracts.planning import Subgoal
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.contracts.world import Pose
from mcp_robot.planning.grammar import FORCE
from mcp_robot.planning.skills.base import Hopeless, Option, PlanningContext
from mcp_robot.planning.skills.gripper import set_width
from mcp_robot.planning.skills.pinching import Pinching
from mcp_robot.planning.skills.sealing import Sealing
from mcp_robot.planning.skills.skill import BuiltInSkill, MovingArguments
from mcp_robot.planning.skills.taking import with_only_one_claim
from mcp_robot.safety.verifier.handling.sliding import burdens

# So many grasps that keep well clear of other things come first. The search for them may try so many poses.
_WARY_GRASPS, _WARY_EFFORT = 4, 200
# A greater lift, in metres, was surely meant in another unit.
_HIGHEST_LIFT = 2.0


class ToolPose(StrictArguments):
    position: Vector
    orientation: Quaternion


class Pick(BuiltInSkill):
    name, needs, required, carries = "pick", "gripper", ("object",), False
    phrases = ("pick up the OBJECT [with 20 N]",)
    loose_expressions = (
        rf"(?:pick|lift) (?P<object>.+) up(?: {FORCE})?",
        rf"(?:pick up|pickup|pick|lift up|lift|grab|grasp|grip|take) (?P<object>.+?)(?: {FORCE})?",
    )

    class Arguments(MovingArguments):
        object: Text
        force: Force | None = None
        approach: Vector | None = Field(default=None, description="The hand's direction; [0, 0, -1] is from above.")
        grasp: ToolPose | None = Field(default=None, description="Where the tool closes.")
        lift: Positive | None = Field(
            default=None, le=_HIGHEST_LIFT, description="Metres. Default: up to 0.1, as there is room."
        )

    def label(self, step: Subgoal) -> str:
        return f"pick up the {step.object}"

    def subgoal(self, arguments: StrictArguments) -> Subgoal:
        given = dict(arguments)["grasp"]
        pose = given and Pose(position=tuple(given.position), orientation=tuple(given.orientation))
        return super().subgoal(arguments.model_copy(update={"grasp": pose}))

    def options(self, context: PlanningContext, subgoal: Subgoal) -> Iterator[Option]:
        snapshot = context.snapshot
        item = snapshot.find(subgoal.object or "")
        if snapshot.robot.held == item.name:
            yield from set_width(context, Subgoal(skill="grip", force=subgoal.force))
            return
        if snapshot.robot.held:
            raise refusal(
                "not_permitted", f"The gripper holds {snapshot.robot.held}; put that down before picking {item.name}."
            )
        if not item.graspable:
            others = ", ".join(other.name for other in snapshot.objects if other.graspable) or "none"
            raise refusal("not_permitted", f"{item.name} is not graspable. Graspable: {others}.", bodies=(item.name,))
        if riders := list(burdens(snapshot, item)):
            raise Hopeless(riders)
        taking = Sealing if context.bodies.group.suction else Pinching
        if context.is_wary is None and with_only_one_claim(snapshot, item.name).clutter != snapshot.clutter:
            with suppress(Refusal):
                effort = replace(context.effort, left=_WARY_EFFORT)
                wary = taking(replace(context, is_wary=True, effort=effort), item, subgoal).options()
                yield from (replace(way, label=f"wary{way.label}") for way in itertools.islice(wary, _WARY_GRASPS))
        yield from taking(context, item, subgoal).options()
