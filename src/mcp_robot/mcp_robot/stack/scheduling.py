"""Real-time scheduling for the threads that a control tick waits for. It needs the system's permission."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# These nodes watch or drive a real robot, which goes on while they are late.
PUNCTUAL = ("adapter", "wasm_controller", "driver")
# These are low among real-time priorities: ros2_control's own loop runs at 50. Zero is normal scheduling.
NORMAL, BESIDE_THE_LOOP, LOOP = 0, 5, 10
_NICEST = 19
_ALL_CORES = os.sched_getaffinity(0)


def set_priority(priority: int, thread_id: int = 0, inherited: bool = False) -> bool:
    """Sets the priority of a thread, by default the calling one. Returns whether a real-time priority was granted.

    Only with `inherited` do the threads and processes that it starts get it too.
    """
    policy = (os.SCHED_FIFO if priority else os.SCHED_OTHER) | (0 if inherited else os.SCHED_RESET_ON_FORK)
    try:
        os.sched_setscheduler(thread_id, policy, os.sched_param(priority))
    except OSError:
        return False
    return bool(priority)


@contextmanager
def normal_priority() -> Iterator[None]:
    before = os.sched_getparam(0).sched_priority
    set_priority(NORMAL, inherited=True)
    try:
        yield
    finally:
        set_priority(before, inherited=True)


def _all_threads() -> list[int]:
    return [int(task.name) for task in Path("/proc/self/task").iterdir()]


def set_priority_of_the_other_threads(priority: int) -> None:
    """Sets the priority of every other thread, including those of DDS, through which every message passes."""
    for thread_id in _all_threads():
        if thread_id != threading.get_native_id():
            set_priority(priority, thread_id)


def watch_in_real_time() -> None:
    """Gives the whole process real-time priority where that is permitted, so that it watches a robot under any load."""
    set_priority_of_the_other_threads(BESIDE_THE_LOOP)
    set_priority(BESIDE_THE_LOOP, inherited=True)


def give_way_to_the_watchers() -> None:
    """Gives this process the lowest priority, unless real-time scheduling is permitted.

    Without real time, that is the only way to put the nodes that watch the robot first. A new client makes every node
    do discovery at once, which fills two cores for longer than the time-out.
    """
    if set_priority(BESIDE_THE_LOOP):
        set_priority(NORMAL)
        return
    for thread_id in _all_threads():
        with suppress(ProcessLookupError):
            os.setpriority(os.PRIO_PROCESS, thread_id, _NICEST)


def _keep_to(cores: set[int], thread_id: int) -> None:
    # The thread may have ended meanwhile.
    with suppress(ProcessLookupError):
        os.sched_setaffinity(thread_id, cores)


def _is_below_the_loop(thread_id: int) -> bool:
    with suppress(ProcessLookupError):
        return os.sched_getparam(thread_id).sched_priority < LOOP
    return False


def _python_threads() -> list[int]:
    return [thread.native_id for thread in threading.enumerate() if thread.native_id]


@contextmanager
def on_one_core() -> Iterator[None]:
    """Pins the calling loop, and the Python threads of lower priority, to one core.

    Python's global lock knows no priorities, but on one core a thread cannot even ask for it while a higher one has
    work. Keep this brief, as the threads cannot escape a busy core.
    """
    cores = sorted(_ALL_CORES)
    for thread_id in (0, *filter(_is_below_the_loop, _python_threads())):
        _keep_to({cores[os.getpid() % len(cores)]}, thread_id)
    try:
        yield
    finally:
        for thread_id in _python_threads():
            _keep_to(_ALL_CORES, thread_id)
