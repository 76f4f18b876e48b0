"""Tools for trained policies."""

import asyncio
from typing import Literal

from pydantic import Field

from mcp_robot.contracts.calls import Run
from mcp_robot.contracts.limits import MAX_SECONDS
from mcp_robot.contracts.planning import Request
from mcp_robot.contracts.policy import DEFAULT_MAX_WAIT, MAX_FPS
from mcp_robot.contracts.violations import Violation
from mcp_robot.learning import fit
from mcp_robot_bridge.controller_results import AnyRunView
from mcp_robot_bridge.policy_folders import policy_folder, policy_step
from mcp_robot_bridge.runs import PlannedArguments, await_run
from mcp_robot_bridge.steps import PolicyFields, StatedUnits
from mcp_robot_bridge.tool import GroupArguments, PathText, Result, Session, has_an_arm, tool


class CheckArguments(GroupArguments):
    policy: PathText = Field(description="A checkpoint's or a training run's folder, or a repository on the Hub.")
    fps: float | None = Field(default=None, ge=1, le=MAX_FPS, description="The frame rate that you expect.")
    units: StatedUnits | None = None


class Checked(Result):
    status: Literal["succeeded", "rejected"]
    fits: bool = Field(description="Nothing was found against it. Read `undetermined` too.")
    folder: str
    policy_type: str
    fps: float
    takes_goal: bool
    cameras: list[str]
    checked: list[str]
    undetermined: list[str] = Field(description="What its files do not tell.")
    violations: list[Violation] | None = None


@tool("Check a policy against the robot", "reads", fits=has_an_arm, reaches_the_hub=True)
async def check_policy(session: Session, arguments: CheckArguments) -> Checked:
    """Compares a LeRobot checkpoint with this robot: features, joint order, units, frame rate, cameras, processor
    files, and statistics against the joints' ranges. It moves nothing, and runs nothing of the checkpoint."""
    robot = session.node.robot
    group = robot.chosen_group(arguments.group, "follow the policy").name
    folder = await policy_folder(session, arguments.policy)
    found = await asyncio.to_thread(fit.check_policy, robot, folder, arguments.fps, arguments.units, group)
    return Checked(
        status="rejected" if found.violations else "succeeded",
        fits=not found.violations,
        folder=str(found.checkpoint.folder),
        policy_type=str(found.checkpoint.config.get("type", "")),
        fps=found.fps,
        takes_goal=found.takes_goal,
        cameras=[camera for camera, _ in found.pictures.values()],
        checked=found.checked,
        undetermined=found.undetermined,
        violations=found.violations or None,
    )


class PolicyArguments(PlannedArguments, PolicyFields):
    max_wait: float = Field(
        default=DEFAULT_MAX_WAIT,
        ge=0.1,
        le=MAX_SECONDS,
        description="Seconds that one chunk of actions may take to come.",
    )


@tool("Run a policy", "moves", fits=has_an_arm, reaches_the_hub=True)
async def run_policy(session: Session, arguments: PolicyArguments) -> AnyRunView:
    """Runs a trained LeRobot policy, which must pass check_policy. Each chunk of its actions is smoothed and certified
    with a way to stop. It has `succeeded` once the arm rests at the goal; else it is `stopped` when it settles or at
    max_duration. A dry run certifies the first chunk."""
    request = Request(steps=(await policy_step(session, arguments),), speed=arguments.speed)
    run = await await_run(session, arguments, Run(request=request, execute=True, closed_loop=True))
    return AnyRunView.of(session.node.robot, run)
