"""The results that the controller tools return."""

from typing import Self

from pydantic import BaseModel, Field

from mcp_robot.contracts.control import ControllerStatus, Rehearsal, StopReason
from mcp_robot.contracts.execution import RunResult
from mcp_robot.contracts.policy import PolicyReport, PolicyStop
from mcp_robot.contracts.violations import Violation
from mcp_robot.controllers import abi
from mcp_robot.model.group import Group
from mcp_robot.model.robot import RobotModel
from mcp_robot_bridge.results import RunView
from mcp_robot_bridge.tool import Result


def streaming_groups(robot: RobotModel) -> list[Group]:
    return [group for group in robot.groups.values() if group.interfaces]


def _rehearsed_group(robot: RobotModel, key: str | None) -> Group | None:
    """Returns the group of that key. Without one, it is known only if no other group can take a controller."""
    if key:
        return robot.group(key)
    return groups[0] if len(groups := streaming_groups(robot)) == 1 else None


class RehearsalView(BaseModel):
    ticks: int
    joint_ranges: dict[str, list[float]] = Field(description="The least and greatest position of each joint.")
    tool_range: dict[str, list[float]] = Field(description="With body_twist, of the robot in the map.")
    peak_force: float
    clamps: dict[str, int] = Field(description="Ticks in which the command was changed, by cause.")
    peak_fuel: int
    fuel_limit: int = abi.FUEL
    estop_tick: int | None = Field(default=None, description="When it asked for the emergency stop.")

    @classmethod
    def of(cls, robot: RobotModel, rehearsal: Rehearsal, key: str | None = None) -> Self:
        group = _rehearsed_group(robot, key)
        joints = zip(group.joint_names, rehearsal.lowest, rehearsal.highest, strict=True) if group else ()
        tool = zip("xyz", rehearsal.tool_lowest, rehearsal.tool_highest, strict=True)
        return cls(
            **rehearsal.model_dump(include={"ticks", "peak_force", "peak_fuel", "estop_tick"}),
            joint_ranges={name: [least, greatest] for name, least, greatest in joints},
            tool_range={axis: [least, greatest] for axis, least, greatest in tool},
            clamps={clamp.cause: clamp.ticks for clamp in rehearsal.clamps},
        )


class TracePointView(BaseModel):
    tick: int
    position: list[float]
    orientation: list[float]
    force: list[float] | None = None
    metrics: list[float] | None = None


class ControllerView(Result):
    controller_id: str | None = None
    running: bool
    tick: int
    clamped_ticks: int
    clamps: dict[str, int]
    peak_fuel: int
    timing: dict[str, bool | int | float] | None = Field(default=None, description="In wall seconds.")
    command_digest: str | None = None
    stop_reason: StopReason | None = None
    stop_method: str | None = None
    violations: list[Violation] | None = Field(default=None, description="What ended it.")
    trace: list[TracePointView] = Field(
        description="The tool or vehicle, ten times a second for the last three seconds."
    )

    @classmethod
    def of(cls, status: ControllerStatus) -> Self:
        return cls(
            **status.model_dump(include={"running", "tick", "clamped_ticks", "peak_fuel", "timing"}),
            controller_id=status.controller_id or None,
            clamps={clamp.cause: clamp.ticks for clamp in status.clamps},
            command_digest=status.command_digest or None,
            stop_reason=status.stop_reason,
            stop_method=status.stop_method,
            violations=list(status.violations) or None,
            trace=[
                TracePointView(
                    tick=point.tick,
                    **point.tool_pose.model_dump(),
                    force=list(point.force) or None,
                    metrics=list(point.metrics) or None,
                )
                for point in status.trace
            ],
        )


class AnyRunView(RunView):
    """Of a motion, a controller or a policy."""

    controller_id: str | None = None
    rehearsal: RehearsalView | None = None
    stop_reason: StopReason | PolicyStop | None = None
    controller: ControllerView | None = Field(default=None, description="Once it has ended.")
    policy: PolicyReport | None = None

    @classmethod
    def of(cls, robot: RobotModel, run: RunResult, key: str | None = None) -> Self:
        """`key` is that of a controller's group. It is for a run without a state, which does not name one."""
        status, key = run.controller, run.state.group if run.state else key
        return cls(
            **dict(RunView.of(robot, run)),
            controller_id=status.controller_id if status else None,
            rehearsal=RehearsalView.of(robot, run.rehearsal, key) if run.rehearsal else None,
            stop_reason=ended.stop_reason if (ended := status or run.policy) else None,
            policy=run.policy,
            controller=ControllerView.of(status) if status and status.stop_reason else None,
        )
