"""The pick skill: approach, grasp and lift."""

from collections.abc import Iterator

from pydantic import Field

from mcp_robot.contracts.arguments import Force, Positive, Quaternion, StrictArguments, Text, Vector
from mcp_robot.contracts.planning import Subgoal
from mcp_robot.contracts.violations import refusal
from mcp_robot.contracts.world import Pose
from mcp_robot.planning.grammar import FORCE
from mcp_robot.planning.skills.base import Hopeless, Option, PlanningContext
from mcp_robot.planning.skills.gripper import set_width
from mcp_robot.planning.skills.pinching import Pinching
from mcp_robot.planning.skills.sealing import Sealing
from mcp_robot.planning.skills.skill import BuiltInSkill, MovingArguments
from mcp_robot.safety.verifier.sliding import burdens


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
        lift: Positive | None = Field(default=None, description="Metres. Default: up to 0.1, as there is room.")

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
        yield from (Sealing if context.bodies.group.suction else Pinching)(context, item, subgoal).options()
