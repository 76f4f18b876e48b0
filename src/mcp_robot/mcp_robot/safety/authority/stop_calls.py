"""The messages that a stop sends on the hotline, to the adapter and to the bridges."""

from pathlib import Path
from typing import Literal

from mcp_robot.contracts.calls import Arrival, Control
from mcp_robot.safety.authority.hotline import Call

type StopKind = Literal["stop", "stop_controller", "emergency_stop", "disarm"]

# A frozen bridge holds up the reply to a stop for this long, and never the braking.
BRIDGE_SECONDS = 1.0


def stop_adapters(home: Path, kind: StopKind, call: Control, every_stack: bool = False) -> Call:
    """Sends a stop to the adapters. Each answers with its stack's identity and perhaps a `problem`.

    Except for `disarm`, it answers only once its robot is at rest.
    """
    return Call("adapter", home, {"kind": kind, "call": call.model_dump()}, every_stack)


def stop_jobs(home: Path, by: Arrival | None = None, every_stack: bool = False) -> Call:
    """Tells each bridge to end those of its jobs that drive a robot."""
    return Call("bridge", home, {"stop": (by or Arrival()).model_dump()}, every_stack)


def let_bridges_catch_up(home: Path) -> None:
    """Has each bridge read what it was sent so far, so that later requests are known to follow every stop."""
    Call("bridge", home, {}).answers(BRIDGE_SECONDS)
