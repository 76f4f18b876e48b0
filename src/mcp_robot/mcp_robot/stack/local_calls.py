"""Calls between the components of one process. A service is a function call, and each goal has a thread."""

import threading
import uuid
from collections.abc import Callable
from concurrent.futures import InvalidStateError
from contextlib import suppress
from typing import Any

from mcp_robot.contracts.base import Contract
from mcp_robot.contracts.stack import StackHealth
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.runtime.deadlines import result_within
from mcp_robot.stack.calling import Feedback, Goal, GoalContext, ServerLost, no_answer, promise
from mcp_robot.stack.endpoints import LONGEST_COMPUTATION

# Each endpoint's handler by its name. A handler raises nothing but a Refusal.
type Handlers = dict[str, Callable[..., Any]]


class _Caller:
    def __init__(self, handlers: Handlers, name: str) -> None:
        self._handlers, self._name = handlers, name

    def is_ready(self) -> bool:
        """Nothing is left to discover, and a call says so if it has no server."""
        return True

    def _handler(self) -> Callable[..., Any]:
        if self._name not in self._handlers:
            raise refusal("unavailable", f"A stack in one process has no {self._name}.")
        return self._handlers[self._name]


class LocalServiceCaller[Call: Contract, Result: Contract](_Caller):
    def __call__(self, call: Call, timeout: float = 10.0, repeatable: bool = False) -> Result:
        """The handler runs on the caller's thread, so no answer is lost or late."""
        result: Result = self._handler()(call)
        return result


class LocalGoal:
    """`ended` resolves to the result, or to a Refusal."""

    def __init__(self, handler: Callable[..., Any], call: Contract, on_feedback: Callable[[Feedback], None]) -> None:
        self.id, self.ended = uuid.uuid4(), promise()
        self._context = GoalContext(self.id, on_feedback)
        threading.Thread(target=self._work, args=(handler, call), daemon=True).start()

    def _work(self, handler: Callable[..., Any], call: Contract) -> None:
        try:
            self._end(handler(call, self._context))
        except Refusal as refused:
            self._end(refused)

    def _end(self, ending: Contract | Refusal) -> None:
        # An abandoned goal has ended already.
        with suppress(InvalidStateError):
            self.ended.set_result(ending)

    def cancel(self) -> None:
        self._context.cancel()

    def abandon(self) -> None:
        self.cancel()
        self._end(ServerLost(refusal("unavailable", "The call was abandoned.").violations))


class LocalActionCaller[Call: Contract, Result: Contract](_Caller):
    def __init__(self, handlers: Handlers, name: str) -> None:
        super().__init__(handlers, name)
        self.open_goals: set[Goal] = set()

    def observe(self, health: StackHealth) -> None:
        """A server cannot be lost without its caller."""

    def begin(self, call: Call, on_feedback: Callable[[Feedback], None] | None = None) -> LocalGoal:
        self.open_goals.add(goal := LocalGoal(self._handler(), call, on_feedback or (lambda _: None)))
        goal.ended.add_done_callback(lambda _: self.open_goals.discard(goal))
        return goal

    def result(self, goal: Goal, timeout: float) -> Result:
        try:
            ending: Result | Refusal = result_within(goal.ended, timeout)
        except TimeoutError:
            goal.cancel()
            raise ServerLost(no_answer(self._name, timeout).violations) from None
        if isinstance(ending, Refusal):
            raise ending
        return ending

    def __call__(self, call: Call, timeout: float = LONGEST_COMPUTATION) -> Result:
        return self.result(self.begin(call), timeout)
