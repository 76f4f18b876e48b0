"""Reads a client's requests on a thread of their own, so that a stop is never left waiting in the pipe."""

import asyncio
import os
import threading
import time
from collections.abc import AsyncIterator
from pathlib import Path

from mcp_robot.runtime.ending import or_exit
from mcp_robot_bridge.intake import LOOK_SECONDS, RECEIPT, Intake, Receipt, alone, has_unread_input

_MOST_READ = 2**20


def _process_began_ns() -> int:
    """Returns when this process started, in nanoseconds on the monotonic clock.

    A client can write from then on, long before the bridge reads.
    """
    ticks = int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[19])
    age_ns = time.clock_gettime_ns(time.CLOCK_BOOTTIME) - ticks * 10**9 // os.sysconf("SC_CLK_TCK")
    return time.monotonic_ns() - age_ns


def take_stdin() -> int:
    """Returns a descriptor for standard input, which becomes /dev/null so that no child process can read requests."""
    descriptor = os.dup(0)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return descriptor


class StdinReader:
    """Yields the lines that come on a file descriptor to the SDK. Create it on the event loop."""

    def __init__(self, intake: Intake, descriptor: int) -> None:
        self._descriptor, self._intake, self._loop = descriptor, intake, asyncio.get_running_loop()
        self._reading, self._empty_at_ns = threading.Lock(), _process_began_ns()
        self._lines: asyncio.Queue[tuple[bytes, Receipt] | None] = asyncio.Queue()
        threading.Thread(target=or_exit(self._read), name="stdin", daemon=True).start()

    def is_caught_up(self) -> bool:
        """Returns True if no input is unread.

        Whatever is read later then counts as sent after this call. Any thread may call it.
        """
        with self._reading:
            now_ns = time.monotonic_ns()
            if is_empty := not has_unread_input(self._descriptor):
                self._empty_at_ns = now_ns
            return is_empty

    def _next_bytes(self) -> tuple[bytes, int]:
        """Waits for input, and returns it with the earliest time at which it can have been written, in monotonic ns."""
        while not has_unread_input(self._descriptor, LOOK_SECONDS):
            self.is_caught_up()
        with self._reading:
            found = os.read(self._descriptor, _MOST_READ), self._empty_at_ns
        self.is_caught_up()
        return found

    def _read(self) -> None:
        arrival, line = alone(0), bytearray()
        while (found := self._next_bytes())[0]:
            data, earliest_ns = found
            for piece in data.splitlines(keepends=True):
                if not line:
                    arrival = arrival.but(position=arrival.position + 1, earliest_ns=earliest_ns)
                line += piece
                if line.endswith(b"\n"):
                    self._pass_on(self._intake.receive(bytes(line), arrival))
                    line.clear()
        if line:
            self._pass_on(self._intake.receive(bytes(line), arrival))
        self._pass_on(None)

    def _pass_on(self, line: tuple[bytes, Receipt] | None) -> None:
        self._loop.call_soon_threadsafe(self._lines.put_nowait, line)

    async def __aiter__(self) -> AsyncIterator[str]:
        while line := await self._lines.get():
            RECEIPT.set(line[1])
            yield line[0].decode(errors="replace")
