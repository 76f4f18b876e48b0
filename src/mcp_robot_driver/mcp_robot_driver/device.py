"""The near side of a process in LeRobot's environment that owns a bus or a camera."""

import socket
import subprocess
import threading
from multiprocessing.connection import Connection
from typing import Any

from mcp_robot_lerobot.environment import Environment

_START_SECONDS, _CALL_SECONDS = 120.0, 20.0


class DeviceError(Exception):
    pass


class DeviceProcess:
    """Its process is started by the first call, and again after it has ended."""

    def __init__(self, environment: Environment, name: str, *arguments: str) -> None:
        self.environment, self._name, self._arguments = environment, name, arguments
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._closed = False

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    def _start(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                self.environment.worker("device", self._name, str(theirs.fileno()), *self._arguments),
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                env=self.environment.variables({"OMP_NUM_THREADS": "1"}),
            )
        self._connection = Connection(ours.detach())
        self._answer(_START_SECONDS)

    def _answer(self, seconds: float) -> Any:
        if self._closed or not self._connection.poll(seconds):
            raise TimeoutError
        answer, error = self._connection.recv()
        if error:
            raise DeviceError(error)
        return answer

    def call(self, method: str, *arguments: Any) -> Any:
        with self._lock:
            try:
                if self._process is None:
                    self._start()
                self._connection.send((method, arguments))
                return self._answer(_CALL_SECONDS)
            except (EOFError, OSError):
                self._end()
                raise DeviceError("LeRobot's process has ended or hangs; its output says why") from None

    def _end(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            process.wait()

    def close(self) -> None:
        self._closed = True
        self._end()
