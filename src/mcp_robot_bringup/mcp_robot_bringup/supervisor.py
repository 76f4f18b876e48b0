"""Owns a stack's nodes: starts them, replaces any that die, and ends them when the last client leaves."""

import json
import os
import signal
import sys
import time
from multiprocessing.process import BaseProcess
from pathlib import Path

from mcp_robot_bringup import forking
from mcp_robot_bringup.home import Home
from mcp_robot_ros.discovery import LEASE_SECONDS

_POLL_SECONDS = 0.05
_GRACE_SECONDS = 8.0
_LEAST_GRACE_SECONDS = 1.0
# The adapter gets this long to end, because it may have to fly a drone to clear ground and land it.
LANDING_SECONDS = 120.0
_MAX_RESTARTS = 3
_RESTART_WINDOW = 60.0
# The manager ends first, so that it does not take the other nodes for lost. The adapter ends next, while it still has
# the others to stop the robot with.
_FIRST_TO_END = ("manager", "adapter")
_RESTARTED = ("-p", "restarted:=true")


def _commands_of(home: Home) -> dict[str, list[str]]:
    return dict(json.loads(home.commands_file.read_bytes()))


def supervisor_command(home: Home) -> list[str]:
    """The last argument is blank. It makes room for a node's command line, which a fork writes over this one."""
    room = max(len(os.fsencode(" ".join([*command, *_RESTARTED]))) for command in _commands_of(home).values())
    return [sys.executable, "-P", "-m", "mcp_robot_bringup.supervisor", str(home.path), " " * room]


class Deaths:
    def __init__(self) -> None:
        self.times: dict[str, list[float]] = {}

    def are_too_many(self, name: str, now: float) -> bool:
        """Records a node's death at `now` (in seconds), and returns True if it has died too often of late."""
        self.times[name] = [*(when for when in self.times.get(name, ()) if now - when < _RESTART_WINDOW), now]
        return len(self.times[name]) > _MAX_RESTARTS


class Supervisor:
    def __init__(self, home: Home) -> None:
        self._home, self._commands = home, _commands_of(home)
        self._processes: dict[str, BaseProcess] = {}
        self._deaths = Deaths()
        self._told_to_end = False

    def _start(self, name: str, *arguments: str) -> None:
        self._processes[name] = forking.fork([*self._commands[name], *arguments])

    def _replace_the_dead(self) -> bool:
        """Restarts the nodes that have died. Returns False if one dies so often that the stack must end."""
        now = time.monotonic()
        for name in self._commands:
            process = self._processes.get(name)
            # Until its lease ends, DDS takes a dead node for a ready server, and calls to it are lost.
            if process is None and now - self._deaths.times[name][-1] > LEASE_SECONDS:
                self._start(name, *_RESTARTED)
            elif process is not None and not process.is_alive():
                print(f"supervisor: the {name} node ended with code {process.exitcode}", flush=True)
                del self._processes[name]
                if self._deaths.are_too_many(name, now):
                    return False
        return True

    def _end_nodes(self) -> None:
        """Ends the nodes one at a time, because nodes that leave DDS together can block each other for seconds."""
        deadline = time.monotonic() + _GRACE_SECONDS
        for name in dict.fromkeys([*_FIRST_TO_END, *reversed(self._commands)]):
            if (process := self._processes.get(name)) is None:
                continue
            process.terminate()
            if name == "adapter" and self._home.flying_mark.exists():
                process.join(LANDING_SECONDS)
                deadline = time.monotonic() + _GRACE_SECONDS
            process.join(max(deadline - time.monotonic(), _LEAST_GRACE_SECONDS))
            process.kill()
            process.join()

    def _on_signal(self, *_: object) -> None:
        self._told_to_end = True

    def run(self) -> None:
        for number in forking.ENDING_SIGNALS:
            signal.signal(number, self._on_signal)
        forking.prepare(self._home)
        try:
            for name in self._commands:
                self._start(name)
            while not self._told_to_end and self._replace_the_dead():
                if doorway := self._home.try_doorway():
                    if not self._home.has_clients():
                        # The lock is kept until this process ends, so that a new client waits and then starts a new
                        # stack.
                        os.dup(doorway.fileno())
                        return
                    doorway.close()
                time.sleep(_POLL_SECONDS)
        finally:
            self._end_nodes()


if __name__ == "__main__":
    Supervisor(Home(Path(sys.argv[1]))).run()
