"""The planner's policy back end. It rolls a policy out in advance, on an ideal arm that follows its commands."""

from collections.abc import Iterator

import numpy as np

from mcp_robot.contracts.calls import Infer
from mcp_robot.contracts.planning import ActionChunk, Subgoal
from mcp_robot.contracts.policy import Policy
from mcp_robot.contracts.violations import refusal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.prediction import with_joints_at
from mcp_robot.planning.policy.chunk_scheduler import ChunkScheduler, Move, UnderWay
from mcp_robot.planning.policy.chunk_smoothing import INTERVAL, SmoothedChunk
from mcp_robot.planning.skills.base import Option, PlanningContext
from mcp_robot.planning.skills.gripper import set_width
from mcp_robot.planning.skills.skill import BuiltInSkill, reaching


class _Rollout:
    def __init__(self, context: PlanningContext, policy: Policy) -> None:
        self._situation, self._policy, self._bodies = context, policy, context.bodies
        self.scheduler = ChunkScheduler(self._bodies.kinematics, policy)
        self.chunks: list[ActionChunk] = []
        self.snapshot, self._elapsed, self._ordinal = context.snapshot, 0.0, 0

    def _next(self, snapshot: Snapshot, elapsed: float, under_way: UnderWay | None) -> Move:
        if self._situation.infer is None:
            raise refusal("unavailable", "This planner has no policy back end.")
        if self.scheduler.reason_to_end(snapshot.robot, elapsed):
            return Move(None)
        actions = self._situation.infer(Infer(policy=self._policy, ordinal=self._ordinal, state=snapshot.robot))
        self._ordinal += 1
        if self.scheduler.has_settled(actions, snapshot.robot):
            return Move(None)
        return self.scheduler.move(actions, snapshot.robot, elapsed, self._situation.speed, under_way)

    def _ride(self, move: Move, leg: SmoothedChunk) -> Move:
        """Joins legs into one trajectory until the arm rests. Returns the last move that was made."""
        lead_in, passed = leg.lead_in, leg.control[:0]
        while move.invite_at is not None:
            knot = leg.knot_before(move.invite_at)
            there = with_joints_at(self._bodies, self.snapshot, leg.position_at(knot))
            elapsed = self._elapsed + lead_in + (len(passed) + knot) * INTERVAL
            following = self._next(there, elapsed, UnderWay(leg, leg.time_of(knot)))
            if following.leg is None:
                break
            passed, move, leg = np.vstack([passed, leg.control[: following.first_knot]]), following, following.leg
        trajectory = SmoothedChunk(np.vstack([passed, leg.control]), lead_in).trajectory(self._bodies.group.joint_names)
        self.chunks.append(ActionChunk(kind="move", summary="follow the policy", trajectory=trajectory))
        self.snapshot = with_joints_at(self._bodies, self.snapshot, leg.control[-1])
        self._elapsed += trajectory.times[-1]
        return move

    def run(self) -> None:
        while (move := self._next(self.snapshot, self._elapsed, None)).leg or move.grip is not None:
            move = self._ride(move, move.leg) if move.leg else move
            if move.grip is not None:
                here, width = PlanningContext(self._bodies, self.snapshot, self._situation.speed), move.grip
                option = next(set_width(here, Subgoal(skill="grip", width=width)))
                travel = abs(option.after.robot.gripper_width - self.snapshot.robot.gripper_width)
                self._elapsed += INTERVAL + travel / self._bodies.group.hand.gripper.speed
                self.chunks, self.snapshot = [*self.chunks, *option.chunks], option.after


class FollowPolicy(BuiltInSkill):
    # The bridge has its step, as only the bridge can fetch a checkpoint.
    name, required, is_a_step = "policy", ("policy",), False
    moves_the_arm = carries = False

    def label(self, step: Subgoal) -> str:
        policy = step.policy
        return (policy and (policy.task or (reaching(policy.goal) if policy.goal else ""))) or "run a policy"

    def options(self, context: PlanningContext, subgoal: Subgoal) -> Iterator[Option]:
        assert subgoal.policy is not None
        rollout, tolerance = _Rollout(context, subgoal.policy), subgoal.policy.tolerance
        rollout.run()
        if (distance := rollout.scheduler.distance(rollout.snapshot.robot) or 0.0) > tolerance:
            message = f"The policy would end {distance:.4g} m from its goal; the tolerance is {tolerance:g}."
            raise refusal("unreachable", message, value=distance, limit=tolerance, unit="m")
        yield Option(
            tuple(rollout.chunks) or (ActionChunk(kind="wait", summary="stay, as the policy does"),), rollout.snapshot
        )
