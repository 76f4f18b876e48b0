"""The results that tools return. Contracts become plain JSON, with joints keyed by name."""

from collections.abc import Iterable
from typing import Any, Self

from pydantic import BaseModel, Field

from mcp_robot.contracts.execution import ChunkSummary, Outcome, Question, RunResult, RunStatus
from mcp_robot.contracts.violations import Violation
from mcp_robot.contracts.world import RobotState, SceneObject, Snapshot, VehicleState
from mcp_robot.model.geometry.mesh_origin import origin_pose
from mcp_robot.model.robot import RobotModel
from mcp_robot.model.vehicles.map_frame import yaw_of
from mcp_robot_bridge.tool import Result

_PLACES = 6
# Once a run has begun, its result lists at most this many chunks and this many outcomes.
_MOST_LISTED = 16


def plain(result: BaseModel) -> dict[str, Any]:
    """Returns a result as JSON data, without absent fields and with floats rounded to six decimal places.

    No sensor resolves more digits than that. A `verbatim` result keeps its nulls and all its digits.
    """

    def tidy(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: tidy(entry) for key, entry in value.items() if not (key == "bodies" and not entry)}
        if isinstance(value, list):
            return [tidy(entry) for entry in value]
        return round(value, _PLACES) + 0.0 if isinstance(value, float) else value

    if isinstance(result, Result) and result.verbatim:
        return result.model_dump(mode="json")
    return dict(tidy(result.model_dump(mode="json", exclude_none=True)))


class PoseView(BaseModel):
    position: list[float]
    orientation: list[float]


class GripperView(BaseModel):
    width: float
    force: float | None = None
    held: str | None = None


class WrenchView(BaseModel):
    force: list[float]
    torque: list[float]


class VehicleView(Result):
    position: list[float]
    orientation: list[float]
    yaw: float
    velocity: list[float] = Field(description="Forward, left and up.")
    turn_rate: float
    airborne: bool | None = None
    mode: str | None = None
    battery: float | None = None

    @classmethod
    def of(cls, state: VehicleState) -> Self:
        flight = state.model_dump(include={"airborne", "mode", "battery"}) if state.mode else {}
        *velocity, turn_rate = state.velocity
        return cls(**state.pose.model_dump(), yaw=yaw_of(state.pose), velocity=velocity, turn_rate=turn_rate, **flight)


class StateView(Result):
    group: str | None = None
    positions: dict[str, float]
    velocities: dict[str, float]
    tool_pose: PoseView | None = None
    gripper: GripperView | None = None
    wrench: WrenchView | None = None
    vehicle: VehicleView | None = None

    @classmethod
    def of(cls, robot: RobotModel, state: RobotState) -> Self:
        group = robot.group(state.group)
        return cls(
            group=state.group,
            positions=dict(zip(state.joint_names, state.positions, strict=True)),
            velocities=dict(zip(state.joint_names, state.velocities, strict=True)),
            tool_pose=PoseView(**state.tool_pose.model_dump()) if group.has_arm else None,
            vehicle=VehicleView.of(state.vehicle) if state.vehicle else None,
            gripper=GripperView(width=state.gripper_width, force=state.grip_force, held=state.held)
            if group.holder
            else None,
            wrench=WrenchView(force=list(state.wrench[:3]), torque=list(state.wrench[3:])) if state.wrench else None,
        )


def by_group(robot: RobotModel, states: Iterable[RobotState]) -> dict[str, StateView]:
    return {robot.group(state.group).name: StateView.of(robot, state) for state in states}


class ObjectView(BaseModel):
    name: str
    shape: str
    size: list[float]
    position: list[float]
    orientation: list[float]
    center: list[float] | None = Field(default=None, description="Of a mesh's mass. `position` is its origin.")
    held: bool
    held_by: str | None = Field(default=None, description="The group that holds it.")
    graspable: bool
    pushable: bool
    touchable: bool
    container: bool
    mass: float | None = None
    max_force: float | None = None
    max_tilt: float | None = None
    added_by_agent: bool
    keep_out: bool | None = None
    measured: bool = Field(description="Its pose is from a sensor, and not predicted or declared.")
    missing: bool | None = Field(default=None, description="Depth shows that it is not there.")

    @classmethod
    def of(cls, item: SceneObject, world: Snapshot) -> Self:
        holders = {state.held: state.group for state in world.states}
        fields: dict[str, Any] = (
            item.model_dump(exclude={"mass", "mesh"})
            | origin_pose(item).model_dump()
            | {"keep_out": item.keep_out or None, "missing": item.missing or None}
        )
        return cls(
            **fields,
            held=item.name in holders,
            held_by=holders.get(item.name),
            container=item.is_container,
            center=list(item.pose.position) if item.mesh else None,
            mass=item.mass if item.movable else None,
        )


