"""Starting, joining and leaving the one stack of a home."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from types import TracebackType
from typing import Literal, Self

from mcp_robot.errors import ConfigError
from mcp_robot.history.storage import storage_problem
from mcp_robot.safety.authority.hotline import Listener
from mcp_robot_bringup.description import StackDescription, require_a_screen
from mcp_robot_bringup.home import Home
from mcp_robot_bringup.leftovers import clear_leftovers
from mcp_robot_bringup.supervisor import supervisor_command

_ENDING_SECONDS = 20.0
_POLL_SECONDS = 0.02
_SET_BY_THE_FIRST = (
    "scene",
    "pace",
    "seed",
    "view",
    "planner",
    "timeout",
    "disk_limit",
    "journal_limit",
    "record_cameras",
)
_APPROVAL = ("approve_all", "approve_above_speed", "approve_above_force", "approver")


def running_stack(home: Home) -> StackDescription | None:
    with home.doorway():
        return StackDescription.read(home) if home.stack_is_running() else None


def _robot_of(stack: StackDescription) -> tuple[object, ...]:
    """Returns what identifies a stack's robot. For a real robot, that includes its ROS domain and namespace."""
    settings = stack.settings
    place = (stack.network.domain, settings.prefix) if settings.on_hardware else ()
    return settings.robot, settings.driver, settings.mode, *place


class Membership:
    """A context in which this process is a member of the home's stack, which it starts or joins.

    The stack ends when its last member leaves, or when an owner does. With no `wanted` stack, this joins whichever one
    runs. With `role="owner"`, it must be the one to start the stack.
    """

    def __init__(
        self, home: Home, wanted: StackDescription | None, role: Literal["client", "owner"] = "client"
    ) -> None:
        self.home, self._wanted, self._role = home, wanted, role
        self._supervisor: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        with self.home.doorway():
            clear_leftovers(self.home)
            self.stack = self._join() if self.home.stack_is_running() else self._start()
            self._seat = self.home.claim_seat()
        # This listener lets estop find a stack whose adapter is starting, frozen or dead.
        self._listener = Listener("member", self.home.path, lambda _: self.stack.settings.identity)
        return self

    @property
    def started_it(self) -> bool:
        return self._supervisor is not None

    def _join(self) -> StackDescription:
        stack = StackDescription.read(self.home)
        running, wanted = stack.settings, self._wanted.settings if self._wanted else stack.settings
        if self._role == "owner" or _robot_of(stack) != _robot_of(self._wanted or stack):
            raise ConfigError(
                f"a stack is already running in {self.home.path}, with the robot {running.robot} "
                f"in {running.mode} mode. Join it with 'mcp --attach', end it first, or use another MCP_ROBOT_HOME."
            )
        if wanted.asks_approval and any(getattr(running, name) != getattr(wanted, name) for name in _APPROVAL):
            raise ConfigError(
                f"a stack is already running in {self.home.path}, with other rules for approval. "
                "End it first, or give the same options."
            )
        for name in _SET_BY_THE_FIRST:
            if getattr(running, name) != getattr(wanted, name):
                print(f"mcp-robot: joining a running stack, whose {name} is {getattr(running, name)}", file=sys.stderr)
        stack.network.enter()
        return stack

    def _start(self) -> StackDescription:
        home, stack = self.home, self._wanted
        if stack is None:
            raise ConfigError(f"no stack is running in {home.path}. Start one with 'up', or leave out --attach.")
        require_a_screen(stack.settings)
        stack.network.enter()
        stack.write(home)
        stack.write_launch_files(home)
        with suppress(FileNotFoundError):
            home.log_file.replace(home.logs / "previous.log")
        with home.claim_stack() as lock, home.log_file.open("ab") as log:
            # The supervisor gets a session of its own, because it must outlive this client if another has joined.
            # It inherits the lock, and its nodes inherit it in turn.
            self._supervisor = subprocess.Popen(
                supervisor_command(home),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=home.runtime,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )
        stack = stack.but(supervisor_pid=self._supervisor.pid)
        stack.write(home)
        return stack

    def failure(self) -> str | None:
        """Returns why the stack cannot be used, or None while it runs."""
        try:
            return None if self._is_running() else f"it has ended. Its log is {self.home.log_file}"
        except OSError as error:
            return storage_problem(error, self.home.path) or str(error)

    def _is_running(self) -> bool:
        return (
            self.home.stack_is_running()
            and StackDescription.read(self.home).supervisor_pid == self.stack.supervisor_pid
        )

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._listener.close()
        self._seat.close()
        # The supervisor ends by itself once the home is deleted.
        with suppress(FileNotFoundError), self.home.doorway():
            if self._role == "client" and self.home.has_clients():
                return
            if self._is_running():
                with suppress(ProcessLookupError):
                    os.kill(self.stack.supervisor_pid, signal.SIGTERM)
            deadline = time.monotonic() + _ENDING_SECONDS
            while self._is_running() and time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
        if self._supervisor is not None:
            with suppress(subprocess.TimeoutExpired):
                self._supervisor.wait(1.0)
