"""Keeps a loop to its period by the wall clock."""

import time
from collections import deque
from collections.abc import Callable

# A sleep ends late by a varying amount, so the last part of the wait is a busy loop.
_AWAKE_SECONDS = 0.0004
# A tick that is later than this share of the period moves the schedule instead of being caught up with.
_CAUGHT_UP_SHARE = 0.02
_OVERRUN_WINDOW = 100
_MOST_OVERRUNS = 10


class Rate:
    """Paces a loop to `period` (s). With a period of zero, the loop runs as fast as possible."""

    def __init__(
        self, period: float, sleep: Callable[[float], None] = time.sleep, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._period, self._sleep, self._clock = period, sleep, clock
        self._began = self._due = clock()

    def wait(self) -> float:
        """Waits until the next tick is due. Returns by how much (s) the period that has passed missed its length."""
        self._due += self._period
        if (remaining := self._due - self._clock() - _AWAKE_SECONDS) > 0.0:
            self._sleep(remaining)
        while (now := self._clock()) < self._due:
            pass
        length, self._began = now - self._began, now
        # Late ticks are never made up in a burst, since the robot would get all their steps at once.
        if now - self._due > _CAUGHT_UP_SHARE * self._period:
            self._due = now
        return abs(length - self._period) if self._period else 0.0


class Overruns:
    """Counts recent late ticks. One does no harm, but many mean that this machine cannot run this controller."""

    def __init__(self) -> None:
        self._recent: deque[bool] = deque(maxlen=_OVERRUN_WINDOW)

    def too_many(self, overran: bool) -> bool:
        self._recent.append(overran)
        return overran and sum(self._recent) >= _MOST_OVERRUNS

    def __str__(self) -> str:
        return f"{sum(self._recent)} of the last {len(self._recent)} ticks took longer than the period."
