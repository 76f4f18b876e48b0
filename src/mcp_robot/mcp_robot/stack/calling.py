"""How one node calls another, whatever carries the call. A reply's violations are raised as a Refusal."""

import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Protocol

from mcp_robot.contracts.base import Contract
from mcp_robot.contracts.execution import Question
from mcp_robot.contracts.stack import StackHealth
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.stack.endpoints import LONGEST_COMPUTATION


class Feedback(Contract):
    """News of a goal that is under way. Each action uses some of the fields. Times are in seconds."""

    plan_id: str = ""
    elapsed: float = 0.0
    duration: float = 0.0
    summary: str = ""
    # Nothing more moves until a person has answered this.
    question: Question | None = None
    # The adapter asks for a chunk to splice onto the running one, and has measured the state at `stamp_ns`.
    invites: bool = False
    stamp_ns: int = 0


class ServerLost(Refusal):
    """The server fell silent or died with the goal, so nobody knows how much of it was done."""


def unavailable(name: str, why: str) -> Refusal:
    return refusal("unavailable", f"{name} {why}. get_status shows the health of each node.")


def no_answer(name: str, timeout: float) -> Refusal:
    return unavailable(name, f"did not answer within {timeout:g} s")


def promise() -> Future[Any]:
    """Returns a future that a waiter cannot cancel, so that completing it never raises."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()
    return future


class ServiceCaller[Call: Contract, Result: Contract](Protocol):
    def is_ready(self) -> bool: ...

    def __call__(self, call: Call, timeout: float = 10.0, repeatable: bool = False) -> Result:
        """With `repeatable`, this call may be sent again even though not every call of the service may."""


class Goal(Protocol):
    """A goal as its sender sees it. Once it has `ended`, its caller's `result` returns at once."""

    id: uuid.UUID
    ended: Future[Any]

    def cancel(self) -> None:
        """Asks the server to end the goal, without waiting."""

    def abandon(self) -> None:
        """Cancels the goal, and ends the wait for it without the server's answer."""


class ActionCaller[Call: Contract, Result: Contract](Protocol):
    open_goals: set[Goal]

    def is_ready(self) -> bool: ...

    def observe(self, health: StackHealth) -> None:
        """Ends the goals of a server that the manager has lost."""

    def begin(self, call: Call, on_feedback: Callable[[Feedback], None] | None = None) -> Goal:
        """Sends a goal without waiting. `on_feedback` must not block."""

    def result(self, goal: Goal, timeout: float) -> Result:
        """Waits for the goal's end. After `timeout` seconds it cancels the goal, and raises ServerLost."""

    def __call__(self, call: Call, timeout: float = LONGEST_COMPUTATION) -> Result: ...


class GoalContext:
    """A goal as its server sees it. The handler sends feedback with it, and hears of a cancel."""

    def __init__(self, key: uuid.UUID, send_feedback: Callable[[Feedback], None]) -> None:
        self.id, self.accepted_ns = key.hex, time.monotonic_ns()
        self._send_feedback = send_feedback
        self._lock = threading.Lock()
        self._cancelled = False
        self._on_cancel: Callable[[], None] | None = None

    def feedback(self, **fields: Any) -> None:
        self._send_feedback(Feedback(**fields))

    def on_cancel(self, callback: Callable[[], None]) -> None:
        """The callback must not block. It is called at once if the goal is cancelled already."""
        with self._lock:
            self._on_cancel, cancelled = callback, self._cancelled
        if cancelled:
            callback()

    def cancel(self) -> None:
        with self._lock:
            self._cancelled, callback = True, self._on_cancel
        if callback:
            callback()
