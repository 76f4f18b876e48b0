"""The folder that holds one stack's state, and the file locks that say who is using it.

A lock ends with its process, however that ends, so none can go stale.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from mcp_robot.errors import ConfigError


def home_path(path: Path | None = None) -> Path:
    """Returns the absolute path of the home folder, without creating it."""
    state = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state")
    return (path or Path(os.environ.get("MCP_ROBOT_HOME") or state / "mcp-robot")).expanduser().resolve()


class Home:
    def __init__(self, path: Path | None = None) -> None:
        self.path = home_path(path)
        self.runtime, self.logs = self.path / "runtime", self.path / "logs"
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.runtime.mkdir(exist_ok=True)
            self.logs.mkdir(exist_ok=True)
        except OSError as error:
            raise ConfigError(f"cannot use {self.path} for state: {error.strerror}. Set MCP_ROBOT_HOME.") from error
        self.stack_file = self.runtime / "stack.json"
        self.parameters_file = self.runtime / "parameters.yaml"
        self.commands_file = self.runtime / "commands.json"
        # The adapter keeps this file for as long as the stack is responsible for landing a drone.
        self.flying_mark = self.runtime / "flying"
        self.log_file = self.logs / "stack.log"

    def _lock(self, name: str, operation: int) -> IO[str] | None:
        path = self.runtime / f"{name}.lock"
        # NFS locks only a file that is open for writing, and a home that has become read-only must still be reached.
        file = path.open("r" if path.exists() and not os.access(path, os.W_OK) else "a")
        try:
            fcntl.flock(file, operation)
        except BlockingIOError:
            file.close()
            return None
        return file

    def _is_held(self, name: str, probe: int) -> bool:
        lock = self._lock(name, probe | fcntl.LOCK_NB)
        if lock is not None:
            lock.close()
        return lock is None

    def _hold(self, name: str, operation: int) -> IO[str]:
        lock = self._lock(name, operation)
        assert lock is not None
        return lock

    @contextmanager
    def doorway(self) -> Iterator[None]:
        """Holds the lock under which a stack is started, joined, left or ended, so that those never overlap."""
        with self._hold("doorway", fcntl.LOCK_EX):
            yield

    def try_doorway(self) -> IO[str] | None:
        return self._lock("doorway", fcntl.LOCK_EX | fcntl.LOCK_NB)

    def claim_stack(self) -> IO[str]:
        """Takes the lock that marks a running stack.

        The stack's processes inherit it, so it is free only once all have ended.
        """
        return self._hold("stack", fcntl.LOCK_EX)

    def stack_is_running(self) -> bool:
        return self._is_held("stack", fcntl.LOCK_SH)

    def claim_seat(self) -> IO[str]:
        """Takes the shared lock that counts this process as a client until the returned file is closed."""
        return self._hold("clients", fcntl.LOCK_SH)

    def has_clients(self) -> bool:
        """Returns True if any client holds a seat. Call it only while holding the `doorway` lock."""
        return self._is_held("clients", fcntl.LOCK_EX)
