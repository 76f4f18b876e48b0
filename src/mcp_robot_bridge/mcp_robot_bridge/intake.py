"""Where requests enter the bridge. Each gets its place in the order of requests here, and a stop sets out from here.

`mcp_robot.safety.authority.stop_order` has the rule. It needs the earliest time at which a request can have been
sent, which is the last time at which its transport was seen to be empty. The transports look often, and before any
stop is answered.
"""

import json
import secrets
import select
from collections.abc import Callable, Collection
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from mcp_robot.contracts.calls import Arrival
from mcp_robot.safety.authority.hotline import Listener
from mcp_robot.safety.authority.stop_calls import BRIDGE_SECONDS, StopKind
from mcp_robot_bridge.stopper import Rest, Stopper
from mcp_robot_lerobot.jobs import Jobs
from mcp_robot_ros.clients import wait_until

LOOK_SECONDS = 0.05
# A longer message is parsed here only if it has the word "stop" in it.
_SHORT_MESSAGE = 4096


@dataclass(frozen=True)
class Receipt:
    arrival: Arrival
    # The stop that the request is, if that has begun.
    stop: Future[Rest] | None = None


# The SDK runs each handler in the context of the task that delivered its message.
RECEIPT: ContextVar[Receipt] = ContextVar("receipt")


def alone(earliest_ns: int) -> Arrival:
    """The first request of a new stream."""
    return Arrival(stream=secrets.token_hex(8), earliest_ns=earliest_ns)


def has_unread_input(descriptor: int, within: float = 0.0) -> bool:
    poll = select.poll()
    poll.register(descriptor, select.POLLIN)
    return bool(poll.poll(within * 1000))


@dataclass(frozen=True)
class Intake:
    home: Path
    jobs: Jobs
    stopper: Stopper | None
    # The names of those that this server offers.
    stopping_tools: Collection[str]

    def receive(self, message: bytes, arrival: Arrival) -> tuple[bytes, Receipt]:
        """Begins a stop at once, and passes it on without its arguments, which the SDK might refuse."""
        if self.stopper and (len(message) <= _SHORT_MESSAGE or b"stop" in message):
            with suppress(ValueError, RecursionError):
                match request := json.loads(message.decode(errors="replace"), strict=False):
                    case {"method": "tools/call", "params": {"name": str(tool)} as given} if (
                        tool in self.stopping_tools
                    ):
                        arguments = given.get("arguments")
                        reason = arguments.get("reason") if isinstance(arguments, dict) else None
                        stop = self.stopper.begin(cast(StopKind, tool), arrival, reason)
                        kept = {key: value for key, value in given.items() if key in ("name", "_meta")}
                        return json.dumps(request | {"params": kept}).encode(), Receipt(arrival, stop)
        return message, Receipt(arrival)

    def hear_of_stops(self, is_caught_up: Callable[[], bool]) -> Listener:
        """Of every client of this home. `is_caught_up` makes the transport look, and is called on another thread."""

        def answer(message: Any) -> bool:
            if "stop" in message:
                self.jobs.stop(Arrival.model_validate(message["stop"]))
            return wait_until(is_caught_up, BRIDGE_SECONDS / 2)

        return Listener("bridge", self.home, answer)
