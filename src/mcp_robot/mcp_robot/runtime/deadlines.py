"""Deadlines that grow with the machine's load in a simulation, where time waits and being late does no harm."""

import math
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from pathlib import Path

_CORES = len(os.sched_getaffinity(0))
_MOST_STRETCH = 30
# No deadline is stretched for this many seconds after a freeze, as the other nodes have given this one up.
_AFTER_A_FREEZE = 5.0
# A condition that gives no event to wait on, such as DDS discovery, is polled at this period, in seconds.
_POLL_SECONDS = 0.01
_is_simulated, _thawed, _asking = False, -math.inf, threading.Lock()


def notice_freezes() -> None:
    """Lets this module notice that the process was suspended. Call it before any thread is started.

    It blocks SIGCONT. That signal still resumes the process, and then stays pending until it is looked for.
    """
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGCONT})


def _was_just_frozen() -> bool:
    global _thawed
    with _asking:
        if signal.sigtimedwait({signal.SIGCONT}, 0):
            _thawed = time.monotonic()
        return time.monotonic() - _thawed < _AFTER_A_FREEZE


def allow_for_load(is_simulated: bool) -> None:
    """Turns the stretching of deadlines on or off for the whole process."""
    global _is_simulated
    _is_simulated = is_simulated


def stretch() -> int:
    """Returns how many times longer work may take now than on an idle machine. On hardware it is always 1."""
    if not _is_simulated or _was_just_frozen():
        return 1
    last_minute, _, _, tasks, _ = Path("/proc/loadavg").read_text().split()
    runnable = max(int(float(last_minute)), int(tasks.partition("/")[0]))
    return min(max(runnable // _CORES, 1), _MOST_STRETCH)


def is_over(seconds: float, limit: float) -> bool:
    """True if `seconds` exceeds `limit`, even after the limit is stretched for the load."""
    return seconds > limit and seconds > limit * stretch()


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._began, self._seconds = time.monotonic(), seconds

    def left(self) -> float:
        """Returns the seconds left. Ask again after waiting them out, as the deadline may have been stretched."""
        waited = time.monotonic() - self._began
        return self._seconds * (1 if waited < self._seconds else stretch()) - waited

    @property
    def has_passed(self) -> bool:
        return self.left() < 0.0


def result_within[T](future: Future[T], seconds: float) -> T:
    """Waits for the future's result. Raises a TimeoutError once `seconds`, stretched for the load, have passed."""
    deadline = Deadline(seconds)
    while not future.done() and (left := deadline.left()) > 0.0:
        wait([future], left)
    return future.result(0.0)


def patient_clock() -> Callable[[], float]:
    """Returns a monotonic clock, in seconds, that runs slower by the factor that `stretch` gives."""
    last = seconds = time.monotonic()

    def now() -> float:
        nonlocal last, seconds
        before, last = last, time.monotonic()
        seconds += (last - before) / stretch()
        return seconds

    return now


def wait_until(condition: Callable[[], bool], timeout: float) -> bool:
    """Polls `condition`. Returns False if it is still false after `timeout` seconds."""
    deadline = Deadline(timeout)
    while not condition():
        if deadline.has_passed:
            return False
        time.sleep(_POLL_SECONDS)
    return True
