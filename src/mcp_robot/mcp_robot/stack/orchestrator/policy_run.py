"""Runs a policy in a closed loop on measured states.

Each chunk is certified with its own way to stop, and is spliced onto the running one if it comes in time.
"""

import queue
import time
from contextlib import suppress

from mcp_robot.contracts import calls
from mcp_robot.contracts.execution import Outcome, RunResult, RunStatus, Verdict
from mcp_robot.contracts.planning import ActionChunk, Request, Subgoal, TrajectoryChunk
from mcp_robot.contracts.policy import Actions, PolicyReport, PolicyStop
from mcp_robot.contracts.violations import Refusal, Violation, refusal
from mcp_robot.contracts.world import RobotState, Snapshot
from mcp_robot.history.report import words
from mcp_robot.learning.labels import asked
from mcp_robot.planning.policy.chunk_scheduler import ChunkScheduler, Move, UnderWay
from mcp_robot.planning.policy.chunk_smoothing import INTERVAL, SmoothedChunk
from mcp_robot.runtime import ids
from mcp_robot.safety.execution.trajectory_progress import SPARE_SHARE
from mcp_robot.stack.calling import Feedback, Goal, GoalContext, ServerLost
from mcp_robot.stack.endpoints import CAMERA_TIMEOUT, LONGEST_MOTION, STOP_TIMEOUT
from mcp_robot.stack.orchestrator.dispatch import Dispatcher
from mcp_robot.stack.orchestrator.tiers import Tiers

# A chunk from rest is tried at these fractions of the speed, because near an object only a slow one passes.
_SLOWER = (1.0, 0.4, 0.1)
_ORDERLY: tuple[PolicyStop, ...] = ("settled", "max_duration", "requested")


class _Ended(Refusal):
    def __init__(self, reason: PolicyStop, violations: tuple[Violation, ...] = ()) -> None:
        super().__init__(violations)
        self.reason = reason


