"""Tier 2: subgoals to poses and grips, by geometry or by a frozen policy."""

from pathlib import Path

from mcp_robot.contracts.calls import PlanActions
from mcp_robot.contracts.planning import ActionChunks
from mcp_robot.description.collision_loader import load_collision_model
from mcp_robot.planning.planner import plan_actions
from mcp_robot.planning.skill_registry import every_skill
from mcp_robot.runtime.determinism import DeterminismConfig, DeterministicRNG
from mcp_robot_lerobot.inference import Policies
from mcp_robot_ros import endpoints
from mcp_robot_ros.process import run
from mcp_robot_ros.tier import TierNode


class Planner(TierNode[PlanActions, ActionChunks]):
    def __init__(self) -> None:
        super().__init__(endpoints.PLAN_ACTIONS)
        self.serve_in_turn(endpoints.LOAD_POLICY, lambda call: self._policies.load(call.policy))
        self.serve_in_turn(endpoints.INFER, lambda call: self._policies.infer(call))

    def configure(self) -> None:
        self._bodies = load_collision_model(robot := self.settings.load_robot())
        # A plug-in that cannot be loaded keeps the stack from starting.
        every_skill(robot)
        rng = DeterministicRNG(DeterminismConfig(seed=self.settings.seed))
        self._policies: Policies = Policies(robot, Path(self.settings.home), rng, self.checkpoint)
        self.until_cleanup(self._policies.close)

    def compute(self, call: PlanActions) -> ActionChunks:
        chunks = plan_actions(self._bodies, call.subgoals, call.snapshot, call.speed, call.avoid, self._policies.infer)
        return ActionChunks(chunks=chunks)


def main() -> None:
    run(Planner)