class OutcomeView(BaseModel):
    chunk_id: str
    summary: str | None = None
    status: str
    tracking_error: float
    stop_method: str | None = Field(
        default=None, description="braked: slowed down. held: the controller stopped at once."
    )
    stop_tick: int | None = None
    replanned: bool | None = None

    @classmethod
    def of(cls, outcome: Outcome, summary: str | None) -> Self:
        fields = outcome.model_dump(exclude={"replanned", "state"})
        return cls(**fields, summary=summary, replanned=outcome.replanned or None)


class ProgressView(BaseModel):
    succeeded: int
    chunks: int

    @classmethod
    def of(cls, run: RunResult) -> Self | None:
        """Counts the chunks that have succeeded. They run in order, so all before the last outcome's have."""
        ids = [chunk.chunk_id for chunk in run.chunks]
        if not run.outcomes or (last := run.outcomes[-1]).chunk_id not in ids:
            return None
        return cls(succeeded=ids.index(last.chunk_id) + (last.status == "succeeded"), chunks=len(ids))


def _listed(chunks: tuple[ChunkSummary, ...], progress: ProgressView | None) -> list[ChunkSummary]:
    """Returns the chunks that a result lists.

    Those are all of a plan that has not begun, and otherwise at most `_MOST_LISTED` around the current one.
    """
    if progress is None:
        return list(chunks)
    first = max(0, min(progress.succeeded, len(chunks) - _MOST_LISTED))
    return list(chunks[first : first + _MOST_LISTED])


class MarginView(BaseModel):
    value: float | None = None
    unit: str | None = None
    where: str


class ApprovalView(BaseModel):
    question: str
    command: str = Field(description="For the operator, never for you. Pass it on with the question, and wait_for.")

    @classmethod
    def of(cls, question: Question | None) -> Self | None:
        return cls(question=question.text, command=question.command) if question else None


class RunView(Result):
    status: RunStatus
    verified: bool | None = Field(default=None, description="With succeeded: sensors confirmed every effect.")
    unverified: list[str] | None = Field(default=None, description="The effects that no sensor could confirm.")
    repetitions: int | None = Field(default=None, description="Completed, of a task with repeat.")
    id: str | None = Field(default=None, description="For wait_for.")
    plan_id: str | None = None
    command_digest: str | None = None
    progress: ProgressView | None = None
    chunks: list[ChunkSummary] | None = None
    margins: dict[str, MarginView] | None = Field(default=None, description="The least room to each check's limit.")
    outcomes: list[OutcomeView] | None = Field(default=None, description=f"The last {_MOST_LISTED}.")
    violations: list[Violation] | None = None
    state: StateView | None = Field(default=None, description="As measured at the end.")
    cached: bool = Field(default=False, description="This is an earlier result; nothing moved now.")
    reproducible: bool | None = Field(default=None, description="False if planning again may give another path.")
    awaits_approval: ApprovalView | None = None
    warnings: list[str] | None = None

    @classmethod
    def of(cls, robot: RobotModel, run: RunResult) -> Self:
        progress, summaries = ProgressView.of(run), {chunk.chunk_id: chunk.summary for chunk in run.chunks}
        return cls(
            status=run.status,
            verified=run.verified,
            unverified=[*dict.fromkeys((*run.unverified, *(e for o in run.outcomes for e in o.unverified)))] or None,
            repetitions=run.repetitions,
            id=run.id,
            plan_id=run.plan_id,
            command_digest=run.command_digest,
            progress=progress,
            chunks=_listed(run.chunks, progress) or None,
            margins={m.check: MarginView(value=m.value, unit=m.unit or None, where=m.where) for m in run.margins}
            or None,
            outcomes=[OutcomeView.of(o, summaries.get(o.chunk_id)) for o in run.outcomes[-_MOST_LISTED:]] or None,
            violations=list(run.violations) or None,
            state=StateView.of(robot, run.state) if run.state else None,
            cached=run.cached,
            reproducible=None if run.reproducible else False,
            awaits_approval=ApprovalView.of(run.question),
            warnings=list(run.warnings) or None,
        )


class Rejection(Result):
    status: RunStatus = "rejected"
    violations: list[Violation]
