"""The thread that writes episodes. Messages only queue for it, so a slow disk holds up nothing else."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future

from mcp_robot.contracts.recording import RecorderStatus, RunEvent
from mcp_robot.learning.episodes.recorder import Recorder
from mcp_robot.runtime.ending import or_exit

# ROS keeps no order between topics, so a message waits this many seconds for the event that begins its run.
_DELAY = 0.15
_OVERDUE = 5.0
_LONGEST_QUEUE_BYTES = 256_000_000

# This turns a serialised message into an episode's entries, each a topic, a stamp in nanoseconds and bytes.
type Unpack = Callable[[bytes], Iterable[tuple[str, int, bytes]]]


class WriterThread:
    def __init__(self, recorder: Recorder, read_event: Callable[[bytes], RunEvent]) -> None:
        self._recorder, self._read_event = recorder, read_event
        self._events: deque[tuple[float, bytes]] = deque()
        self._messages: deque[tuple[float, Unpack, bytes]] = deque()
        self._flushes: deque[tuple[float, Future[RecorderStatus]]] = deque()
        # Each counter has only one writing thread, so they need no lock.
        self._bytes_in = self._bytes_out = 0
        self._cuts: deque[str] = deque(maxlen=1)
        self._closed = threading.Event()
        self._thread = threading.Thread(target=or_exit(self._run), name="writer", daemon=True)
        self._thread.start()

    def hear_event(self, data: bytes) -> None:
        self._events.append((time.monotonic(), data))

    def hear(self, unpack: Unpack, data: bytes) -> None:
        if self._bytes_in - self._bytes_out > _LONGEST_QUEUE_BYTES:
            self.cut_short("The disk was too slow.")
            return
        self._bytes_in += len(data)
        self._messages.append((time.monotonic(), unpack, data))

    def cut_short(self, why: str) -> None:
        self._cuts.append(why)

    def flush(self) -> Future[RecorderStatus]:
        answer: Future[RecorderStatus] = Future()
        self._flushes.append((time.monotonic(), answer))
        return answer

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _write(self, heard_before: float) -> None:
        while self._events:
            heard_at, data = self._events.popleft()
            self._recorder.on_event(self._read_event(data), data, heard_at)
        while self._messages and self._messages[0][0] < heard_before:
            _, unpack, data = self._messages.popleft()
            self._bytes_out += len(data)
            for entry in unpack(data) if self._recorder.is_recording else ():
                self._recorder.add(*entry)

    def _run(self) -> None:
        recorder = self._recorder
        recorder.recover()
        while not self._closed.wait(_DELAY):
            settled = time.monotonic() - _DELAY
            self._write(settled)
            recorder.tidy(settled - _DELAY, settled - _OVERDUE)
            if self._cuts:
                recorder.cut_short(self._cuts.pop())
            while (
                self._flushes
                and self._flushes[0][0] < settled
                and not recorder.is_closing(self._flushes[0][0] + _DELAY)
            ):
                recorder.recover()
                self._flushes.popleft()[1].set_result(recorder.status())
        self._write(time.monotonic())
        recorder.cut_short("The learner was ended before the run was.")
