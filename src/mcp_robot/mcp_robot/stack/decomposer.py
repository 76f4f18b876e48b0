"""Tier 1: instruction or steps to subgoals."""

from mcp_robot.contracts.calls import Decompose
from mcp_robot.contracts.planning import Subgoals
from mcp_robot.planning.decomposer import first_stage
from mcp_robot.stack import endpoints
from mcp_robot.stack.tier import Tier


class Decomposer(Tier[Decompose, Subgoals]):
    name, action = "decomposer", endpoints.DECOMPOSE

    def configure(self) -> None:
        self._robot = self.settings.load_robot()

    def compute(self, call: Decompose) -> Subgoals:
        return first_stage(self._robot, call.request, call.snapshot)
