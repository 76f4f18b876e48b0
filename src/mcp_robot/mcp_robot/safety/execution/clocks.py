"""Keeps the robot's time during one chunk. After a tick, `now` is the earliest stamp for the next reading."""

import threading
import time
from collections.abc import Callable

from mcp_robot.runtime.determinism import FrozenClock
from mcp_robot.safety.execution.drivers import TICK, SensorSource


class Lockstep:
    """The twin advances only when it is asked to, so runs repeat bit for bit.

    `step` advances it by so many nanoseconds, and returns its new stamp. At a `pace` of zero, no tick waits.
    """

    def __init__(self, step: Callable[[int], int], pace: float, start_ns: int) -> None:
        self._step, self._pace = step, pace
        self._start, self.now = FrozenClock(start_ns), FrozenClock(start_ns)
        self._due = time.monotonic()
        self.ticks = 0

    @property
    def elapsed(self) -> float:
        return (self.now.now_ns - self._start.now_ns) / 1e9

    def tick(self, hurry: threading.Event, seconds: float = TICK) -> None:
        """Advances, and then keeps to the pace unless `hurry` is set."""
        stamp_ns = self._step(max(round(seconds * 1e9), 1))
        self.now, self.ticks = self.now.advanced(stamp_ns - self.now.now_ns), self.ticks + 1
        if self._pace:
            # Time that was lost is not made up in a burst.
            self._due = max(self._due + seconds / self._pace, time.monotonic() - TICK)
            hurry.wait(self._due - time.monotonic())


class WallClock:
    """Ticks in real time, for a real robot.

    Its stamps are only compared with each other, as its clock may differ from ours.
    """

    def __init__(self, sensors: SensorSource, start_ns: int) -> None:
        self._sensors, self.now = sensors, FrozenClock(start_ns)
        self._began = self._due = time.monotonic()
        self.ticks = 0

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began

    def tick(self, hurry: threading.Event, seconds: float = TICK) -> None:
        self._due = max(self._due + seconds, time.monotonic())
        hurry.wait(self._due - time.monotonic())
        self.now, self.ticks = FrozenClock(max(self._sensors.stamp_ns, self.now.now_ns + 1)), self.ticks + 1


type Clock = Lockstep | WallClock
