"""Clears away what a stack leaves behind when it is killed."""

import fcntl
import itertools
import json
import os
import signal
import time
from contextlib import suppress
from pathlib import Path

from mcp_robot_bringup.home import Home

# Nodes are told to end when their supervisor dies, and the adapter may be braking.
_GRACE_SECONDS = 3.0
_POLL_SECONDS = 0.02
# Fast DDS makes a segment's lock file a moment before it locks it.
_YOUNGEST_SEGMENT_SECONDS = 10.0


def _arguments_of(pid: int | str) -> list[bytes]:
    """Returns a process's command line, which is empty if the process has ended."""
    try:
        return Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0")[:-1]
    except OSError:
        return []


def _nodes_of(home: Home) -> list[int]:
    """Returns the process ids of a home's nodes.

    Under the supervisor and under launch alike, those are the processes that were given the home's parameter file.
    """
    mark = (b"--params-file", os.fsencode(home.parameters_file))
    processes = {int(entry.name): _arguments_of(entry.name) for entry in Path("/proc").glob("[0-9]*")}
    return [pid for pid, words in processes.items() if mark in itertools.pairwise(words)]


def _end_orphans(home: Home) -> None:
    if home.stack_is_running() and _arguments_of(json.loads(home.stack_file.read_bytes())["supervisor_pid"]):
        return
    deadline = time.monotonic() + _GRACE_SECONDS
    while (orphans := _nodes_of(home)) and time.monotonic() < deadline + _GRACE_SECONDS:
        for pid in orphans if time.monotonic() > deadline else ():
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(_POLL_SECONDS)
    # A process loses its arguments a moment before it lets go of its locks.
    while home.stack_is_running() and time.monotonic() < deadline + _GRACE_SECONDS:
        time.sleep(_POLL_SECONDS)


def free_shared_memory(folder: Path = Path("/dev/shm")) -> None:
    """Deletes the shared-memory segments of this user's Fast DDS participants that have ended.

    A live participant keeps its segment's lock file locked.
    """
    for lock_file in folder.glob(f"fastrtps_{'[0-9a-f]' * 16}_el"):
        with suppress(OSError), lock_file.open("rb") as lock:
            status = os.fstat(lock.fileno())
            if status.st_uid == os.getuid() and time.time() - status.st_mtime > _YOUNGEST_SEGMENT_SECONDS:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                lock_file.with_name(lock_file.name.removesuffix("_el")).unlink(missing_ok=True)
                lock_file.unlink()


def clear_leftovers(home: Home) -> None:
    """Ends orphaned nodes and frees shared memory, but leaves a running stack alone.

    Call it only while holding the `Home.doorway` lock.
    """
    _end_orphans(home)
    free_shared_memory()
