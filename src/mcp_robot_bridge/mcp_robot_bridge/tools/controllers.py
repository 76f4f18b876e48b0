"""Tools for controllers that the agent writes."""

import json
from typing import Annotated, Any

from pydantic import Field, WithJsonSchema

from mcp_robot.contracts import calls, control
from mcp_robot.contracts.arguments import Positive
from mcp_robot.contracts.execution import RunStatus
from mcp_robot.contracts.limits import MAX_CODE_BYTES, MAX_PARAMETER_BYTES, require_at_most
from mcp_robot.contracts.violations import Violation, refusal
from mcp_robot.description.files import plain_text
from mcp_robot.model.robot import RobotModel
from mcp_robot.stack import endpoints
from mcp_robot.stack.endpoints import LONGEST_COMPUTATION
from mcp_robot_bridge.controller_results import AnyRunView, ControllerView, RehearsalView, streaming_groups
from mcp_robot_bridge.results import StateView
from mcp_robot_bridge.runs import MotionArguments, await_run
from mcp_robot_bridge.schemas import Schema
from mcp_robot_bridge.tool import Arguments, AtMost, GroupArguments, Result, Session, tool
from mcp_robot_bridge.tools.stopping import Stopped

Parameters = Annotated[
    list[Any] | dict[str, Any],
    WithJsonSchema({"anyOf": [{"type": "array", "items": {"type": "number"}}, {"type": "object"}]}),
]
_PARAMETERS = "A list of numbers for config.get, or any JSON object for config.get_copy."


def can_stream(robot: RobotModel) -> bool:
    return bool(streaming_groups(robot))


def _encoded(parameters: list[Any] | dict[str, Any] | None) -> bytes:
    """Encodes parameters as JSON with sorted keys, so that equal parameters give equal bytes."""
    if parameters is None:
        return b""
    try:
        text = json.dumps(
            parameters, sort_keys=True, separators=(",", ":"), allow_nan=False, ensure_ascii=False
        ).encode()
    except ValueError as error:
        raise refusal("malformed", f"parameters: {error}") from None
    require_at_most("The JSON of the parameters", len(text), MAX_PARAMETER_BYTES, "bytes")
    return text


class DeployArguments(GroupArguments, MotionArguments):
    code: Annotated[str, AtMost("The code", MAX_CODE_BYTES, "bytes")] = Field(description="WebAssembly text (WAT).")
    interface: control.Interface | None = Field(default=None, description="Default: the first of these.")
    parameters: Parameters | None = Field(default=None, description=_PARAMETERS)
    max_duration: Positive | None = Field(
        default=None, description=f"Seconds of robot time, after which it stops. Default: {control.DEFAULT_DURATION:g}."
    )
    rehearsal_duration: float = Field(
        default=control.DEFAULT_REHEARSAL, ge=control.SHORTEST_REHEARSAL, le=control.LONGEST_REHEARSAL
    )
    wait: float = Field(default=0.0, ge=0.0, le=3600.0, description="Seconds to wait for its end.")

    @classmethod
    def tailor(cls, schema: Schema, robot: RobotModel) -> Schema:
        interfaces = (interface for group in robot.groups.values() for interface in group.interfaces)
        schema["properties"]["interface"]["enum"] = list(dict.fromkeys(interfaces))
        return schema


@tool("Deploy a controller", "moves", fits=can_stream)
async def deploy_controller(session: Session, arguments: DeployArguments) -> AnyRunView:
    """Rehearses a WebAssembly controller, then runs it at 100 Hz behind a safety filter, for continuous or
    force-controlled motion. It replaces a running controller without stopping; if refused, that one goes on.
    Read get_guide(topic="controller-guide") first: it has the imports, channels and examples."""
    node = session.node
    group = node.robot.chosen_group(arguments.group, "be driven", streaming_groups(node.robot))
    # A group that has no interface at all is refused by `longest_run`.
    interface = arguments.interface or next(iter(group.interfaces), "joint_velocity")
    longest = group.longest_run(interface)
    controller = control.Controller(
        code=plain_text(arguments.code),
        interface=interface,
        parameters=_encoded(arguments.parameters),
        max_duration=arguments.max_duration or min(control.DEFAULT_DURATION, longest),
        rehearsal_duration=arguments.rehearsal_duration,
        group=group.key,
    )
    result = await await_run(session, arguments, calls.Run(controller=controller))
    if result.status == "running":
        result = await node.call(endpoints.WAIT_FOR_RUN, calls.WaitForRun(id=result.id, timeout=0.0))
    return AnyRunView.of(node.robot, result, group.key)


@tool("Watch the controller", "reads", fits=can_stream)
async def get_controller_status(session: Session, _: Arguments) -> ControllerView:
    """The running controller, or else the last one: its tick, how often the filter changed its command and why,
    timing, why it stopped, and a trace of the tool's or the vehicle's pose, the force and its own metrics."""
    return ControllerView.of(await session.node.call(endpoints.GET_CONTROLLER, calls.GetController()))


class RetuneArguments(Arguments):
    parameters: Parameters = Field(description=_PARAMETERS)
    dry_run: bool = Field(default=False, description="Only rehearse.")


class Retuned(Result):
    status: RunStatus
    rehearsal: RehearsalView
    violations: list[Violation] | None = None


@tool("Retune the controller", "moves", fits=can_stream)
async def set_controller_parameters(session: Session, arguments: RetuneArguments) -> Retuned:
    """Rehearses the running controller with new parameters, then gives them to it. It keeps its tick, globals and
    memory. If they are refused, it goes on with the old ones."""
    call = calls.SetParameters(parameters=_encoded(arguments.parameters), dry_run=arguments.dry_run)
    call = call.but(arrival=session.receipt.arrival)
    rehearsal = await session.node.call(endpoints.SET_PARAMETERS, call, LONGEST_COMPUTATION)
    accepted: RunStatus = "certified" if arguments.dry_run else "running"
    return Retuned(
        status="rejected" if rehearsal.violations else accepted,
        rehearsal=RehearsalView.of(session.node.robot, rehearsal),
        violations=list(rehearsal.violations) or None,
    )


class ControllerStopped(Stopped):
    state: StateView | None = Field(default=None, description="As measured afterwards.")
    controller: ControllerView | None = None


@tool("Stop the controller", "stops", fits=can_stream)
async def stop_controller(session: Session, _: Arguments) -> ControllerStopped:
    """Brakes the running controller, and returns once the robot is at rest. The move tools then work again."""
    rest = await session.stop("stop_controller")
    controller = ControllerView.of(rest.controller.but(trace=())) if rest.controller else None
    return ControllerStopped.of(session.node.robot, rest).model_copy(update={"controller": controller})
