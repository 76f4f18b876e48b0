"""The base of the nodes that serve one pure function of the core."""

import threading
from abc import abstractmethod

from mcp_robot.contracts.base import Contract
from mcp_robot.contracts.violations import refusal
from mcp_robot_nodes.common.endpoints import Action
from mcp_robot_nodes.common.lifecycle import ManagedNode
from mcp_robot_nodes.common.servers import GoalContext


class TierNode[Call: Contract, Result: Contract](ManagedNode):
    def __init__(self, action: Action[Call, Result]) -> None:
        super().__init__(action.node)
        # The kinematics' workspace serves one computation at a time.
        self._turn = threading.Lock()
        self.serve_action(action, self._serve)

    def checkpoint(self) -> None:
        """A long computation calls this now and then, to end early once nobody waits for it."""
        if self._cancelled.is_set():
            raise refusal("unavailable", "The computation was cancelled.")

    def _serve(self, call: Call, goal: GoalContext) -> Result:
        with self._turn:
            self._cancelled = threading.Event()
            goal.on_cancel(self._cancelled.set)
            return self.compute(call)

    @abstractmethod
    def compute(self, call: Call) -> Result: ...
