"""Picks the executor for each kind of command to the joints. A vehicle's supervisor picks that of a travel."""

import threading

from mcp_robot.contracts.execution import Redemption
from mcp_robot.contracts.violations import refusal
from mcp_robot.model.reading import Reading
from mcp_robot.safety.execution.clocks import Clock
from mcp_robot.safety.execution.context import ExecutionContext
from mcp_robot.safety.execution.joint_executor import GripExecutor, JointExecutor, VacuumExecutor
from mcp_robot.safety.execution.trajectory_executor import TrajectoryExecutor

_BY_KIND = {"move": TrajectoryExecutor, "grip": GripExecutor, "wait": JointExecutor}


def executor_for(
    context: ExecutionContext, stop: threading.Event, redemption: Redemption, clock: Clock, first: Reading
) -> JointExecutor:
    if context.bodies.robot.group(redemption.chunk.action.group) is not context.bodies.group:
        raise refusal("not_permitted", "That certificate is for another group.")
    kind = redemption.chunk.action.kind
    executor = VacuumExecutor if kind == "grip" and context.bodies.group.suction else _BY_KIND[kind]
    return executor(context, stop, redemption, clock, first)
