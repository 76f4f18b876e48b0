"""The base of the nodes that serve one pure function of the core."""

import threading
from abc import abstractmethod

from mcp_robot.contracts.base import Contract
from mcp_robot_nodes.common.endpoints import Action
from mcp_robot_nodes.common.lifecycle import ManagedNode
from mcp_robot_nodes.common.servers import GoalContext


class TierNode[Call: Contract, Result: Contract](ManagedNode):
    def __init__(self, action: Action[Call, Result]) -> None:
        super().__init__(action.node)
        # The kinematics' workspace serves one computation at a time.
        self._turn = threading.Lock()
        self.serve_action(action, self._serve)

    def _serve(self, call: Call, _: GoalContext) -> Result:
        with self._turn:
            return self.compute(call)

    @abstractmethod
    def compute(self, call: Call) -> Result: ...
