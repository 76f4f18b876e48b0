"""Takes a request through tiers 1 to 5. The tiers may be nodes or plain functions."""

from collections.abc import Callable
from dataclasses import dataclass

from mcp_robot.contracts import calls
from mcp_robot.contracts.execution import Plan, Verdict
from mcp_robot.contracts.planning import (
    ActionChunk,
    ActionChunks,
    Request,
    Subgoal,
    Subgoals,
    TrajectoryChunk,
    TrajectoryChunks,
)
from mcp_robot.contracts.policy import LoadedPolicy
from mcp_robot.contracts.violations import Refusal, Violation, refusal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.planning.options import another_option_may_help, slowed
from mcp_robot.runtime import ids
from mcp_robot.runtime.determinism import DeterminismConfig

BUILT_IN = "built-in"
_MAX_OPTIONS = 12


@dataclass(frozen=True)
class Pipeline:
    decompose: Callable[[calls.Decompose], Subgoals]
    plan_actions: Callable[[calls.PlanActions], ActionChunks]
    encode: Callable[[calls.Encode], ActionChunks]
    map_motion: Callable[[calls.MapMotion], TrajectoryChunks]
    verify: Callable[[calls.Verify], Verdict]
    robot_digest: str
    determinism: DeterminismConfig
    # This names the mapper's back end. Any but the built-in one searches by the clock, with its own random numbers.
    mapper: str = BUILT_IN
    load_policy: Callable[[calls.LoadPolicy], LoadedPolicy] | None = None

    def _with_weights(self, step: Subgoal) -> Subgoal:
        if step.policy is None or self.load_policy is None:
            return step
        loaded = self.load_policy(calls.LoadPolicy(policy=step.policy))
        if loaded.cameras:
            message = "The policy takes pictures, which cannot be known ahead. Use run_policy."
            raise refusal("policy_mismatch", message)
        return step.but(policy=step.policy.but(weights=loaded.weights))

    def id_of(self, request: Request, snapshot: Snapshot, planner: str = "") -> str:
        planner = planner or ("policy" if any(step.policy for step in request.steps) else "geometric")
        back_ends = {"planner": planner, "mapper": self.mapper}
        return ids.plan_id(request, snapshot, self.robot_digest, self.determinism, back_ends)

    def _mapped(
        self, plan_id: str, actions: tuple[ActionChunk, ...], snapshot: Snapshot
    ) -> tuple[tuple[TrajectoryChunk, ...], Verdict, int]:
        """Returns the actions' chunks, the verdict on them, and the index of any that failed.

        A move that the verifier only finds too fast is slowed and tried again.
        """
        while True:
            mapped = self.map_motion(calls.MapMotion(plan_id=plan_id, chunks=actions, snapshot=snapshot))
            if mapped.violations:
                return mapped.chunks, Verdict(violations=mapped.violations), len(mapped.chunks)
            verdict = self.verify(calls.Verify(chunks=mapped.chunks, snapshot=snapshot))
            if not verdict.violations:
                return mapped.chunks, verdict, -1
            failed = [chunk.chunk_id for chunk in mapped.chunks].index(verdict.refused_chunk or "")
            if (slower := slowed(actions[failed], verdict.violations)) is None:
                return mapped.chunks, verdict, failed
            actions = (*actions[:failed], slower, *actions[failed + 1 :])

    def plan(self, request: Request, snapshot: Snapshot) -> Plan:
        """Returns a verified plan. If every option is refused, it raises the refusal of the preferred one."""
        request = ids.on_grid(request.but(steps=tuple(map(self._with_weights, request.steps))))
        plan_id = self.id_of(request, snapshot)
        stages = self.decompose(calls.Decompose(request=request, snapshot=snapshot))
        subgoals = stages.subgoals
        avoid: tuple[str, ...] = ()
        first_refusal: tuple[Violation, ...] = ()
        while len(avoid) < _MAX_OPTIONS:
            try:
                call = calls.PlanActions(subgoals=subgoals, snapshot=snapshot, speed=request.speed, avoid=avoid)
                actions = self.plan_actions(call).chunks
            except Refusal as refused:
                raise Refusal(first_refusal or refused.violations) from None
            actions = self.encode(calls.Encode(chunks=actions, snapshot=snapshot)).chunks
            chunks, verdict, failed = self._mapped(plan_id, actions, snapshot)
            if not (violations := verdict.violations):
                return Plan(
                    plan_id=plan_id,
                    request=request,
                    snapshot=snapshot,
                    subgoals=subgoals,
                    chunks=chunks,
                    command_digest=ids.command_digest(chunks),
                    margins=verdict.margins,
                    reproducible=self.mapper == BUILT_IN,
                    later=stages.later,
                )
            if len(actions) > 1:
                violations = tuple(v.but(message=f"To {actions[failed].summary}: {v.message}") for v in violations)
            if not another_option_may_help(violations):
                raise Refusal(violations)
            first_refusal = first_refusal or violations
            if not actions[failed].option:
                break
            avoid += (actions[failed].option,)
        raise Refusal(first_refusal)
