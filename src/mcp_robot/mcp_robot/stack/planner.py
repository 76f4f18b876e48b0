"""Tier 2: subgoals to poses and grips, by geometry or by a frozen policy."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from mcp_robot.contracts.calls import Infer, PlanActions
from mcp_robot.contracts.planning import ActionChunks
from mcp_robot.contracts.policy import Actions, LoadedPolicy, Policy
from mcp_robot.description.collision_loader import load_collision_model
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.planning.planner import plan_actions
from mcp_robot.planning.skill_registry import every_skill
from mcp_robot.runtime.determinism import DeterminismConfig, DeterministicRNG
from mcp_robot.stack import endpoints
from mcp_robot.stack.component import Host
from mcp_robot.stack.tier import Tier


class Policies(Protocol):
    """Loads and runs policies, which takes LeRobot."""

    def load(self, policy: Policy) -> LoadedPolicy: ...

    def infer(self, call: Infer) -> Actions: ...

    def close(self) -> None: ...


# This is given the robot, the home folder, the random numbers, and a function that raises once the work is cancelled.
type MakePolicies = Callable[[LoadedRobot, Path, DeterministicRNG, Callable[[], None]], Policies]


class Planner(Tier[PlanActions, ActionChunks]):
    name, action = "planner", endpoints.PLAN_ACTIONS

    def __init__(self, host: Host, make_policies: MakePolicies) -> None:
        super().__init__(host)
        self._make_policies = make_policies
        self.serve_in_turn(endpoints.LOAD_POLICY, lambda call: self._policies.load(call.policy))
        self.serve_in_turn(endpoints.INFER, lambda call: self._policies.infer(call))

    def configure(self) -> None:
        self._bodies = load_collision_model(robot := self.settings.load_robot())
        # A plug-in that cannot be loaded keeps the stack from starting.
        every_skill(robot)
        rng = DeterministicRNG(DeterminismConfig(seed=self.settings.seed))
        self._policies: Policies = self._make_policies(robot, Path(self.settings.home), rng, self.checkpoint)
        self.host.until_cleanup(self._policies.close)

    def compute(self, call: PlanActions) -> ActionChunks:
        task = call.subgoals, call.snapshot, call.speed, call.avoid
        return ActionChunks(chunks=plan_actions(self._bodies, *task, self._policies.infer, self.checkpoint))
