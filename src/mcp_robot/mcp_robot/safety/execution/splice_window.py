"""Hands a chunk that joins the running one from the thread that redeems it to the one that drives."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field

from mcp_robot.contracts.calls import Join
from mcp_robot.contracts.execution import Joined, Redemption
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.runtime.deadlines import Deadline, result_within

# A stop gives no signal here, so a wait looks for one this often.
_LOOK_SECONDS = 0.005


def too_late() -> Refusal:
    return refusal("stale_state", "The chunk came too late to take over from the moving arm.")


@dataclass(frozen=True)
class Offer:
    """A chunk that is offered to join the running one. With no redemption, it declines the invitation to join."""

    call: Join
    redemption: Redemption | None
    answer: Future[Joined] = field(default_factory=Future)


class SpliceWindow:
    """The time during which the running chunk accepts one offer of a successor.

    When it opens, `announce` is given the seconds into the running chunk, and the stamp of the state at that time.
    """

    def __init__(self, announce: Callable[[float, int], None]) -> None:
        self._announce, self._changed = announce, threading.Condition()
        self._is_open = False
        self._offer: Offer | None = None

    def open(self, elapsed: float, stamp_ns: int) -> None:
        with self._changed:
            self._is_open = True
        self._announce(elapsed, stamp_ns)

    def offer(self, offer: Offer, timeout: float) -> Joined:
        with self._changed:
            if not self._is_open:
                raise too_late()
            self._is_open, self._offer = False, offer
            self._changed.notify_all()
        return result_within(offer.answer, timeout)

    def wait(self, seconds: float, stop: threading.Event) -> None:
        """Waits for an offer or a stop, for `seconds` at most. No offer is accepted afterwards."""
        deadline = Deadline(seconds)
        with self._changed:
            while self._is_open and not stop.is_set() and not deadline.has_passed:
                self._changed.wait(_LOOK_SECONDS)
            self._is_open = False

    def take(self) -> Offer | None:
        with self._changed:
            offer, self._offer = self._offer, None
        return offer

    def close(self) -> None:
        with self._changed:
            self._is_open = False
        if offer := self.take():
            offer.answer.set_exception(too_late())
