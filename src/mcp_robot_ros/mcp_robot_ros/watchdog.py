"""Notices a node that has died, is frozen or hangs."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mcp_robot.contracts.stack import NodeHealth
from mcp_robot.runtime.ending import or_exit
from mcp_robot.stack.endpoints import LATEST_ON_HARDWARE, Topic
from mcp_robot.stack.scheduling import PUNCTUAL
from mcp_robot_ros.convert import from_message, message_type
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.qos import latched

_QOS = latched(100)
# This is LATEST_ON_HARDWARE for a simulation, which waits for every node.
_LATEST_IN_SIMULATION = 60.0
# A listener that keeps up hears every other node this often within one time-out.
_BEATS_OF_A_WITNESS = 3


def _is_running(pid: int) -> bool:
    """True if the process is neither dead nor suspended."""
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0] in (b"R", b"S", b"D")
    except OSError:
        return False


class Watchdog:
    """Watches the nodes that were active when last heard. The callbacks run one at a time, and must not block."""

    def __init__(
        self,
        node: ManagedNode,
        topic: Topic[NodeHealth],
        on_lost: Callable[[str], None],
        on_heartbeat: Callable[[NodeHealth], None] = lambda _: None,
    ) -> None:
        self._settings, self._on_lost, self._on_heartbeat = node.settings, on_lost, on_heartbeat
        self._deadlines: dict[str, float] = {}
        self._pids: dict[str, int] = {}
        self._heard_since: dict[str, Counter[str]] = {}
        self.lock, self._closed = threading.RLock(), threading.Event()
        node.listen(message_type(NodeHealth), topic.name, self._hear, _QOS, fast=True)
        node.until_cleanup(self._closed.set)
        threading.Thread(target=or_exit(self._watch), name="watchdog", daemon=True).start()

    def hears(self, name: str) -> bool:
        return name in self._deadlines

    def expect(self, name: str) -> None:
        """Starts a deadline for a node that must be there, but may not have been discovered yet."""
        with self.lock:
            self._deadlines.setdefault(name, time.monotonic() + self._settings.response_timeout)

    def _hear(self, message: Any) -> None:
        health = from_message(message, NodeHealth)
        with self.lock:
            if health.state == "active":
                self._deadlines[health.name] = time.monotonic() + self._settings.timeout
                self._pids[health.name] = health.pid
                for beats in self._heard_since.values():
                    beats[health.name] += 1
                self._heard_since[health.name] = Counter()
            else:
                self._forget(health.name)
            self._on_heartbeat(health)

    def _forget(self, name: str) -> None:
        for known in (self._deadlines, self._pids, self._heard_since):
            known.pop(name, None)

    def _has_missed_its_turns(self, name: str) -> bool:
        """True if another node has been heard several times since this one.

        Otherwise this listener may be the late one.
        """
        return max(self._heard_since[name].values(), default=0) >= _BEATS_OF_A_WITNESS

    def _is_only_late(self, name: str, seconds: float) -> bool:
        on_hardware = self._settings.on_hardware
        if name not in self._pids or (on_hardware and name in PUNCTUAL and self._has_missed_its_turns(name)):
            return False
        return seconds < (LATEST_ON_HARDWARE if on_hardware else _LATEST_IN_SIMULATION) and _is_running(
            self._pids[name]
        )

    def _watch(self) -> None:
        quarter, due = self._settings.timeout / 4, time.monotonic()
        while not self._closed.wait(due - time.monotonic()):
            with self.lock:
                now = time.monotonic()
                if now - due > quarter:
                    # After a pause of our own, as in a suspended laptop, heartbeats may be waiting unread.
                    self._deadlines = {name: max(end, now + 2 * quarter) for name, end in self._deadlines.items()}
                for name, end in list(self._deadlines.items()):
                    if end <= now and not self._is_only_late(name, now - end):
                        self._forget(name)
                        self._on_lost(name)
                due = min([now + quarter, *(end for end in self._deadlines.values() if end > now)])
