"""Tools that stop the robot. Any client may use them, whoever began the motion."""

from typing import Self

from pydantic import Field

from mcp_robot.contracts.execution import RunStatus
from mcp_robot.contracts.planning import Subgoal
from mcp_robot.model.group import Group
from mcp_robot_bridge.results import RunView, StateView
from mcp_robot_bridge.runs import PlannedArguments, run_step
from mcp_robot_bridge.stopper import Rest
from mcp_robot_bridge.tool import Arguments, Result, Session, has_an_arm, tool


class Stopped(Result):
    status: RunStatus = "stopped"
    state: StateView | None = Field(default=None, description="As measured at rest.")
    message: str | None = None

    @classmethod
    def of(cls, group: Group, rest: Rest, *remarks: str) -> Self:
        state = StateView.of(group, rest.state) if rest.state else None
        return cls(state=state, message=" ".join((*remarks, *rest.problems)) or None)


@tool("Stop", "stops")
async def stop(session: Session, _: Arguments) -> Stopped:
    """Brakes any motion along its path, voids all that were asked for before, and returns once the robot is at rest.
    It keeps its grip and stays usable. A drone holds its position."""
    return Stopped.of(session.node.robot.group(), await session.stop("stop"))


@tool("Stop and go to the safe pose", "moves", fits=has_an_arm)
async def stabilize(session: Session, arguments: PlannedArguments) -> RunView:
    """Stops any motion, then makes a certified move to the robot's safe pose."""
    if not arguments.dry_run:
        await session.stop("stop")
    return await run_step(session, arguments, Subgoal(skill="go_to", target=session.node.robot.group().arm.safe_target))


class EmergencyArguments(Arguments):
    reason: str | None = Field(default=None, description="For the operator.")


@tool("Emergency stop", "stops")
async def emergency_stop(session: Session, arguments: EmergencyArguments) -> Stopped:
    """Stops the robot and locks it. Nothing can move, even after a restart, until the human operator resets it.
    A drone holds and then lands. For danger; otherwise use stop."""
    node, rest = session.node, await session.stop("emergency_stop", arguments.reason)
    remark = f"The emergency stop is latched. The operator clears it with: {node.settings.command} reset"
    return Stopped.of(node.robot.group(), rest, remark)
