"""Deadlines that a busy machine stretches, in a simulation. Simulated time waits, so being late does no harm there."""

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
# Seconds after a freeze for which no deadline is stretched. The other nodes have given this one up meanwhile.
_AFTER_A_FREEZE = 5.0
_is_simulated, _thawed, _asking = False, -math.inf, threading.Lock()


def notice_freezes() -> None:
    """Before any thread is started. A blocked SIGCONT still thaws the process, and then waits to be asked for."""
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGCONT})


def _was_just_frozen() -> bool:
    global _thawed
    with _asking:
        if signal.sigtimedwait({signal.SIGCONT}, 0):
            _thawed = time.monotonic()
        return time.monotonic() - _thawed < _AFTER_A_FREEZE


def allow_for_load(is_simulated: bool) -> None:
    """For the whole process, as that runs one node."""
    global _is_simulated
    _is_simulated = is_simulated


def stretch() -> int:
    """How many times longer than on an idle machine any work may take just now. On hardware that is no excuse."""
    if not _is_simulated or _was_just_frozen():
        return 1
    last_minute, _, _, tasks, _ = Path("/proc/loadavg").read_text().split()
    runnable = max(int(float(last_minute)), int(tasks.partition("/")[0]))
    return min(max(runnable // _CORES, 1), _MOST_STRETCH)


def is_over(seconds: float, limit: float) -> bool:
    return seconds > limit and seconds > limit * stretch()


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._began, self._seconds = time.monotonic(), seconds

    def left(self) -> float:
        """Ask again after waiting so long, as it may have been stretched by then."""
        waited = time.monotonic() - self._began
        return self._seconds * (1 if waited < self._seconds else stretch()) - waited

    @property
    def has_passed(self) -> bool:
        return self.left() < 0.0


def result_within[T](future: Future[T], seconds: float) -> T:
    """Raises a TimeoutError."""
    deadline = Deadline(seconds)
    while not future.done() and (left := deadline.left()) > 0.0:
        wait([future], left)
    return future.result(0.0)


def patient_clock() -> Callable[[], float]:
    """Seconds that pass more slowly by the stretch."""
    last = seconds = time.monotonic()

    def now() -> float:
        nonlocal last, seconds
        before, last = last, time.monotonic()
        seconds += (last - before) / stretch()
        return seconds

    return now
