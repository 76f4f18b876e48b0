"""The arguments of each service and action."""

from typing import Literal

from pydantic import Field

from mcp_robot.contracts.base import Contract, Floats
from mcp_robot.contracts.control import Controller
from mcp_robot.contracts.planning import ActionChunk, Request, Subgoal, TrajectoryChunk
from mcp_robot.contracts.policy import Policy
from mcp_robot.contracts.world import CameraImage, RobotState, SceneObject, Snapshot

Fault = Literal[
    "none",
    "lag",
    "blocked_joint",
    "false_success",
    "silence",
    "shuffled",
    "nan",
    "slip",
    "bump",
    "wrapped",
    "repeated",
    "speed_scaling",
    "estop",
    "backlash",
    "offset",
    "late_goal",
    "program_stop",
    "moved_object",
    "aborted_navigation",
    "runaway_navigation",
    "ignored_mode",
    "pilot",
    "indoors",
    "battery",
]


class Arrival(Contract):
    """A request's place in the order of requests, which says whether a stop has voided it."""

    stream: str = ""
    position: int = 0
    earliest_ns: int = 0


class GetSnapshot(Contract):
    not_before_ns: int = 0
    scan: bool = False
    confirm: bool = False
    commanded_width: float | None = None
    pushed: str | None = None
    pushed_to: Floats = ()
    group: str | None = None


class AddObject(Contract):
    object: SceneObject


class RemoveObject(Contract):
    name: str


class GetImage(Contract):
    camera: str | None = None


class Look(Contract):
    camera: str | None = None


class Locate(Contract):
    camera: str | None = None
    frame: int | None = None
    u: float
    v: float
    height: float | None = Field(default=None, ge=0.0)


class Detect(Contract):
    camera: str | None = None
    frame: int | None = None
    pixel: Floats = ()
    box: Floats = ()
    recall: bool = False


class DeclareDetected(Contract):
    names: tuple[str, ...] = ()
    contents_of: str | None = None


class Redeem(Contract):
    certificate_id: str
    not_before_ns: int = 0
    under_way: bool = False


class Control(Contract):
    reason: str | None = None
    arrival: Arrival | None = None


class Decide(Contract):
    question_id: str
    approved: bool
    by: str


class WaitForRun(Contract):
    id: str
    timeout: float = Field(ge=0.0)


class GetPlan(Contract):
    plan_id: str


class StepTwin(Contract):
    duration_ns: int = Field(gt=0)
    streamed: Floats = ()


class QueryTwin(Contract):
    reset: bool = False


class InjectFault(Contract):
    fault: Fault
    after: float = Field(default=0.0, ge=0.0)
    joint: str | None = None
    seconds: float = Field(default=0.0, ge=0.0)
    size: float = Field(default=0.0, ge=0.0)


class Decompose(Contract):
    request: Request
    snapshot: Snapshot


class PlanActions(Contract):
    subgoals: tuple[Subgoal, ...]
    snapshot: Snapshot
    speed: float
    avoid: tuple[str, ...] = ()


class Encode(Contract):
    chunks: tuple[ActionChunk, ...]
    snapshot: Snapshot


class MapMotion(Contract):
    plan_id: str
    first_ordinal: int = 0
    chunks: tuple[ActionChunk, ...]
    snapshot: Snapshot


class Verify(Contract):
    chunks: tuple[TrajectoryChunk, ...]
    snapshot: Snapshot
    certify: bool = False


class Execute(Contract):
    certificate_id: str
    invite_at: float | None = Field(default=None, gt=0.0)
    arrival: Arrival | None = None


class Join(Contract):
    certificate_id: str | None = None
    at: float = Field(default=0.0, ge=0.0)
    invite_at: float | None = Field(default=None, gt=0.0)


class LoadPolicy(Contract):
    policy: Policy


class Infer(Contract):
    policy: Policy
    ordinal: int = Field(ge=0)
    state: RobotState
    images: tuple[CameraImage, ...] = ()


class Flush(Contract):
    pass


class Run(Contract):
    request: Request | None = None
    plan_id: str | None = None
    chunk_id: str | None = None
    execute: bool = False
    dry_run: bool = False
    request_id: str | None = None
    owner: str = ""
    controller: Controller | None = None
    bridge: str = ""
    closed_loop: bool = False
    resume: bool = False
    arrival: Arrival | None = None


class Rehearse(Contract):
    controller: Controller | None = None
    parameters: bytes = b""
    certify: bool = False


class HoldLease(Contract):
    lease_id: str
    claim: bool = False


class Stream(Contract):
    lease_id: str
    arrival: Arrival | None = None


class SetParameters(Contract):
    parameters: bytes
    dry_run: bool = False
    arrival: Arrival | None = None


class Retune(Contract):
    lease_id: str


class GetController(Contract):
    pass


class GetHealth(Contract):
    pass


class GetTape(Contract):
    first_row: int = Field(ge=0)
