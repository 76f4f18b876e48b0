"""Agent-written controllers, and what became of them. The .msg files describe the fields."""

from typing import Literal

from pydantic import Field

from mcp_robot.contracts.base import Contract, Floats, Vector
from mcp_robot.contracts.violations import Violation
from mcp_robot.contracts.world import Pose, Snapshot

# A page of the tape has few enough rows that sending it does not hold up a tick.
TAPE_PAGE_ROWS = 200
# One tick of a controller, in seconds and in nanoseconds.
PERIOD = 0.01
PERIOD_NS = 10_000_000
Interface = Literal["joint_velocity", "joint_position", "tool_twist", "body_twist"]
StopReason = Literal[
    "requested",
    "replaced",
    "max_duration",
    "refused",
    "estopped",
    "disarmed",
    "trap",
    "out_of_fuel",
    "bad_command",
    "stale_state",
    "overruns",
    "lost_lease",
    "tracking_error",
    "force_limit",
    "grasp_failed",
    "unavailable",
]
# All other reasons for a stop are failures.
ORDERLY_STOPS: tuple[StopReason, ...] = ("requested", "replaced", "max_duration", "estopped", "disarmed")

DEFAULT_DURATION = 60.0
DEFAULT_REHEARSAL, SHORTEST_REHEARSAL, LONGEST_REHEARSAL = 3.0, 1.0, 30.0


class Controller(Contract):
    code: str
    interface: Interface = "joint_velocity"
    parameters: bytes = b""
    max_duration: float = Field(default=DEFAULT_DURATION, gt=0.0)
    rehearsal_duration: float = Field(default=DEFAULT_REHEARSAL, ge=SHORTEST_REHEARSAL, le=LONGEST_REHEARSAL)
    group: str | None = None


class Clamp(Contract):
    cause: str
    ticks: int


class Rehearsal(Contract):
    ticks: int
    lowest: Floats
    highest: Floats
    tool_lowest: Vector
    tool_highest: Vector
    peak_force: float
    clamps: tuple[Clamp, ...]
    peak_fuel: int
    estop_tick: int | None = None
    violations: tuple[Violation, ...] = ()
    lease_id: str | None = None


class Lease(Contract):
    controller: Controller | None = None
    retunes: str | None = None
    snapshot: Snapshot
    seconds: float


class TracePoint(Contract):
    tick: int
    tool_pose: Pose
    force: Floats
    metrics: Floats


class Timing(Contract):
    work_median: float
    work_p99: float
    period_error_p99: float
    overruns: int
    realtime: bool


class ControllerStatus(Contract):
    controller_id: str = ""
    running: bool = False
    tick: int = 0
    clamped_ticks: int = 0
    clamps: tuple[Clamp, ...] = ()
    peak_fuel: int = 0
    timing: Timing | None = None
    trace: tuple[TracePoint, ...] = ()
    command_digest: str = ""
    stop_reason: StopReason | None = None
    stop_method: Literal["braked", "held"] | None = None
    violations: tuple[Violation, ...] = ()
    stamp_ns: int = 0


class Tuning(Contract):
    first_tick: int
    parameters: bytes


class Tape(Contract):
    lease_id: str
    controller: Controller
    tunings: tuple[Tuning, ...]
    states: bytes
    is_last: bool
