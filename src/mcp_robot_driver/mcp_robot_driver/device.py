"""Talks to a process in LeRobot's environment that owns a servo bus or a camera."""

import threading
from typing import Any

from mcp_robot.runtime.worker_process import MethodError, WorkerError, WorkerProcess
from mcp_robot_lerobot.environment import Environment

_START_SECONDS, _CALL_SECONDS = 120.0, 20.0


class DeviceError(Exception):
    pass


class DeviceProcess:
    """Calls the class Device of LeRobot's worker `name`. A call starts the process if there is none."""

    def __init__(self, environment: Environment, name: str, *arguments: str) -> None:
        self.environment, self._command = environment, environment.serving(name, "Device", *arguments)
        self._worker: WorkerProcess | None = None
        self._lock = threading.Lock()
        self._closed = False

    @property
    def pid(self) -> int | None:
        return worker.pid if (worker := self._worker) else None

    def _start(self) -> WorkerProcess:
        variables = self.environment.variables({"OMP_NUM_THREADS": "1"})
        # It is quiet because a servo's lost reply is an everyday error, which can come at every tick.
        return WorkerProcess(
            "LeRobot's process",
            self._command,
            variables,
            timeout=_CALL_SECONDS,
            start_timeout=_START_SECONDS,
            quiet=True,
        )

    def call(self, method: str, *arguments: Any) -> Any:
        with self._lock:
            try:
                self._worker = worker = self._worker or self._start()
                # This comes after the start, so that a close from another thread cannot miss the new process.
                if self._closed:
                    raise WorkerError("LeRobot's process has been closed.")
                return worker.call(method, *arguments)
            except MethodError as error:
                raise DeviceError(" ".join(str(error).split())) from None
            except (WorkerError, OSError) as error:
                self._end()
                raise DeviceError(str(error)) from None

    def _end(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            worker.close()

    def close(self) -> None:
        self._closed = True
        self._end()
