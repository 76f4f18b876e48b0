"""Tier 2: turns subgoals into poses and grips, by a depth-first search through each skill's options."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from mcp_robot.contracts.calls import Infer
from mcp_robot.contracts.planning import ActionChunk, Subgoal
from mcp_robot.contracts.policy import Actions
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.group_view import seen_by
from mcp_robot.model.standing_command import from_the_command
from mcp_robot.planning.options import another_option_may_help
from mcp_robot.planning.parking import from_the_map
from mcp_robot.planning.skill_registry import asking, find_skill
from mcp_robot.planning.skills import gripper
from mcp_robot.planning.skills.base import Effort, Hopeless, Option, PlanningContext
from mcp_robot.planning.skills.skill import Skill
from mcp_robot.planning.way_out import ways_out

_GENTLE_SHARE = 0.4
_MAX_DEAD_ENDS = 60
# A search may try the arm at this many poses, and at the second more for each step.
_EFFORT, _EFFORT_OF_A_STEP = 1200, 200


def _own_options(skill: Skill, context: PlanningContext, subgoal: Subgoal) -> Iterator[Option]:
    for option in skill.options(context, skill.arguments_of(subgoal)):
        if not isinstance(option, Option):
            raise TypeError(f"`options` must yield what `context.through` returns, not a {type(option).__name__}")
        yield option


def _options(context: PlanningContext, subgoal: Subgoal) -> Iterator[Option]:
    """Yields the skill's options, each preceded by the recovery move and the weighing that it may need."""
    nothing, skill = Option((), context.snapshot), find_skill(context.bodies.group, subgoal.skill)
    for way_out in ways_out(context) if skill.moves_the_arm else (nothing,):
        freed = replace(context, snapshot=way_out.after)
        weighing = gripper.weigh(freed) if skill.carries else Option((), way_out.after)
        options = _own_options(skill, replace(context, snapshot=weighing.after), subgoal)
        while option := asking(skill, partial(next, options, None)):
            chunks = *way_out.chunks, *weighing.chunks, *option.chunks
            yield Option(chunks, option.after, way_out.label + option.label)


def plan_actions(
    bodies: CollisionModel,
    subgoals: Sequence[Subgoal],
    snapshot: Snapshot,
    speed: float,
    avoid: Collection[str] = (),
    infer: Callable[[Infer], Actions] | None = None,
    checkpoint: Callable[[], None] = lambda: None,
) -> tuple[ActionChunk, ...]:
    """Returns the first plan that uses no option in `avoid`. Each chunk names the choices that led to it.

    An object is gripped anew on its way only if no single grasp serves both ends.
    """
    dead_ends, may_regrasp, effort = 0, False, Effort(most := _EFFORT + _EFFORT_OF_A_STEP * len(subgoals), checkpoint)

    def search(index: int, state: Snapshot, choices: str) -> tuple[ActionChunk, ...]:
        nonlocal dead_ends
        if index == len(subgoals):
            return ()
        subgoal, first_refusal = subgoals[index], None
        own, state = seen_by(bodies, state, subgoal.group)
        if all(earlier.group != subgoal.group for earlier in subgoals[:index]):
            state = from_the_command(own, state)
        following = next((from_the_map(step, state) for step in subgoals[index + 1 :]), None)
        subgoal, share = from_the_map(subgoal, state), _GENTLE_SHARE if subgoal.gently else 1.0
        context = PlanningContext(own, state, speed * share, infer, following, may_regrasp, effort)
        for option in _options(context, subgoal):
            label = f"{choices}/{index}:{option.label}" if option.label else choices
            if label in avoid:
                continue
            try:
                chunks = (chunk.but(option=label, step=index, group=own.group.key) for chunk in option.chunks)
                return (*chunks, *search(index + 1, option.after, label))
            except Refusal as refused:
                first_refusal, dead_ends = first_refusal or refused, dead_ends + 1
                if isinstance(refused, Hopeless) and subgoal.skill == "pick":
                    raise
                if dead_ends >= _MAX_DEAD_ENDS or effort.left <= 0 or not another_option_may_help(refused.violations):
                    break
        raise first_refusal or refusal("no_path", f"Every way to {subgoal.skill} has been tried.")

    try:
        return search(0, snapshot, "")
    except Refusal as refused:
        handles = any(subgoal.skill in ("place", "pour") for subgoal in subgoals)
        if isinstance(refused, Hopeless) or not (handles and another_option_may_help(refused.violations)):
            raise
        dead_ends, may_regrasp, effort = 0, True, Effort(most, checkpoint)
        with suppress(Refusal):
            return search(0, snapshot, "")
        raise
