"""The structured steps that `submit_task` takes, with one schema for each skill."""

import operator
from collections.abc import Iterable, Iterator
from functools import cache, reduce
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, create_model

from mcp_robot.contracts.arguments import Positive, Text, Vector
from mcp_robot.contracts.limits import MAX_SECONDS
from mcp_robot.contracts.planning import Subgoal
from mcp_robot.contracts.policy import DEFAULT_POLICY_DURATION, DEFAULT_TOLERANCE, MAX_FPS, Policy, Units
from mcp_robot.model.robot import RobotModel
from mcp_robot.planning.skill_registry import every_skill, offered_skills
from mcp_robot.planning.skills.skill import BuiltInSkill, Skill, reaching
from mcp_robot_bridge.schemas import schema_of
from mcp_robot_bridge.tool import GroupArguments, PathText

StatedUnits = Annotated[
    Units, Field(description="If LeRobot's own tools recorded its data: degrees, or range for -100 to 100.")
]


class PolicyFields(GroupArguments):
    policy: PathText = Field(description="A checkpoint's or a training run's folder, or a repository on the Hub.")
    goal: Vector | None = Field(default=None, description="Where the tool should end, for a policy that takes a goal.")
    task: Text | None = Field(default=None, description="For a policy that takes text. Default: to reach the goal.")
    max_duration: float = Field(default=DEFAULT_POLICY_DURATION, ge=0.2, le=MAX_SECONDS, description="Robot seconds.")
    tolerance: Positive = Field(default=DEFAULT_TOLERANCE, description="Metres from the goal at which it is reached.")
    fps: float | None = Field(default=None, ge=1, le=MAX_FPS, description="Only if check_policy cannot determine it.")
    units: StatedUnits | None = None

    def in_folder(self, folder: Path) -> Policy:
        goal = tuple(self.goal or ())
        task = self.task or (reaching(goal) if goal else "")
        given = self.model_dump(include={"max_duration", "tolerance", "fps", "max_wait", "units"})
        return Policy(folder=str(folder), goal=goal, task=task, **given)


class FollowPolicy(PolicyFields):
    """Rolls a trained policy out ahead, so that the whole motion is certified before any of it runs."""

    skill: Literal["policy"]


def _is_a_step(skill: Skill) -> bool:
    return not isinstance(skill, BuiltInSkill) or skill.is_a_step or skill.name == "policy"


@cache
def _model_of(skill: Skill) -> type[BaseModel]:
    tag: Any = Literal[skill.name], ...
    own_words = None if skill.Arguments is Skill.Arguments else vars(skill.Arguments).get("__doc__")
    group: Any = Text | None, Field(default=None, description="Which arm. Default: the task's.")
    return create_model(type(skill).__name__, __base__=skill.Arguments, __doc__=own_words, skill=tag, group=group)


def skill_step(robot: RobotModel, step: Any) -> Subgoal:
    """Returns the subgoal of a step that `step_type` has read. Its `group` is no argument of the skill's own."""
    subgoal = every_skill(robot)[step.skill].subgoal(step.model_copy(update={"group": None}))
    return subgoal.but(group=step.group and robot.group(step.group).key)


def step_type(skills: Iterable[Skill]) -> Any:
    """Returns the type of a step of any of these skills, told apart by its `skill`."""
    models = [FollowPolicy if skill.name == "policy" else _model_of(skill) for skill in skills if _is_a_step(skill)]
    return Annotated[reduce(operator.or_, models), Field(discriminator="skill")]


def step_guide(robot: RobotModel) -> Iterator[str]:
    """Yields a list in Markdown of the robot's steps, and of what their keys mean."""
    for name in skills_of(robot):
        model = FollowPolicy if name == "policy" else _model_of(every_skill(robot)[name])
        fields = {key: field for key, field in model.model_fields.items() if key not in ("skill", "group")}
        keys = ", ".join(key + "?" * (not field.is_required()) for key, field in fields.items())
        yield f"- `{name}({keys})` {model.__doc__ or ''}".rstrip()
        described = schema_of(model)["properties"]
        yield from (f"  - `{key}`: {text}" for key in fields if (text := described[key].get("description")))


def skills_of(robot: RobotModel) -> list[str]:
    """Returns those of the robot's skills that can be given as a structured step."""
    return [name for name, skill in offered_skills(robot).items() if _is_a_step(skill)]