class PolicyRun:
    def __init__(self, tiers: Tiers, dispatcher: Dispatcher, goal: GoalContext) -> None:
        self._tiers, self._dispatcher, self._goal = tiers, dispatcher, goal
        self._sent: list[TrajectoryChunk] = []
        self._outcomes: list[Outcome] = []
        self._observations = self._dropped = 0
        self._certifying_seconds = 0.0

    def run(self, call: calls.Run) -> RunResult:
        steps = call.request.steps if call.request else ()
        if call.request is None or len(steps) != 1 or steps[0].policy is None or not call.execute:
            raise refusal("malformed", "A closed loop executes one step, which is a policy.")
        label, moves = asked(call.request), not call.dry_run
        self._dispatcher.events.intend("policy", label)
        self._group = self._tiers.robot.chosen_group(steps[0].group or call.request.group, "follow the policy")
        # This refuses a disarmed robot before loading the policy, which takes seconds.
        self._tiers.snapshot(moves)
        loaded = self._dispatcher.call(self._tiers.load_policy, calls.LoadPolicy(policy=steps[0].policy))
        policy = steps[0].policy.but(weights=loaded.weights, task=label.task)
        request = ids.on_grid(call.request.but(steps=(steps[0].but(policy=policy),)))
        self._policy, self._speed, self._cameras = request.steps[0].policy or policy, request.speed, loaded.cameras
        self._scheduler = ChunkScheduler(self._tiers.kinematics[self._group.name], self._policy)
        self._first = self._now = self._tiers.snapshot(moves)
        self._plan_id = self._dispatcher.pipeline.id_of(request, self._first, "policy in a closed loop")
        if call.dry_run:
            _, _, verdict = self._from_rest(self._infer(self._first), certify=False)
            return RunResult(
                id=self._goal.id,
                status="certified",
                plan_id=self._plan_id,
                margins=verdict.margins,
                state=self._state(self._first),
            )
        lines = words.of_policy(self._policy, self._speed, self._group.key)
        self._first = self._now = self._dispatcher.approval.of(lines, self._first, self._group.key)
        try:
            while (reason := self._turn()) is None:
                self._now = self._tiers.snapshot(True)
            return self._result(reason)
        except Refusal as refused:
            if not (self._outcomes or self._dispatcher.stopped):
                raise
            return self._ended_by(refused)

    def _state(self, snapshot: Snapshot) -> RobotState:
        return snapshot.seen_by(self._group.key).robot

    def _elapsed(self, snapshot: Snapshot) -> float:
        return (snapshot.stamp_ns - self._first.stamp_ns) / 1e9

    def _infer(self, snapshot: Snapshot) -> Actions:
        tiers, max_wait = self._tiers, self._policy.max_wait
        images = tuple(tiers.get_image(calls.GetImage(camera=name), CAMERA_TIMEOUT) for name in self._cameras)
        call = calls.Infer(policy=self._policy, ordinal=self._observations, state=self._state(snapshot), images=images)
        self._observations, began = self._observations + 1, time.monotonic()
        try:
            return self._dispatcher.call(tiers.infer, call, timeout=max_wait)
        except ServerLost:
            if time.monotonic() - began < max_wait:
                raise
        message = f"The policy starved the robot: no chunk came for {max_wait:g} s. If it is that slow, raise max_wait."
        raise _Ended("starved", (Violation(code="stale_state", message=message, limit=max_wait, unit="s"),))

    def _chunk(self, leg: SmoothedChunk, joins: bool) -> TrajectoryChunk:
        action = ActionChunk(kind="move", summary="follow the policy", group=self._group.key)
        trajectory = leg.trajectory(self._group.joint_names)
        chunk_id = ids.chunk_id(self._plan_id, len(self._sent), action, trajectory)
        return TrajectoryChunk(
            chunk_id=chunk_id, action=action, trajectory=trajectory, duration=trajectory.times[-1], joins=joins
        )

    def _verdict(self, chunk: TrajectoryChunk, snapshot: Snapshot, certify: bool = True) -> Verdict:
        began = time.monotonic()
        verdict = self._dispatcher.journaled_verdict(calls.Verify(chunks=(chunk,), snapshot=snapshot, certify=certify))
        self._certifying_seconds = time.monotonic() - began
        return verdict

    def _from_rest(self, actions: Actions, certify: bool) -> tuple[Move, TrajectoryChunk | None, Verdict]:
        refused: tuple[Violation, ...] = ()
        for share in _SLOWER:
            move = self._scheduler.move(actions, self._state(self._now), self._elapsed(self._now), self._speed * share)
            if move.leg is None:
                return move, None, Verdict()
            verdict = self._verdict(chunk := self._chunk(move.leg, joins=False), self._now, certify)
            if not verdict.violations:
                return move, chunk, verdict
            refused = refused or verdict.violations
            if not all(violation.slow_by for violation in verdict.violations):
                break
        raise _Ended("refused", refused)

    def _turn(self) -> PolicyStop | None:
        """Runs the policy from rest until the arm rests again. Returns why the run ends, or None if it goes on."""
        if reason := self._scheduler.reason_to_end(self._state(self._now), self._elapsed(self._now)):
            return reason
        actions = self._infer(self._now)
        if not self._cameras and self._scheduler.has_settled(actions, self._state(self._now)):
            return "settled"
        self._now = self._tiers.snapshot(True)
        if self._observations == 1:
            # max_duration counts from here: a camera can take longer than that to open.
            self._first = self._now
        move, chunk, verdict = self._from_rest(actions, certify=True)
        if chunk is None and move.grip is None:
            return "max_duration"
        if chunk:
            move = self._execute(chunk, verdict, move)
        if move.grip is not None:
            self._grip(move.grip)
        return None

    def _grip(self, width: float) -> None:
        self._now = self._tiers.snapshot(True)
        request = Request(steps=(Subgoal(skill="grip", width=width, group=self._group.key),))
        try:
            chunk = self._dispatcher.pipeline.plan(request, self._now).chunks[0]
        except Refusal as refused:
            raise _Ended("refused", refused.violations) from None
        if (verdict := self._verdict(chunk, self._now)).violations:
            raise _Ended("refused", verdict.violations)
        self._execute(chunk, verdict, Move(None))

    def _about_to_send(self, chunk: TrajectoryChunk, snapshot: Snapshot) -> None:
        self._tiers.journal.record_intent_to_follow(self._goal.id, chunk)
        self._dispatcher.events.moving(snapshot, self._group.key)

    def _execute(self, chunk: TrajectoryChunk, verdict: Verdict, move: Move) -> Move:
        """Executes a chunk and splices later ones onto it.

        Returns the last move, once the robot is at rest. If the motion fails or is stopped, it raises an exception that
        ends the run.
        """
        invitations: queue.SimpleQueue[tuple[Feedback, float] | None] = queue.SimpleQueue()

        def on_feedback(feedback: Feedback) -> None:
            if feedback.invites:
                invitations.put((feedback, time.monotonic()))
            elapsed, longest = self._elapsed(self._now), self._policy.max_duration
            self._goal.feedback(plan_id=self._plan_id, elapsed=elapsed, duration=longest, summary=chunk.action.summary)

        self._about_to_send(chunk, self._now)
        call, trouble = calls.Execute(certificate_id=verdict.certificate_id or "", invite_at=move.invite_at), None
        with self._dispatcher.begun(self._tiers.execute, call, on_feedback) as goal:
            self._sent.append(chunk)
            goal.ended.add_done_callback(lambda _: invitations.put(None))
            try:
                while invitation := invitations.get(timeout=LONGEST_MOTION):
                    move = self._answer(move, *invitation) or move
            except Exception as error:
                trouble = error
                goal.cancel()
            outcome = self._outcome(goal, chunk)
        if outcome.status == "failed" or (outcome.status == "stopped" and not trouble):
            raise _Ended("fault" if outcome.status == "failed" else "requested", outcome.violations)
        if trouble:
            raise trouble
        return move

    def _outcome(self, goal: Goal, chunk: TrajectoryChunk) -> Outcome:
        try:
            outcome = self._tiers.execute.result(goal, LONGEST_MOTION)
        except ServerLost as lost:
            outcome = Outcome(chunk_id=chunk.chunk_id, status="failed", violations=lost.violations, stop_method="held")
        except Refusal:
            self._sent.pop()
            raise
        self._dispatcher.has_sent = True
        self._outcomes.append(outcome)
        return outcome

    def _lead(self, invited_at: float) -> float:
        """Returns the seconds from the observation until a new chunk can have reached the controller.

        That is zero in a simulation, which waits.
        """
        robot, spare = self._tiers.robot, 2 * SPARE_SHARE * self._tiers.settings.timeout
        ahead = self._group.arm.delay + 2 * self._certifying_seconds + spare + INTERVAL
        return time.monotonic() - invited_at + ahead if robot.on_hardware else 0.0

    def _answer(self, running: Move, invitation: Feedback, invited_at: float) -> Move | None:
        """Answers the adapter's splice window with the policy's next chunk.

        Returns the move that took over. With None, the running move goes on to its stop.
        """
        assert running.leg is not None
        tiers = self._tiers
        self._now = now = tiers.get_snapshot(calls.GetSnapshot(not_before_ns=invitation.stamp_ns))
        if self._scheduler.reason_to_end(self._state(now), self._elapsed(now)) is None:
            actions = self._infer(now)
            observed = invitation.elapsed + (now.stamp_ns - invitation.stamp_ns) / 1e9
            under_way = UnderWay(running.leg, observed, self._lead(invited_at))
            move = self._scheduler.move(actions, self._state(now), self._elapsed(now), self._speed, under_way)
            if move.leg and (
                certificate := self._verdict(chunk := self._chunk(move.leg, joins=True), now).certificate_id
            ):
                self._about_to_send(chunk, now)
                at = running.leg.time_of(move.first_knot)
                with suppress(Refusal):
                    tiers.join(calls.Join(certificate_id=certificate, at=at, invite_at=move.invite_at), STOP_TIMEOUT)
                    self._sent.append(chunk)
                    return move
            self._dropped += 1
        with suppress(Refusal):
            tiers.join(calls.Join())
        return None

    def _ended_by(self, refused: Refusal) -> RunResult:
        locked_out = all(violation.code in ("estopped", "disarmed") for violation in refused.violations)
        reason = refused.reason if isinstance(refused, _Ended) else "requested" if locked_out else "fault"
        if self._dispatcher.stopped and not (self._outcomes and self._outcomes[-1].status == "failed"):
            return self._result("requested", self._outcomes[-1].violations if self._outcomes else ())
        return self._result(reason, refused.violations)

    def _result(self, reason: PolicyStop, violations: tuple[Violation, ...] = ()) -> RunResult:
        last = self._outcomes[-1] if self._outcomes else None
        state = last.state if last else self._state(self._now)
        status: RunStatus = "succeeded" if reason == "goal_reached" else "stopped" if reason in _ORDERLY else "failed"
        return RunResult(
            id=self._goal.id,
            status=status,
            plan_id=self._plan_id,
            command_digest=ids.command_digest(self._sent),
            outcomes=tuple(self._outcomes),
            violations=violations,
            state=state,
            # On a real robot, or once a chunk has been late, the result depends on the wall clock.
            reproducible=not (self._tiers.robot.on_hardware or self._dropped or reason == "starved"),
            policy=PolicyReport(
                weights=self._policy.weights,
                stop_reason=reason,
                chunks=len(self._sent),
                joined=sum(chunk.joins for chunk in self._sent),
                dropped=self._dropped,
                seconds=max(last.stamp_ns - self._first.stamp_ns, 0) / 1e9 if last else 0.0,
                goal_distance=self._scheduler.distance(state) if state else None,
            ),
        )
