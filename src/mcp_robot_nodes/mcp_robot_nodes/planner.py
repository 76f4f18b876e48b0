"""Tier 2: subgoals to poses and grips."""

from mcp_robot.contracts.calls import PlanActions
from mcp_robot.contracts.planning import ActionChunks
from mcp_robot.model.bodies import Bodies
from mcp_robot.planning.planner import plan_actions
from mcp_robot_nodes.common import endpoints
from mcp_robot_nodes.common.process import run
from mcp_robot_nodes.common.tier import TierNode


class Planner(TierNode[PlanActions, ActionChunks]):
    def configure(self) -> None:
        self._bodies = Bodies(self.settings.load_robot())

    def compute(self, call: PlanActions) -> ActionChunks:
        return ActionChunks(chunks=plan_actions(self._bodies, call.subgoals, call.snapshot, call.speed, call.avoid))


def main() -> None:
    run(lambda: Planner(endpoints.PLAN_ACTIONS))
