"""The structured steps that `submit_task` takes, with one schema for each skill."""

from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import Field

from mcp_robot.contracts.limits import MAX_SECONDS
from mcp_robot.contracts.planning import Relation, Subgoal
from mcp_robot.contracts.policy import DEFAULT_POLICY_DURATION, DEFAULT_TOLERANCE, MAX_FPS, Policy, Units
from mcp_robot.learning.labels import reaching
from mcp_robot.model.robot import RobotModel
from mcp_robot.planning import skill_registry
from mcp_robot_bridge.tool import Arguments, Number, PathText, Positive, Quaternion, Text, Vector

Force = Annotated[Positive, Field(description="Newtons on each pad. Default: what the object needs.")]
Yaw = Annotated[Number, Field(ge=-7.0, le=7.0, description="Radians from the map's x, anticlockwise. Default: keep.")]
Beside = Annotated[Text, Field(description="An object, to stop beside and face.")]
StatedUnits = Annotated[
    Units, Field(description="If LeRobot's own tools recorded its data: degrees, or range for -100 to 100.")
]


class _Step(Arguments):
    def subgoal(self) -> Subgoal:
        fields = {name: tuple(value) if isinstance(value, list) else value for name, value in self}
        return Subgoal.model_validate({name: value for name, value in fields.items() if value is not None})


class _Moving(_Step):
    gently: bool = False


class Pick(_Moving):
    skill: Literal["pick"]
    object: Text
    force: Force | None = None


class Place(_Moving):
    """Picks the object first if it is not held. Without relation and target, puts it straight down."""

    skill: Literal["place"]
    object: Text | None = Field(default=None, description="Default: what is held.")
    relation: Relation | None = None
    target: Text | None = None


class MoveAbove(_Moving):
    skill: Literal["move_above"]
    target: Text
    distance: Positive | None = Field(default=None, description="Metres above its top. Default: 0.1.")


class Push(_Moving):
    skill: Literal["push"]
    object: Text
    direction: Annotated[list[Number], Field(min_length=2, max_length=2)] | None = Field(
        default=None, description="[x, y]. Default: [1, 0]."
    )
    distance: Positive | None = Field(default=None, description="Metres. Default: 0.05.")


class OpenOrClose(_Step):
    skill: Literal["open", "close"]


class Grip(_Step):
    skill: Literal["grip"]
    force: Force | None = None
    width: Number | None = Field(default=None, description="Metres. Default: 0.")


class Wait(_Step):
    skill: Literal["wait"]
    seconds: Annotated[Number, Field(ge=0.0)]


class GoTo(_Moving):
    skill: Literal["go_to"]
    target: Text = Field(description="A named target.")


class MoveToPose(_Moving):
    skill: Literal["move_to_pose"]
    position: Vector
    orientation: Quaternion | None = None
    linear: bool = False


class PolicyFields(Arguments):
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


class NavigateTo(_Moving):
    """Give a position or a target."""

    skill: Literal["navigate_to"]
    position: Annotated[list[Number], Field(min_length=2, max_length=2)] | None = None
    target: Beside | None = None
    yaw: Yaw | None = None


class Takeoff(_Moving):
    skill: Literal["takeoff"]
    altitude: Number | None = Field(default=None, description="Metres. Default: 1.5.")


class FlyTo(_Moving):
    """Give a position or a target."""

    skill: Literal["fly_to"]
    position: Vector | None = None
    target: Beside | None = None
    yaw: Yaw | None = None


class Land(_Step):
    skill: Literal["land"]


_AnyStep = (
    Pick | Place | Push | OpenOrClose | Grip | MoveAbove | GoTo | MoveToPose | Wait | FollowPolicy
    | NavigateTo | Takeoff | FlyTo | Land
)  # fmt: skip
Step = Annotated[_AnyStep, Field(discriminator="skill")]


def skills_of(robot: RobotModel) -> list[str]:
    """Returns those of the robot's skills that can be given as a structured step."""
    skills = (skill for kind in get_args(_AnyStep) for skill in get_args(kind.model_fields["skill"].annotation))
    return [skill for skill in skills if skill in skill_registry.skills_of(robot)]
