"""Sends a plan's chunks to the adapter, each certified afresh against what is measured just before."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np

from mcp_robot.contracts import calls
from mcp_robot.contracts.base import Contract, Floats
from mcp_robot.contracts.execution import Outcome, Plan, Verdict
from mcp_robot.contracts.planning import ActionChunk, Request, TrajectoryChunk, TrajectoryChunks
from mcp_robot.contracts.violations import Refusal, Violation, refusal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.history.provenance import Remapping
from mcp_robot.model.parts.tolerances import MAX_GAP
from mcp_robot.model.vehicles.standstill import still_travelling
from mcp_robot.planning.options import slowed
from mcp_robot.planning.pipeline import Pipeline
from mcp_robot.planning.revised_grips import revised_grip
from mcp_robot.planning.revised_moves import misses_its_goal
from mcp_robot.runtime.determinism import DeterminismConfig
from mcp_robot.safety.authority.state_staleness import changed_objects
from mcp_robot.safety.monitors.postconditions import as_confirmed, has_touched_down
from mcp_robot.stack.calling import ActionCaller, Feedback, Goal, GoalContext, ServerLost
from mcp_robot.stack.endpoints import LONGEST_COMPUTATION, LONGEST_MOTION
from mcp_robot.stack.orchestrator.approval import Approval
from mcp_robot.stack.orchestrator.run_events import RunEvents
from mcp_robot.stack.orchestrator.tiers import Tiers


def group_of(chunks: Sequence[TrajectoryChunk]) -> str | None:
    """Returns the first group that the chunks command. A wait commands none, so its own counts only for want of one."""
    commands = [chunk for chunk in chunks if chunk.action.kind != "wait"] or chunks
    return commands[0].action.group if commands else None


class Dispatcher:
    """Makes one run's calls to the tiers and the adapter, and interrupts them when the run is stopped."""

    def __init__(self, tiers: Tiers, goal: GoalContext, owner: str, arrival: calls.Arrival) -> None:
        self._arrival = arrival
        self._tiers, self._run, self.events = tiers, goal, RunEvents(tiers, goal.id)
        self.approval = Approval(tiers, goal, owner, lambda: self.stopped)
        self.pipeline = Pipeline(
            decompose=partial(self.call, tiers.decompose),
            plan_actions=partial(self.call, tiers.plan_actions),
            encode=partial(self.call, tiers.encode),
            map_motion=partial(self.call, tiers.map_motion),
            verify=self.verdict,
            robot_digest=tiers.robot.digest,
            determinism=DeterminismConfig(seed=tiers.settings.seed),
            mapper=tiers.settings.planner,
            load_policy=partial(self.call, tiers.load_policy),
        )
        self._lock = threading.Lock()
        self._interrupts: dict[Goal, Callable[[], None]] = {}
        # This is where each group's last chunk of this run has left its joints.
        self._left_at: dict[str | None, Floats] = {}
        self.stopped = self.has_sent = False

    def stop(self) -> None:
        with self._lock:
            self.stopped = True
            for interrupt in self._interrupts.values():
                interrupt()

    def require_going(self) -> None:
        if self.stopped:
            raise refusal("unavailable", "The run was stopped.")

    @contextmanager
    def begun[C: Contract, R: Contract](
        self, client: ActionCaller[C, R], call: C, on_feedback: Callable[[Feedback], None] | None = None
    ) -> Iterator[Goal]:
        """Sends an action goal and yields it. Until the context ends, `stop` interrupts that goal."""
        self.require_going()
        if moves := client in (self._tiers.execute, self._tiers.stream):
            # The adapter then refuses it if a stop, of whatever kind, overtakes it on the way there.
            call = call.but(arrival=self._arrival)
        goal = client.begin(call, on_feedback)
        with self._lock:
            # The adapter must answer, as it says when the robot is at rest. A tier's answer no longer matters.
            self._interrupts[goal] = goal.cancel if moves else goal.abandon
            if self.stopped:
                self._interrupts[goal]()
        try:
            yield goal
        finally:
            with self._lock:
                del self._interrupts[goal]

    def call[C: Contract, R: Contract](
        self,
        client: ActionCaller[C, R],
        call: C,
        on_feedback: Callable[[Feedback], None] | None = None,
        timeout: float = LONGEST_COMPUTATION,
    ) -> R:
        with self.begun(client, call, on_feedback) as goal:
            return client.result(goal, timeout)

    def hazards_under_way(self, request: Request | None) -> list[Violation]:
        """Returns the `unstable` violations of a request that came while the base is moving.

        They tell a caller who finds the robot busy that the request could tip it over. The plan is discarded.
        """
        robot = self._tiers.robot
        if request is None or not (robot.stance and robot.vehicle) or any(step.policy for step in request.steps):
            return []
        try:
            if still_travelling(robot, (now := self._tiers.get_snapshot(calls.GetSnapshot())).robot.vehicle):
                self.pipeline.plan(request, now)
        except Refusal as refused:
            return [violation for violation in refused.violations if violation.code == "unstable"]
        return []

    def require_still_valid(self, plan: Plan, ordinals: range, snapshot: Snapshot) -> Verdict:
        """Verifies the chunks `ordinals` against the current snapshot, and raises a Refusal unless all pass.

        A plan that has not started is also refused if an object that it handles has moved.
        """
        handled = {chunk.action.object for chunk in plan.chunks} | {
            chunk.action.placement.target for chunk in plan.chunks if chunk.action.placement
        }
        changed = changed_objects(plan.snapshot, snapshot, self._tiers.robot.safety.pose_tolerance)
        if ordinals.start == 0 and (moved := [name for name in changed if name in handled]):
            message = f"{', '.join(moved)} has moved since this was planned. Submit the task again."
            raise refusal("stale_state", message, bodies=tuple(moved))
        chunks = plan.chunks[ordinals.start : ordinals.stop]
        if (verdict := self.journaled_verdict(calls.Verify(chunks=chunks, snapshot=snapshot))).violations:
            raise Refusal(verdict.violations)
        return verdict

    def verdict(self, call: calls.Verify) -> Verdict:
        verdict = self.call(self._tiers.verify, call)
        self.events.verdict(verdict)
        return verdict

    def journaled_verdict(self, call: calls.Verify) -> Verdict:
        verdict = self.verdict(call)
        self._tiers.journal.record_event(self._run.id, "verdict", verdict)
        return verdict

    def map_again(self, plan: Plan, first: int, actions: tuple[ActionChunk, ...], now: Snapshot) -> TrajectoryChunks:
        """Maps a plan's actions, from the ordinal `first` on, from the measured state. `replay` repeats it."""
        call = calls.MapMotion(plan_id=plan.plan_id, first_ordinal=first, chunks=actions, snapshot=now)
        mapped = self.pipeline.map_motion(call)
        remapping = Remapping(setup=self._tiers.setup, call=call, mapped=mapped)
        self._tiers.journal.record_event(self._run.id, "replan", remapping)
        return mapped

    def _certify(self, plan: Plan, ordinal: int, snapshot: Snapshot) -> tuple[str, bool]:
        """Returns the id of a chunk's certificate, and whether the chunk had to be mapped again to get it."""
        chunk, anew = plan.chunks[ordinal], None
        if (revised := revised_grip(self.pipeline, plan, ordinal, snapshot)) and (
            certificate_id := self._certify_anew(plan, ordinal, revised, snapshot).certificate_id
        ):
            return certificate_id, True
        group = self._tiers.robot.group(chunk.action.group)
        if misses_its_goal(self._tiers.kinematics[group.name], chunk, snapshot.seen_by(group.key)):
            anew = self._certify_anew(plan, ordinal, chunk.action, snapshot)
            if anew.certificate_id:
                return anew.certificate_id, True
        verdict = self.journaled_verdict(calls.Verify(chunks=(chunk,), snapshot=snapshot, certify=True))
        if verdict.certificate_id:
            return verdict.certificate_id, False
        if anew is None and self._may_replan(chunk, ordinal, snapshot):
            anew = self._certify_anew(plan, ordinal, chunk.action, snapshot)
            if anew.certificate_id:
                return anew.certificate_id, True
        # The planned chunk may be refused merely for beginning elsewhere, which is not the real cause.
        raise Refusal((anew or verdict).violations)

    def _certify_anew(self, plan: Plan, ordinal: int, action: ActionChunk, snapshot: Snapshot) -> Verdict:
        """Maps and certifies an action in place of the plan's chunk.

        The approval of the plan does not cover the new chunk, so that is asked for separately.
        """
        mapped = self.map_again(plan, ordinal, (action,), snapshot)
        if not (chunks := mapped.chunks):
            return Verdict(violations=mapped.violations)
        verdict = Verdict()
        if self._tiers.settings.asks_approval:
            verdict = self.verdict(calls.Verify(chunks=chunks, snapshot=snapshot))
            snapshot = snapshot if verdict.violations else self.approval.of_chunks(chunks, snapshot, verdict.margins)
        if not verdict.violations:
            verdict = self.journaled_verdict(calls.Verify(chunks=chunks, snapshot=snapshot, certify=True))
        if verdict.violations and (slower := slowed(action, verdict.violations)):
            return self._certify_anew(plan, ordinal, slower, snapshot)
        return verdict

    def _may_replan(self, chunk: TrajectoryChunk, ordinal: int, snapshot: Snapshot) -> bool:
        """Returns True if a refused chunk may be mapped again.

        That is only to absorb what the plan's own earlier chunks did, never for an arm that was moved elsewhere.
        """
        planned = chunk.action.pose is not None or bool(chunk.action.joint_positions)
        if not planned or chunk.trajectory is None or ordinal == 0:
            return False
        group = self._tiers.robot.group(chunk.action.group)
        now = np.array(snapshot.seen_by(group.key).robot.positions)
        planned_start = chunk.trajectory.positions[: len(now)]
        starts = np.array([planned_start, self._left_at.get(group.key, planned_start)])
        return any((np.abs(group.nearest(now, start) - start) <= MAX_GAP).all() for start in starts)

    def _confirmed(self, plan: Plan, ordinal: int, outcome: Outcome) -> Outcome:
        placement = plan.chunks[ordinal].action.placement
        if placement is None or outcome.status != "succeeded":
            return outcome
        try:
            actions = [chunk.action for chunk in plan.chunks[:ordinal]]
            was_felt = has_touched_down(actions, self._tiers.journal.outcomes(plan.plan_id))
            now = self._tiers.look_for(placement.object, outcome.stamp_ns).seen_by(plan.chunks[ordinal].action.group)
            return as_confirmed(outcome, placement, now, was_felt)
        except Refusal as refused:
            return outcome.but(status="failed", violations=refused.violations)

    def send(self, plan: Plan, ordinal: int, snapshot: Snapshot, resumes: bool = False) -> Outcome:
        """Certifies and executes one chunk, and returns its outcome.

        It raises a Refusal only if the chunk did not start. Only a run that `resumes` may send a chunk a second time.
        """
        tiers, chunk = self._tiers, plan.chunks[ordinal]
        certificate_id, replanned = self._certify(plan, ordinal, snapshot)
        before, total = (sum(entry.duration for entry in chunks) for chunks in (plan.chunks[:ordinal], plan.chunks))

        def progress(feedback: Feedback) -> None:
            elapsed = before + min(feedback.elapsed, chunk.duration)
            self._run.feedback(
                plan_id=plan.plan_id, elapsed=float(elapsed), duration=float(total), summary=chunk.action.summary
            )

        tiers.journal.record_intent(self._run.id, plan.plan_id, ordinal, chunk.chunk_id, again=resumes)
        self.events.moving(snapshot, group_of(plan.chunks[ordinal::-1] if self.has_sent else plan.chunks[ordinal:]))
        try:
            outcome = self.call(tiers.execute, calls.Execute(certificate_id=certificate_id), progress, LONGEST_MOTION)
            outcome = outcome.but(chunk_id=chunk.chunk_id, replanned=replanned or resumes)
        except ServerLost as lost:
            # It may have run in part, so it must never be sent again. The manager cancels the controller's goal.
            outcome = Outcome(chunk_id=chunk.chunk_id, status="failed", violations=lost.violations, stop_method="held")
        except Refusal:
            tiers.journal.withdraw_intent(plan.plan_id, ordinal)
            raise
        self.has_sent = True
        if outcome.state:
            self._left_at[outcome.state.group] = outcome.state.positions
        outcome = self._confirmed(plan, ordinal, outcome)
        tiers.journal.note_outcome(self._run.id, plan.plan_id, ordinal, outcome)
        return outcome
