"""Keeps a drone where it is between motions, where PX4 cannot: its hold mode needs a global position."""

import threading
import time
from collections.abc import Callable

from mcp_robot.runtime.ending import or_exit

_PERIOD = 0.05


class Hover:
    def __init__(self) -> None:
        self._sending, self._turn = threading.Lock(), 0

    def begin(self, send: Callable[[], bool]) -> None:
        """Starts a thread that calls `send` periodically. That repeats the setpoint, and returns whether to go on."""
        with self._sending:
            self._turn = turn = self._turn + 1

        def repeat() -> None:
            while True:
                with self._sending:
                    if turn != self._turn or not send():
                        return
                time.sleep(_PERIOD)

        threading.Thread(target=or_exit(repeat), name="hover", daemon=True).start()

    def end(self) -> None:
        """Stops hovering. No setpoint is sent once this returns."""
        with self._sending:
            self._turn += 1
