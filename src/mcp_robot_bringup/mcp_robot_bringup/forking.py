"""Starts a node as a copy of this process, which has already loaded what all nodes need.

Loading takes most of a node's start, so a stack does it once. ROS itself is initialised only in the copies.
"""

import ctypes
import importlib
import multiprocessing
import os
import runpy
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.process import BaseProcess
from pathlib import Path

from mcp_robot_bringup.home import Home
from mcp_robot_ros.loading import loading_for_good

ENDING_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_PR_SET_PDEATHSIG = 1
# LTTng has renamed its functions in release 2.13.
_TRACER_PREFIXES = ("lttng_ust_", "ust_")
_SIGNAL_SET_BYTES = 128


def _call_the_tracer_around_forks() -> None:
    """ROS links the tracer LTTng, whose threads start on import. A copy must not inherit a lock that they hold."""
    mapped = {line.split(maxsplit=5)[-1] for line in os.fsdecode(Path("/proc/self/maps").read_bytes()).splitlines()}
    libraries = [ctypes.CDLL(path) for path in mapped if Path(path).name.startswith("liblttng-ust")]

    def hook(library: ctypes.CDLL, name: str, signals: object) -> Callable[[], object]:
        return lambda: library[name](signals)

    for library, prefix in ((library, prefix) for library in libraries for prefix in _TRACER_PREFIXES):
        # The lookup also finds a dependency's functions, so the first library that has them is the only one taken.
        if hasattr(library, f"{prefix}before_fork"):
            signals = ctypes.create_string_buffer(_SIGNAL_SET_BYTES)
            os.register_at_fork(
                before=hook(library, f"{prefix}before_fork", signals),
                after_in_parent=hook(library, f"{prefix}after_fork_parent", signals),
                after_in_child=hook(library, f"{prefix}after_fork_child", signals),
            )
            return


def prepare(home: Home) -> None:
    """Loads what the nodes share. Whatever fails here fails again in a node, which then reports it."""
    with loading_for_good(), suppress(Exception):
        importlib.import_module("mcp_robot_bringup.preloading").preload(home)
    _call_the_tracer_around_forks()


def _show_command(command: list[str]) -> bool:
    """Overwrites the command line that `ps` shows for this process. Returns False if there is no room for it."""
    start, end = map(int, Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[45:47])
    line = b"\0".join(map(os.fsencode, command))
    if fits := len(line) < end - start:
        ctypes.memmove(start, line.ljust(end - start, b"\0"), end - start)
    return fits


def _become(command: list[str]) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
    for number in ENDING_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, ENDING_SIGNALS)
    if not _show_command(command):
        os.execv(command[0], command)
    sys.orig_argv, sys.argv = command, command[1:]
    # A tool that hooks into the start of each Python process gets to see this one too.
    if customization := sys.modules.get("sitecustomize"):
        importlib.reload(customization)
    runpy.run_path(command[1], run_name="__main__")


def fork(command: list[str]) -> BaseProcess:
    """Runs `command`, which is Python, a script and its arguments. The process is told to end when this one dies."""
    process = multiprocessing.get_context("fork").Process(target=_become, args=[command])
    # A signal waits until the copy has given up this process's handlers.
    signal.pthread_sigmask(signal.SIG_BLOCK, ENDING_SIGNALS)
    try:
        process.start()
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, ENDING_SIGNALS)
    return process
