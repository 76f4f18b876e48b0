"""Where requests enter the bridge: each gets its place in the order of requests, and a stop is begun at once.

`mcp_robot.safety.authority.stop_order` decides which requests a stop voids. It needs the earliest time at which a
request can have been sent, which is the last time at which its transport had no unread input. The transports check for
that often, and before any stop is answered.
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
from mcp_robot.runtime.deadlines import wait_until
from mcp_robot.safety.authority.hotline import Listener
from mcp_robot.safety.authority.stop_calls import BRIDGE_SECONDS, StopKind
from mcp_robot_bridge.stopper import Rest, Stopper
from mcp_robot_lerobot.jobs import Jobs

LOOK_SECONDS = 0.05
# A longer message is parsed here only if it has the word "stop" in it.
_SHORT_MESSAGE = 4096


@dataclass(frozen=True)
class Receipt:
    arrival: Arrival
    # If the request is a stop that has already begun, this is its future result.
    stop: Future[Rest] | None = None


# The SDK runs each handler in the context of the task that delivered its message.
RECEIPT: ContextVar[Receipt] = ContextVar("receipt")


def alone(earliest_ns: int) -> Arrival:
    """Returns the arrival of a new stream's first request. `earliest_ns` is on the monotonic clock."""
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
    # These are the names of the stop tools that this server offers.
    stopping_tools: Collection[str]

    def receive(self, message: bytes, arrival: Arrival) -> tuple[bytes, Receipt]:
        """Returns the message to pass on to the SDK, and its receipt.

        A stop is begun at once, and is passed on without its arguments, which the SDK might refuse.
        """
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
        """Listens on the hotline for the stops of every client of this home, and ends the jobs that they void.

        `is_caught_up` makes the transport check for unread input. It is called on another thread.
        """

        def answer(message: Any) -> bool:
            if "stop" in message:
                self.jobs.stop(Arrival.model_validate(message["stop"]))
            return wait_until(is_caught_up, BRIDGE_SECONDS / 2)

        return Listener("bridge", self.home, answer)
