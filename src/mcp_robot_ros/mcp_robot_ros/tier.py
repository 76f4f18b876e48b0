"""The base of the nodes that serve one pure function of the core."""

import threading
from abc import abstractmethod
from collections.abc import Callable

from mcp_robot.contracts.base import Contract
from mcp_robot.contracts.violations import refusal
from mcp_robot_ros.endpoints import Action
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.servers import GoalContext


class TierNode[Call: Contract, Result: Contract](ManagedNode):
    def __init__(self, action: Action[Call, Result]) -> None:
        super().__init__(action.node)
        # Threads of one process would only slow each other down.
        self._turn = threading.Lock()
        self.serve_in_turn(action, self.compute)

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

        self.serve_action(action, serve)

    @abstractmethod
    def compute(self, call: Call) -> Result: ...
