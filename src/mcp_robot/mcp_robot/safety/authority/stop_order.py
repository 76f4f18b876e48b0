"""Decides which requests a stop has voided.

A request may be held up anywhere on its way: in a pipe, in a frozen bridge, in DDS or on a thread. So it carries the
earliest time at which it can have been sent, and is void if any stop has taken effect since. The only exception is a
stop that it is known to follow, because both came down the same stream. A delay can thus never let a motion through.
"""

import threading
import time
from dataclasses import dataclass

from mcp_robot.contracts.calls import Arrival

# Only the latest stops of this many streams are kept. A request is in at most one of them, so an older stream's stop
# voids nothing more.
_STREAMS_KEPT = 2


@dataclass(frozen=True)
class _LastStop:
    at_ns: int
    position: int


class StopOrder:
    """Remembers the latest stops, so that no request can race past one.

    A stop calls `note` and then looks for work to end. New work registers itself and then asks `voids`. So at least one
    of the two always sees the other.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._of_all: dict[str, _LastStop] = {}
        self._of_controllers: dict[str, _LastStop] = {}

    def note(self, stop: Arrival | None, only_controllers: bool = False) -> None:
        stream, position = (stop.stream, stop.position) if stop else ("", 0)
        with self._lock:
            last = self._of_controllers if only_controllers else self._of_all
            if earlier := last.pop(stream, None):
                position = max(position, earlier.position)
            last[stream] = _LastStop(time.monotonic_ns(), position)
            if len(last) > _STREAMS_KEPT:
                del last[next(iter(last))]

    def voids(self, request: Arrival, is_controller: bool = False) -> bool:
        with self._lock:
            stops = [*self._of_all.items(), *(self._of_controllers.items() if is_controller else ())]
        return any(
            request.position < stop.position if stream == request.stream != "" else request.earliest_ns < stop.at_ns
            for stream, stop in stops
        )
