"""Opens the fingers for the operator with no certificate, whatever the verifier would say of the object's fall."""

import threading
from collections.abc import Callable
from contextlib import suppress

from mcp_robot.contracts.calls import GetSnapshot
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.model.objects.grasp import WIDTH_TOLERANCE
from mcp_robot.model.parts.suction import Suction
from mcp_robot.safety.execution.clocks import Clock
from mcp_robot.safety.execution.context import ExecutionContext
from mcp_robot.safety.monitors.rest import SETTLING_LIMIT

# The fingers open by only this many metres, as nothing checks what is beside them.
_OPENING = 0.01


def _vent(context: ExecutionContext, cup: Suction, clock: Clock, stop: threading.Event) -> None:
    context.controllers.switch_vacuum(False)
    while not stop.is_set() and clock.elapsed < cup.seal_time + SETTLING_LIMIT:
        clock.tick(stop)
    if context.sensors.read(clock.now.now_ns).grip_force:
        raise refusal("tracking_error", "The cup is still sealed, with the vacuum switched off.")
    with suppress(Refusal):
        context.measure(GetSnapshot(not_before_ns=clock.now.now_ns))


def let_go(context: ExecutionContext, clock_from: Callable[[int], Clock], stop: threading.Event) -> None:
    """Returns once the fingers are measured to be open, and what they held has had time to fall."""
    group, first = context.bodies.group, context.sensors.read()
    if group.suction:
        _vent(context, group.suction, clock_from(first.stamp_ns), stop)
        return
    gripper, clock = group.hand.gripper, clock_from(first.stamp_ns)
    width = min(first.gripper_width + _OPENING, group.hand.max_width)
    goal = context.controllers.grip(width, gripper.default_force)
    while not stop.is_set() and clock.elapsed < _OPENING / gripper.speed + SETTLING_LIMIT:
        clock.tick(stop)
    reached = context.sensors.read(clock.now.now_ns).gripper_width
    if reached < width - WIDTH_TOLERANCE:
        goal.cancel_and_wait(context.timeouts.response)
        message = f"The gripper stopped at {reached:.4f} m instead of {width:.4f} m."
        raise refusal("tracking_error", message, value=reached, limit=width, unit="m")
    # The fingers are open, whether or not the world node is there to learn of it.
    with suppress(Refusal):
        context.measure(GetSnapshot(not_before_ns=clock.now.now_ns, commanded_width=width))
