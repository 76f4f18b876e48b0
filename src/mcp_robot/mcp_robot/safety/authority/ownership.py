"""Gives the robot to one owner at a time: one chunk, or the controllers that take turns in one stream."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

from mcp_robot.contracts.calls import Arrival
from mcp_robot.contracts.violations import refusal
from mcp_robot.runtime.deadlines import Deadline
from mcp_robot.safety.authority.stop_order import StopOrder

type Use = Literal["moving", "controller"]


class Stop(threading.Event):
    """Asks an owner to bring the robot to rest."""

    _callback: Callable[[], None] | None = None

    def set(self) -> None:
        super().set()
        if callback := self._callback:
            callback()

    def then(self, callback: Callable[[], None]) -> None:
        """Sets the callback for a stop. It is called at once if the stop is set already, and may be called twice."""
        self._callback = callback
        if self.is_set():
            callback()


class Ownership:
    """Tracks who is moving the robot, and asks them to stop.

    A stop that gives its own arrival spares the requests known to follow it. Any other stop ends everything.
    """

    def __init__(self, require_armed: Callable[[], None]) -> None:
        self._require_armed = require_armed
        self._changed = threading.Condition()
        self._owners: dict[Stop, tuple[Use, Arrival]] = {}
        self._order = StopOrder()
        self.claims = 0

    @property
    def use(self) -> Use | Literal["idle"]:
        return next((use for use, _ in self._owners.copy().values()), "idle")

    @contextmanager
    def claim(self, use: Use, even_if_locked_out: bool = False, arrival: Arrival | None = None) -> Iterator[Stop]:
        """Takes the robot and yields the owner's Stop. Refuses if the robot is busy or locked out.

        The Stop is set from the start if a stop has come since the request's `arrival`.
        """
        stop, arrival = Stop(), arrival or Arrival(earliest_ns=time.monotonic_ns())
        if not even_if_locked_out:
            self._require_armed()
        with self._changed:
            if self.use != "idle" and (self.use, use) != ("controller", "controller"):
                raise refusal("busy", f"The adapter is running a {'chunk' if self.use == 'moving' else 'controller'}.")
            self._owners[stop] = use, arrival
            self.claims += 1
        try:
            if self._order.voids(arrival, use == "controller"):
                stop.set()
            yield stop
        finally:
            with self._changed:
                del self._owners[stop]
                self._changed.notify_all()

    def ask_to_stop(self, by: Arrival | None = None, only_controllers: bool = False) -> list[Stop]:
        self._order.note(by, only_controllers)
        with self._changed:
            owners = list(self._owners.items())
        stops = [stop for stop, (use, arrival) in owners if self._order.voids(arrival, use == "controller")]
        for stop in stops:
            stop.set()
        return stops

    def halt(self, timeout: float, by: Arrival | None = None, only_controllers: bool = False) -> None:
        """Asks the owners to stop, and returns once the robot is at rest. Refuses after `timeout` seconds."""
        stops = self.ask_to_stop(by, only_controllers)
        deadline = Deadline(timeout)
        with self._changed:
            while not self._changed.wait_for(lambda: self._owners.keys().isdisjoint(stops), deadline.left()):
                if deadline.has_passed:
                    raise refusal("unavailable", f"The robot has not come to rest within {timeout:g} s.")
