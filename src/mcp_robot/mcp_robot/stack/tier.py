"""The base of the components that serve one pure function of the core."""

import threading
from abc import abstractmethod
from collections.abc import Callable

from mcp_robot.contracts.base import Contract
from mcp_robot.contracts.violations import refusal
from mcp_robot.stack.calling import GoalContext
from mcp_robot.stack.component import Component, Host
from mcp_robot.stack.endpoints import Action


class Tier[Call: Contract, Result: Contract](Component):
    """It serves `compute` as its `action`."""

    action: Action[Call, Result]

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        # Threads of one process would only slow each other down.
        self._turn = threading.Lock()
        self.serve_in_turn(self.action, self.compute)

    def checkpoint(self) -> None:
        """A long computation calls this now and then, to end early once nobody waits for it."""
        if self._cancelled.is_set():
            raise refusal("unavailable", "The computation was cancelled.")

    def serve_in_turn[C: Contract, R: Contract](self, action: Action[C, R], compute: Callable[[C], R]) -> None:
        def serve(call: C, goal: GoalContext) -> R:
            with self._turn:
                self._cancelled = threading.Event()
                goal.on_cancel(self._cancelled.set)
                return compute(call)

        self.host.serve_action(action, serve)

    @abstractmethod
    def compute(self, call: Call) -> Result: ...
