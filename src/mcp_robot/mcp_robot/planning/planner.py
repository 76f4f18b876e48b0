"""Tier 2: turns subgoals into poses and grips, by a depth-first search through each skill's options."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

from mcp_robot.contracts.calls import Infer
from mcp_robot.contracts.planning import ActionChunk, Skill, Subgoal
from mcp_robot.contracts.policy import Actions
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.standing_command import from_the_command
from mcp_robot.planning.options import another_option_may_help
from mcp_robot.planning.skills import gripper, moves, travel
from mcp_robot.planning.skills.base import Option, PlanningContext, SkillFunction
from mcp_robot.planning.skills.pick import pick
from mcp_robot.planning.skills.place import place
from mcp_robot.planning.skills.policy import follow_policy
from mcp_robot.planning.skills.push import push
from mcp_robot.planning.way_out import ways_out

SKILLS: dict[Skill, SkillFunction] = {
    "pick": pick,
    "place": place,
    "push": push,
    "open": gripper.set_width,
    "close": gripper.set_width,
    "grip": gripper.set_width,
    "move_above": moves.move_above,
    "go_to": moves.go_to,
    "move_to_pose": moves.move_to_pose,
    "move_to_joints": moves.move_to_joints,
    "follow_trajectory": moves.follow_trajectory,
    "wait": moves.wait,
    "policy": follow_policy,
    "navigate_to": travel.go,
    "fly_to": travel.go,
    "takeoff": travel.take_off,
    "land": travel.land,
}
# These skills carry a held object along a path that the planner chooses.
_CARRYING = ("place", "move_above", "go_to", "move_to_pose", "move_to_joints", "navigate_to")
_MOVING_THE_ARM = ("pick", "place", "push", "move_above", "go_to", "move_to_pose", "move_to_joints")
_GENTLE_SHARE = 0.4
_MAX_DEAD_ENDS = 12


def _options(context: PlanningContext, subgoal: Subgoal) -> Iterator[Option]:
    """Yields the skill's options, each preceded by the recovery move and the weighing that it may need."""
    nothing = Option((), context.snapshot)
    for way_out in ways_out(context) if subgoal.skill in _MOVING_THE_ARM else (nothing,):
        freed = replace(context, snapshot=way_out.after)
        weighing = gripper.weigh(freed) if subgoal.skill in _CARRYING else Option((), way_out.after)
        options = SKILLS[subgoal.skill](replace(context, snapshot=weighing.after), subgoal)
        for option in options:
            yield Option(
                (*way_out.chunks, *weighing.chunks, *option.chunks), option.after, way_out.label + option.label
            )


def plan_actions(
    bodies: CollisionModel,
    subgoals: Sequence[Subgoal],
    snapshot: Snapshot,
    speed: float,
    avoid: Collection[str] = (),
    infer: Callable[[Infer], Actions] | None = None,
) -> tuple[ActionChunk, ...]:
    """Returns the first plan that uses no option in `avoid`. Each chunk names the choices that led to it."""
    dead_ends = 0

    def search(index: int, state: Snapshot, choices: str) -> tuple[ActionChunk, ...]:
        nonlocal dead_ends
        if index == len(subgoals):
            return ()
        subgoal, first_refusal = subgoals[index], None
        context = PlanningContext(bodies, state, speed * (_GENTLE_SHARE if subgoal.gently else 1.0), infer)
        for option in _options(context, subgoal):
            label = f"{choices}/{index}:{option.label}" if option.label else choices
            if label in avoid:
                continue
            try:
                chunks = (chunk.but(option=label) for chunk in option.chunks)
                return (*chunks, *search(index + 1, option.after, label))
            except Refusal as refused:
                first_refusal, dead_ends = first_refusal or refused, dead_ends + 1
                if dead_ends >= _MAX_DEAD_ENDS or not another_option_may_help(refused.violations):
                    break
        raise first_refusal or refusal("no_path", f"Every way to {subgoal.skill} has been tried.")

    return search(0, from_the_command(bodies, snapshot), "")
