"""A request on its way through tiers 1 to 4. The .msg files describe the fields."""

from typing import Literal

from pydantic import Field

from mcp_robot.contracts.base import Contract, Floats, Vector
from mcp_robot.contracts.limits import MAX_REPEATS
from mcp_robot.contracts.policy import Policy
from mcp_robot.contracts.violations import Violation
from mcp_robot.contracts.world import Pose

TravelSkill = Literal["navigate_to", "takeoff", "fly_to", "land"]
Relation = Literal["in", "on", "next_to"]

DEFAULT_SPEED = 0.5


class Trajectory(Contract):
    """Its shape is not validated here: that is one of the verifier's checks."""

    joint_names: tuple[str, ...]
    times: Floats
    positions: Floats
    velocities: Floats = ()
    accelerations: Floats = ()


class Subgoal(Contract):
    skill: str
    object: str | None = None
    relation: Relation | None = None
    target: str | None = None
    position: Floats = ()
    orientation: Floats = ()
    direction: Floats = ()
    distance: float | None = Field(default=None, gt=0.0)
    joint_names: tuple[str, ...] = ()
    joint_positions: Floats = ()
    width: float | None = None
    force: float | None = Field(default=None, gt=0.0)
    seconds: float | None = Field(default=None, ge=0.0)
    trajectory: Trajectory | None = None
    linear: bool = False
    gently: bool = False
    policy: Policy | None = None
    yaw: float | None = None
    altitude: float | None = None
    approach: Floats = ()
    grasp: Pose | None = None
    lift: float | None = Field(default=None, ge=0.0)
    upright: bool = False
    orientation_tolerance: float = Field(default=0.0, ge=0.0)
    arguments: str = ""
    group: str | None = None


class Subgoals(Contract):
    subgoals: tuple[Subgoal, ...]
    later: tuple[Subgoal, ...] = ()


class Request(Contract):
    instruction: str | None = None
    steps: tuple[Subgoal, ...] = ()
    speed: float = Field(default=DEFAULT_SPEED, gt=0.0, le=1.0)
    group: str | None = None
    repeat: int = Field(default=1, ge=1, le=MAX_REPEATS)


class Placement(Contract):
    object: str
    relation: Literal["in", "on", "at", "poured"]
    target: str | None = None
    position: Vector
    is_exact: bool = False
    orientation: Floats = ()
    any_yaw: bool = False
    contents: tuple[str, ...] = ()


class Travel(Contract):
    skill: TravelSkill
    start: Vector
    goal: Vector
    yaw: float
    via: Floats = ()


class ActionChunk(Contract):
    kind: Literal["move", "grip", "travel", "wait"]
    summary: str
    option: str = ""
    step: int = 0
    pose: Pose | None = None
    pose_of_held: bool = False
    joint_positions: Floats = ()
    trajectory: Trajectory | None = None
    linear: bool = False
    via: tuple[Pose, ...] = ()
    orientation_tolerance: float = Field(default=0.0, ge=0.0)
    speed: float = Field(default=DEFAULT_SPEED, gt=0.0, le=1.0)
    slow_by: float = Field(default=1.0, ge=1.0)
    tool_speed: float | None = None
    tool_acceleration: float | None = None
    width: float | None = None
    force: float | None = None
    seconds: float = Field(default=0.0, ge=0.0)
    effect: Literal["grasp", "regrip", "release", "push", "touch_down", "pour"] | None = None
    object: str | None = None
    target: str | None = None
    placement: Placement | None = None
    contacts: tuple[str, ...] = ()
    load_offset: Floats = ()
    travel: Travel | None = None
    group: str | None = None


class ActionChunks(Contract):
    chunks: tuple[ActionChunk, ...]


class TrajectoryChunk(Contract):
    chunk_id: str
    action: ActionChunk
    trajectory: Trajectory | None = None
    duration: float
    tool_goal: Floats = ()
    joins: bool = False


class TrajectoryChunks(Contract):
    chunks: tuple[TrajectoryChunk, ...]
    violations: tuple[Violation, ...] = ()
