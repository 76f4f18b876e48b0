"""The operator's release, which opens every hand that has something between its fingers."""

import threading
from collections.abc import Callable, Sequence
from functools import partial

from mcp_robot.contracts.calls import GetSnapshot
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.safety.execution.clocks import Clock
from mcp_robot.safety.execution.context import ExecutionContext
from mcp_robot.safety.execution.letting_go import let_go
from mcp_robot.stack.every_arm import attempt_each


def _closed_on_something(hands: Sequence[ExecutionContext]) -> Sequence[ExecutionContext]:
    """Returns the hands that squeeze or hold. If the world node cannot say which those are, it returns them all."""
    try:
        states = hands[0].snapshot(GetSnapshot(not_before_ns=hands[0].sensors.stamp_ns)).states
    except Refusal:
        return hands
    if not (closed := {state.group for state in states if state.squeezing or state.held}):
        raise refusal("not_permitted", "No hand squeezes or holds anything, so none was opened.")
    return [hand for hand in hands if hand.bodies.group.key in closed]


def release(
    hands: Sequence[ExecutionContext], clock_from: Callable[[ExecutionContext, int], Clock], stop: threading.Event
) -> None:
    """Opens the hands one after another. A robot's only hand opens whether or not it is known to hold anything."""
    first, *rest = _closed_on_something(hands) if len(hands) > 1 else hands

    def open_one(hand: ExecutionContext) -> None:
        if stop.is_set() and hand is not first:
            raise refusal("unavailable", f"A stop came before the {hand.bodies.group.title} had let go.")
        let_go(hand, partial(clock_from, hand), stop)

    attempt_each(open_one, (first, *rest))
