"""The robot's time during one chunk. After a tick, `now` is the least stamp of the next reading."""

import threading
import time

from mcp_robot.contracts.calls import StepTwin
from mcp_robot.contracts.stack import TwinTime
from mcp_robot.runtime.determinism import FrozenClock
from mcp_robot_nodes.drivers.sensors import Sensors
from mcp_robot_ros.clients import ServiceClient
from mcp_robot_ros.settings import Settings

# The monitor's period.
TICK = 0.02


class Lockstep:
    """The twin advances only when it is asked to, so runs repeat bit for bit."""

    def __init__(self, step: ServiceClient[StepTwin, TwinTime], settings: Settings, start_ns: int) -> None:
        self._step, self._timeout = step, settings.response_timeout
        self._pace = 0.0 if settings.mode == "kinematic" else settings.pace
        self._start, self.now = FrozenClock(start_ns), FrozenClock(start_ns)
        self._due = time.monotonic()
        self.ticks = 0

    @property
    def elapsed(self) -> float:
        return (self.now.now_ns - self._start.now_ns) / 1e9

    def tick(self, hurry: threading.Event, seconds: float = TICK) -> None:
        """Advances, and then keeps to the pace unless `hurry` is set."""
        stepped = self._step(StepTwin(duration_ns=max(round(seconds * 1e9), 1)), 2 * self._timeout)
        self.now, self.ticks = self.now.advanced(stepped.stamp_ns - self.now.now_ns), self.ticks + 1
        if self._pace:
            # Time that was lost is not made up in a burst.
            self._due = max(self._due + seconds / self._pace, time.monotonic() - TICK)
            hurry.wait(self._due - time.monotonic())


class WallClock:
    """A real robot waits for nobody. Its stamps are only compared with each other, as its clock may be another."""

    def __init__(self, sensors: Sensors, start_ns: int) -> None:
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
