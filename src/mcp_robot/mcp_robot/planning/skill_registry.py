"""The skills that there are: the built-in ones, and those of a robot's plug-ins."""

import itertools
import re
import string
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache

import numpy as np
from pydantic import PydanticUndefinedAnnotation, PydanticUserError, ValidationError

from mcp_robot.contracts import limits
from mcp_robot.contracts.arguments import StrictArguments
from mcp_robot.contracts.planning import Subgoal
from mcp_robot.contracts.violations import Refusal, malformed, refusal, unknown_name
from mcp_robot.errors import ConfigError, failure_of
from mcp_robot.model.group import Group
from mcp_robot.model.robot import RobotModel
from mcp_robot.planning.skills import empty, fetching, gripper, moves, pick, place, policy, pour, push, travel
from mcp_robot.planning.skills.skill import BuiltInSkill, Skill, Step
from mcp_robot.runtime.watchdog import call_within

_KINDS = (
    *(pick.Pick, place.Place, pour.Pour, empty.Empty, push.Push, gripper.Open, gripper.Close, gripper.Grip),
    *(moves.MoveAbove, moves.GoTo, moves.MoveToPose, moves.MoveToJoints, moves.FollowTrajectory, moves.Wait),
    *(policy.FollowPolicy, travel.NavigateTo, travel.TakeOff, travel.FlyTo, travel.Land, fetching.Stow, fetching.Park),
)
BUILT_IN: dict[str, BuiltInSkill] = {kind.name: kind() for kind in _KINDS}


def _mistakes(skill: Skill, taken: dict[str, Skill]) -> Iterator[str]:
    if not isinstance(skill, Skill):
        yield "must derive from mcp_robot.Skill"
    elif not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", str(getattr(skill, "name", ""))):
        yield "needs a `name` of at most 40 small letters, digits and underscores"
    elif skill.name in taken:
        yield f"has the name {skill.name!r}, which another skill has"
    elif not (isinstance(skill.Arguments, type) and issubclass(skill.Arguments, StrictArguments)):
        yield "needs its Arguments to derive from Skill.Arguments"
    elif "group" in skill.Arguments.model_fields:
        yield "has an argument `group`, which every step has already"
    elif skill.needs not in ("arm", "gripper", "vehicle", None):
        yield "needs `needs` to be arm, gripper, vehicle or None"
    elif type(skill).steps is Skill.steps and type(skill).options is Skill.options:
        yield "needs a method `steps` or `options`"
    elif isinstance(skill.phrases, str):
        yield "needs `phrases` to be a tuple. Put a comma after a single one"
    else:
        yield from _mistakes_in_phrases(skill)
        yield from _mistakes_in_arguments(skill.Arguments)


@cache
def _mistakes_in_arguments(arguments: type[StrictArguments]) -> list[str]:
    try:
        arguments.model_json_schema()
    except (PydanticUserError, PydanticUndefinedAnnotation) as error:
        return [
            f"has Arguments that no agent could give. Use numbers, text and lists. {error.message.partition('. ')[0]}"
        ]
    return []


def _mistakes_in_phrases(skill: Skill) -> Iterator[str]:
    try:
        for pattern in skill.patterns():
            re.compile(pattern)
    except (ValueError, re.error) as error:
        yield f"has a phrase that cannot be used: {error}"
    for slot in (slot for phrase in skill.phrases for _, slot, _, _ in string.Formatter().parse(phrase) if slot):
        if slot not in skill.Arguments.model_fields:
            yield f"has {{{slot}}} in a phrase, but no such argument"


def every_skill(robot: RobotModel) -> dict[str, Skill]:
    """Returns them by name, with those for parts that the robot lacks. Raises a ConfigError for a faulty plug-in."""
    skills = dict[str, Skill](BUILT_IN)
    for skill in robot.plugins.skills():
        for mistake in _mistakes(skill, skills):
            raise ConfigError(f"the plug-in's skill {type(skill).__name__} {mistake}")
        skills[skill.name] = skill
    return skills


def offered_skills(robot: RobotModel) -> dict[str, Skill]:
    return {
        name: skill for name, skill in every_skill(robot).items() if any(map(skill.is_offered, robot.groups.values()))
    }


def phrases_of(robot: RobotModel) -> list[str]:
    return [phrase for skill in offered_skills(robot).values() for phrase in skill.phrases]


def find_skill(group: Group, name: str) -> Skill:
    """Raises a Refusal if there is no such skill, or if the group lacks the part for it."""
    if (skill := every_skill(group.robot).get(name)) is None:
        raise unknown_name("skill", name, offered_skills(group.robot))
    skill.require_part(group)
    return skill


def subgoal_of(robot: RobotModel, step: Step) -> Subgoal:
    """Reads a step as `submit_task` takes it. Tuples and NumPy's arrays count as lists."""
    if not isinstance(step, Mapping):
        raise refusal("malformed", f"A step is a dict with a `skill`, in a list. This is a {type(step).__name__}.")
    name = str(step.get("skill"))
    if name not in every_skill(robot) or (name in BUILT_IN and not BUILT_IN[name].is_a_step):
        steps = (known for known in offered_skills(robot) if known not in BUILT_IN or BUILT_IN[known].is_a_step)
        raise unknown_name("skill", name, steps)
    skill = offered_skills(robot).get(name) or find_skill(robot.group(), name)
    given = {key: _plain(value) for key, value in step.items() if key not in ("skill", "group")}
    try:
        return skill.subgoal(skill.Arguments.model_validate(given)).but(group=step.get("group"))
    except ValidationError as error:
        raise malformed(error) from None


def subgoals_of(robot: RobotModel, steps: Iterable[Step]) -> list[Subgoal]:
    """Reads a list of steps. It stops after one too many, as a generator may be endless."""
    if isinstance(steps, Mapping | str) or not isinstance(steps, Iterable):
        raise refusal(
            "malformed", f"Steps come in a list, even if there is only one. This is a {type(steps).__name__}."
        )
    return [subgoal_of(robot, step) for step in itertools.islice(steps, limits.MAX_STEPS + 1)]


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return [_plain(entry) for entry in value] if isinstance(value, tuple | list) else value


def asking[T](skill: Skill, question: Callable[[], T]) -> T:
    """Calls a skill's code. If that is a plug-in's, and fails or does not return, a refusal names it."""
    if isinstance(skill, BuiltInSkill):
        return question()
    try:
        return call_within(limits.MAX_PLUGIN_SECONDS, question)
    except Refusal:
        raise
    except (Exception, SystemExit) as error:
        raise refusal(
            "unavailable", f"The operator's skill {skill.name} has failed: {failure_of(skill, error)}"
        ) from None
