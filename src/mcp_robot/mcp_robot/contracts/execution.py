"""Verdicts, plans and what became of them. The .msg files describe the fields."""

from typing import Literal

from mcp_robot.contracts.base import Contract
from mcp_robot.contracts.control import ControllerStatus, Rehearsal
from mcp_robot.contracts.planning import Request, Subgoal, TrajectoryChunk
from mcp_robot.contracts.policy import PolicyReport
from mcp_robot.contracts.violations import Violation
from mcp_robot.contracts.world import RobotState, Snapshot

RunStatus = Literal["planned", "certified", "running", "succeeded", "stopped", "rejected", "failed"]
Activity = Literal["disarmed", "idle", "moving", "controller", "estopped"]


class Margin(Contract):
    check: str
    value: float | None
    unit: str = ""
    where: str = ""


class Verdict(Contract):
    refused_chunk: str | None = None
    violations: tuple[Violation, ...] = ()
    margins: tuple[Margin, ...] = ()
    certificate_id: str | None = None


class Redemption(Contract):
    chunk: TrajectoryChunk
    snapshot: Snapshot


class Joined(Contract):
    elapsed: float


class Outcome(Contract):
    chunk_id: str
    status: Literal["succeeded", "stopped", "failed"]
    violations: tuple[Violation, ...] = ()
    stamp_ns: int = 0
    state: RobotState | None = None
    tracking_error: float = 0.0
    stop_tick: int | None = None
    stop_method: Literal["braked", "held"] | None = None
    replanned: bool = False
    unverified: tuple[str, ...] = ()


class Plan(Contract):
    plan_id: str
    request: Request
    snapshot: Snapshot
    subgoals: tuple[Subgoal, ...]
    chunks: tuple[TrajectoryChunk, ...]
    command_digest: str
    margins: tuple[Margin, ...] = ()
    reproducible: bool = True
    later: tuple[Subgoal, ...] = ()


class ChunkSummary(Contract):
    chunk_id: str
    summary: str
    duration: float


class Question(Contract):
    id: str
    text: str
    command: str


class RunResult(Contract):
    id: str
    status: RunStatus
    plan_id: str | None = None
    command_digest: str | None = None
    chunks: tuple[ChunkSummary, ...] = ()
    margins: tuple[Margin, ...] = ()
    outcomes: tuple[Outcome, ...] = ()
    violations: tuple[Violation, ...] = ()
    state: RobotState | None = None
    cached: bool = False
    rehearsal: Rehearsal | None = None
    controller: ControllerStatus | None = None
    reproducible: bool = True
    policy: PolicyReport | None = None
    question: Question | None = None
    warnings: tuple[str, ...] = ()
    verified: bool | None = None
    repetitions: int | None = None
    unverified: tuple[str, ...] = ()


class Status(Contract):
    state: Activity
    reason: str | None = None
    owner: str | None = None
    run_id: str | None = None
    stamp_ns: int = 0
    last_result: RunResult | None = None
    question: Question | None = None
    warnings: tuple[str, ...] = ()
