"""The place skill: carry, lower, release and retreat, with a new grasp on the way if need be."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from mcp_robot.contracts.arguments import Number, Quaternion, Text, Yaw
from mcp_robot.contracts.planning import Relation, Subgoal
from mcp_robot.contracts.violations import Refusal
from mcp_robot.model.geometry.transforms import to_matrix
from mcp_robot.model.objects.containers import max_tilt_of
from mcp_robot.model.objects.resting import levelled
from mcp_robot.planning.grammar import PUT, RELATION
from mcp_robot.planning.skills.attitudes import in_the_arms_plane, on_other_faces
from mcp_robot.planning.skills.base import Hopeless, Option, PlanningContext
from mcp_robot.planning.skills.pick import Pick
from mcp_robot.planning.skills.placing import Placing
from mcp_robot.planning.skills.skill import BuiltInSkill, MovingArguments, numbers

# Once an object has been put down between two grasps, this many new ones are tried.
_SECOND_GRASPS = 10
# Looking for a spot with each of them takes as long as trying the arm at this many poses.
_EFFORT_OF_A_SECOND_GRASP = 15
_UPRIGHT = r"(?: (?P<upright>upright))?"


def with_a_new_grasp(
    context: PlanningContext, step: Subgoal, finish: Callable[[PlanningContext], Iterator[Option]]
) -> Iterator[Option]:
    """Yields options that put the held object down, perhaps on another face, grip it anew, and then `finish`."""
    item = context.snapshot.held_object
    assert item is not None
    attitudes = in_the_arms_plane(context.bodies.kinematics, context.snapshot, item)
    attitudes |= {} if max_tilt_of(context.snapshot) else on_other_faces(item)
    attitudes["same"] = to_matrix(levelled(item).pose)[:3, :3]
    for label, rotation in attitudes.items():
        with suppress(Refusal):
            placing = Placing(context, Subgoal(skill="place", object=item.name), {label: rotation})
            for down in itertools.islice(placing.options(), 2):
                picking = replace(context, snapshot=down.after, following=step)
                for up in itertools.islice(
                    Pick().options(picking, Subgoal(skill="pick", object=item.name)), _SECOND_GRASPS
                ):
                    if context.effort.left <= 0:
                        return
                    context.effort.left -= _EFFORT_OF_A_SECOND_GRASP
                    with suppress(Refusal):
                        for last in finish(replace(context, snapshot=up.after)):
                            chunks = *down.chunks, *up.chunks, *last.chunks
                            yield Option(chunks, last.after, f"{down.label}{up.label}{last.label}")


def with_any_grasp(
    context: PlanningContext, step: Subgoal, finish: Callable[[PlanningContext], Iterator[Option]]
) -> Iterator[Option]:
    """Yields the options of `finish`. If the grasp allows none, and the context lets it, the object is gripped anew."""
    try:
        yield from finish(context)
    except Refusal as refused:
        if isinstance(refused, Hopeless) or not (context.may_regrasp and context.snapshot.robot.held == step.object):
            raise
        options = with_a_new_grasp(context, step, finish)
        if (first := next(options, None)) is None:
            raise
        yield first
        yield from options


class Place(BuiltInSkill):
    name, needs = "place", "gripper"
    phrases = ("put OBJECT|it [upright] in|on|next to the TARGET", "put it down", "stand the OBJECT up")
    expressions = (
        r"stand (?P<object>.+?) (?P<upright>up|upright)",
        rf"(?P<upright>stand) (?P<object>.+?)(?: up| upright)? {RELATION} (?P<target>.+)",
    )
    loose_expressions = (
        rf"(?:{PUT}|stack) (?:down )?(?P<object>.+?){_UPRIGHT} (?:down |back )?{RELATION} (?P<target>.+)",
        rf"{PUT} {RELATION} (?P<target>.+)",
        rf"(?:put|set) (?P<object>.+) down{_UPRIGHT}",
        r"(?:put|set) down (?P<object>.+)",
    )

    class Arguments(MovingArguments):
        """Picks the object first if it is not held. With no target or position, puts it straight down."""

        object: Text | None = Field(default=None, description="Default: what is held.")
        relation: Relation | None = None
        target: Text | None = None
        position: Annotated[list[Number], Field(min_length=2, max_length=3)] | None = Field(
            default=None, description="[x, y] on whatever is there, or [x, y, z] of its centre."
        )
        yaw: Yaw | None = None
        orientation: Quaternion | None = None
        upright: bool = False

    def label(self, step: Subgoal) -> str:
        where = f"{(step.relation or '').replace('_', ' ')} the {step.target}" if step.target else "down"
        where = f"at {numbers(step.position)}" if step.position else where
        return f"put {f'the {step.object}' if step.object else 'it'} {'upright ' * step.upright}{where}"

    def options(self, context: PlanningContext, subgoal: Subgoal) -> Iterator[Option]:
        return with_any_grasp(context, subgoal, lambda holding: Placing(holding, subgoal).options())
