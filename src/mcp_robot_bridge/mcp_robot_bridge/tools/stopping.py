"""Tools that stop the robot. Any client may use them, whoever began the motion."""

from typing import Self

from pydantic import Field

from mcp_robot.contracts.execution import RunStatus
from mcp_robot.contracts.planning import Subgoal
from mcp_robot.model.robot import RobotModel
from mcp_robot_bridge.results import RunView, StateView, by_group
from mcp_robot_bridge.runs import PlannedArguments, run_steps
from mcp_robot_bridge.stopper import Rest
from mcp_robot_bridge.tool import Arguments, GroupArguments, Result, Session, has_an_arm, tool


class Stopped(Result):
    status: RunStatus = "stopped"
    state: StateView | None = Field(default=None, description="As measured at rest.")
    groups: dict[str, StateView] | None = Field(default=None, description="Each one's state, in place of `state`.")
    message: str | None = None

    @classmethod
    def of(cls, robot: RobotModel, rest: Rest, *remarks: str) -> Self:
        message, groups = " ".join((*remarks, *rest.problems)) or None, by_group(robot, rest.states)
        if len(groups) > 1:
            return cls(groups=groups, message=message)
        return cls(state=next(iter(groups.values()), None), message=message)


@tool("Stop", "stops")
async def stop(session: Session, _: Arguments) -> Stopped:
    """Brakes any motion along its path, voids all that were asked for before, and returns once the robot is at rest.
    It keeps its grip and stays usable. A drone holds its position."""
    return Stopped.of(session.node.robot, await session.stop("stop"))


class StabilizeArguments(GroupArguments, PlannedArguments):
    pass


@tool("Stop and go to the safe pose", "moves", fits=has_an_arm)
async def stabilize(session: Session, arguments: StabilizeArguments) -> RunView:
    """Stops any motion, then makes a certified move to the robot's safe pose."""
    if not arguments.dry_run:
        await session.stop("stop")
    robot = session.node.robot
    arms = robot.arms if arguments.group is None else (robot.group(arguments.group),)
    steps = (Subgoal(skill="go_to", target=group.arm.safe_target, group=group.key) for group in arms)
    return await run_steps(session, arguments, *steps)


class EmergencyArguments(Arguments):
    reason: str | None = Field(default=None, description="For the operator.")


@tool("Emergency stop", "stops")
async def emergency_stop(session: Session, arguments: EmergencyArguments) -> Stopped:
    """Stops the robot and locks it. Nothing can move, even after a restart, until the human operator resets it.
    A drone holds and then lands. For danger; otherwise use stop."""
    node, rest = session.node, await session.stop("emergency_stop", arguments.reason)
    remark = f"The emergency stop is latched. The operator clears it with: {node.settings.command} reset"
    return Stopped.of(node.robot, rest, remark)
