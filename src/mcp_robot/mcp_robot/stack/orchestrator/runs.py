"""What one goal of the orchestrator does: plan a request, execute a plan, or both."""

from collections.abc import Callable
from contextlib import suppress

from mcp_robot.contracts.calls import GetSnapshot, Run
from mcp_robot.contracts.execution import ChunkSummary, Outcome, Plan, RunResult, RunStatus
from mcp_robot.contracts.planning import Request, TrajectoryChunk
from mcp_robot.contracts.violations import Refusal, Violation, refusal, unknown_name
from mcp_robot.contracts.world import RobotState, Snapshot
from mcp_robot.history.answers import noting
from mcp_robot.history.journal import Journal
from mcp_robot.history.provenance import Answer, Provenance
from mcp_robot.learning.labels import Label, asked, by_the_group
from mcp_robot.model.robot import RobotModel
from mcp_robot.model.vehicles.map_frame import in_map
from mcp_robot.planning.group_choice import group_for
from mcp_robot.planning.resuming import actions_left, first_unfinished
from mcp_robot.planning.revised_moves import misses_its_goal
from mcp_robot.planning.stages import (
    MOST_RETRIES,
    another_placement,
    another_try,
    missed_pick,
    next_stage,
    parkings_with,
    refused_placement,
    unseen_effects,
    way_back,
)
from mcp_robot.planning.weighing import way_back_down
from mcp_robot.stack.orchestrator.detected_things import declare_for
from mcp_robot.stack.orchestrator.dispatch import Dispatcher, group_of
from mcp_robot.stack.orchestrator.tiers import Tiers

_PLANS_LISTED = 5
_ONLY_THE_FIRST = "This is the task's first stage. Each later one is planned and certified when it is reached."
_HOW_TO_RESUME = "To go on from the measured state, call execute_plan with resume: true."


def find_plan(journal: Journal, plan_id: str) -> Plan:
    plan = journal.plan(plan_id)
    if plan is None:
        raise unknown_name("plan", plan_id, journal.recent_plan_ids(_PLANS_LISTED))
    return plan


def _may_let_go(request: Request) -> bool:
    return bool(request.instruction) or any(
        step.skill in ("place", "pour", "empty", "open", "grip") for step in request.steps
    )


def _is_a_stop(refused: Refusal) -> bool:
    return all(violation.code in ("estopped", "disarmed") for violation in refused.violations)


def _label(robot: RobotModel, plan: Plan, ordinals: range) -> Label:
    """Returns the episode's task and goal for the part of a plan that one run carries out."""
    group = group_of(plan.chunks[ordinals.start : ordinals.stop])
    own = [chunk for chunk in plan.chunks[: ordinals.stop] if chunk.action.group == group]
    ends = (chunk.action.travel.goal if chunk.action.travel else chunk.tool_goal for chunk in own)
    goals = list(filter(None, ends))
    part = " and ".join(plan.chunks[ordinal].action.summary for ordinal in ordinals)
    task = asked(plan.request, robot).task if len(ordinals) == len(plan.chunks) else part
    return Label(task=task, goal=goals[-1] if goals else plan.snapshot.seen_by(group).robot.tool_pose.position)


def _state_for(robot: RobotModel, request: Request, snapshot: Snapshot) -> RobotState | None:
    """Returns the state of the group that a request begins with, or None if that is not known before it is planned."""
    step = request.steps[0] if request.steps else None
    held = {robot.group(state.group): state.held for state in snapshot.states}
    with suppress(Refusal):
        name = (step.group if step else None) or request.group
        group = group_for(robot, step, held) if step and name is None else robot.chosen_group(name, "move")
        return snapshot.seen_by(group.key).robot
    return None


class Runner:
    def __init__(self, tiers: Tiers, dispatcher: Dispatcher, run_id: str, announce: Callable[[Plan], None]) -> None:
        self._tiers, self._dispatcher, self._id, self._announce = tiers, dispatcher, run_id, announce
        self._state: RobotState | None = None
        self._plan_id: str | None = None
        self._parkings = 0

    def run(self, call: Run) -> RunResult:
        if call.request is None:
            plan = find_plan(self._tiers.journal, call.plan_id or "")
        else:
            self._dispatcher.events.intend("plan", asked(call.request, self._tiers.robot))
            snapshot = self._snapshot_for(call.request, call.execute and not call.dry_run)
            self._state = _state_for(self._tiers.robot, call.request, snapshot)
            plan = self._plan(call.request, snapshot)
            self._state = snapshot.seen_by(group_of(plan.chunks)).robot
            self._announce(plan)
            if call.dry_run or not call.execute:
                result = self._result(plan, "certified" if call.dry_run else "planned")
                return result.but(warnings=(_ONLY_THE_FIRST,) * bool(plan.later or plan.request.repeat > 1))
        self._plan_id = plan.plan_id
        result = self._execute(plan, call)
        return result if call.chunk_id or call.dry_run or result.cached else self._whole_task(plan, result)

    def _snapshot_for(self, request: Request, to_move: bool) -> Snapshot:
        snapshot = self._tiers.snapshot(to_move, _may_let_go(request))
        if declare_for(self._tiers, self._dispatcher.pipeline.decompose, request, snapshot):
            return self._tiers.snapshot(to_move, _may_let_go(request))
        return snapshot

    def _whole_task(self, plan: Plan, result: RunResult) -> RunResult:
        """Goes on from a task's first plan to its end. Each further one is planned when it is reached.

        The result is the last plan's, so that it is as short for a long job as for any other.
        """
        task, done, retries, unverified, notes = plan.request, 0, 0, dict[str, None](), dict[str, None]()
        while True:
            request = None
            if result.status == "succeeded":
                done += not plan.later
                unverified |= dict.fromkeys(unseen_effects(self._tiers.robot, plan))
                request = next_stage(plan) or (task.but(repeat=task.repeat - done) if done < task.repeat else None)
                retries = 0
            elif (ordinal := missed_pick(self._tiers.robot, plan, result)) is not None and retries < MOST_RETRIES:
                request, retries = self._after_a_miss(plan, ordinal), retries + 1
                again = "was tried again" if request else "could not be found again"
                notes[f"The hand missed {plan.chunks[ordinal].action.object}, which {again}."] = None
                result = result.but(state=self._state)
            elif (chunk := refused_placement(plan, result)) and retries < MOST_RETRIES:
                request, retries = self._with_the_real_grasp(plan, chunk), retries + 1
            if request is None:
                break
            unverified |= dict.fromkeys(effect for outcome in result.outcomes for effect in outcome.unverified)
            try:
                plan, result = self._stage(request)
            except Refusal as refused:
                result = self._broken_off(refused)
                break
        warnings = (*result.warnings, *notes)
        return result.but(
            repetitions=done if task.repeat > 1 else None, unverified=tuple(unverified), warnings=warnings
        )

    def _stage(self, request: Request) -> tuple[Plan, RunResult]:
        self._dispatcher.require_going()
        snapshot = self._snapshot_for(request, True)
        self._state, self._plan_id = _state_for(self._tiers.robot, request, snapshot) or self._state, None
        self._announce(plan := self._plan(request, snapshot))
        self._plan_id = plan.plan_id
        return plan, self._execute(plan, Run(execute=True))

    def _broken_off(self, refused: Refusal) -> RunResult:
        """Returns the result of a task of which an earlier plan has run, and the next could not begin."""
        result = self.ended_by(refused)
        if self._dispatcher.stopped:
            return result.but(status="stopped", violations=())
        return result.but(status="stopped") if _is_a_stop(refused) else result

    def _after_a_miss(self, plan: Plan, ordinal: int) -> Request | None:
        """Backs the hand away from a missed grasp, and looks. Returns the request to try again, if that can be done."""
        with suppress(Refusal):
            if self._stage(way_back(plan, ordinal))[1].status != "succeeded":
                return None
            now, name = self._tiers.snapshot(True), plan.chunks[ordinal].action.object
            # The fingers may have nudged it, so a camera may correct its pose, as after a push.
            for item in (item for item in in_map(now) if item.name == name):
                self._tiers.get_snapshot(GetSnapshot(pushed=name, pushed_to=item.pose.position))
            return another_try(plan, ordinal, self._tiers.look_for(name or "", now.stamp_ns))
        return None

    def _with_the_real_grasp(self, plan: Plan, chunk: TrajectoryChunk) -> Request | None:
        """Returns the request to plan a refused placement anew, if the object is not held as the plan predicted."""
        group = self._tiers.robot.group(chunk.action.group)
        with suppress(Refusal):
            now = self._tiers.snapshot(True).seen_by(group.key)
            if misses_its_goal(self._tiers.kinematics[group.name], chunk, now):
                return another_placement(plan, chunk, now)
        return None

    def _plan(self, request: Request, snapshot: Snapshot) -> Plan:
        answers: list[Answer] = []
        plan = noting(self._dispatcher.pipeline, answers).plan(request, snapshot)
        self._parkings = parkings_with(plan, self._parkings)
        self._tiers.journal.save_plan(plan, Provenance(setup=self._tiers.setup, answers=tuple(answers)))
        return plan

    def ended_by(self, refused: Refusal) -> RunResult:
        if self._dispatcher.stopped and not self._dispatcher.has_sent:
            return RunResult(id=self._id, status="stopped", plan_id=self._plan_id, state=self._state)
        status: RunStatus = "failed" if self._dispatcher.has_sent else "rejected"
        return RunResult(
            id=self._id, status=status, plan_id=self._plan_id, violations=refused.violations, state=self._state
        )

    def _result(self, plan: Plan, status: RunStatus, outcomes: tuple[Outcome, ...] = ()) -> RunResult:
        return RunResult(
            id=self._id,
            status=status,
            plan_id=plan.plan_id,
            command_digest=plan.command_digest,
            chunks=tuple(
                ChunkSummary(
                    chunk_id=c.chunk_id, summary=by_the_group(c.action.group, c.action.summary), duration=c.duration
                )
                for c in plan.chunks
            ),
            margins=plan.margins,
            reproducible=plan.reproducible,
            outcomes=outcomes,
            violations=tuple(violation for outcome in outcomes for violation in outcome.violations),
            state=self._state or (outcomes[-1].state if outcomes else None),
        )

    def _wanted(self, plan: Plan, chunk_id: str | None, done: tuple[Outcome, ...]) -> range:
        ids = [chunk.chunk_id for chunk in plan.chunks]
        if chunk_id is None:
            return range(len(ids))
        if chunk_id not in ids:
            raise unknown_name("chunk", chunk_id, ids)
        ordinal = ids.index(chunk_id)
        if ordinal >= len(done) and done and done[-1].status != "succeeded":
            message = f"Chunk {len(done) - 1} ended as {done[-1].status}, so no later one can run. "
            raise refusal("out_of_order", message + _HOW_TO_RESUME)
        if ordinal > len(done):
            message = f"That is chunk {ordinal}, but chunk {len(done)} is next: {ids[len(done)]}."
            raise refusal("out_of_order", message, value=float(ordinal), limit=float(len(done)), unit="ordinal")
        return range(ordinal, ordinal + 1)

    def _resumed(self, plan: Plan, outcomes: tuple[Outcome, ...], now: Snapshot) -> Plan:
        """Returns the plan with its unfinished chunks mapped again from the measured state. They keep their ids."""
        first = first_unfinished(outcomes)
        self._state = now.seen_by(group_of(plan.chunks[first:])).robot
        mapped = self._dispatcher.map_again(plan, first, actions_left(self._tiers.robot, plan, outcomes, now), now)
        if mapped.violations:
            raise Refusal(mapped.violations)
        rest = (new.but(chunk_id=old.chunk_id) for new, old in zip(mapped.chunks, plan.chunks[first:], strict=True))
        return plan.but(snapshot=now, chunks=(*plan.chunks[:first], *rest))

    def _execute(self, plan: Plan, call: Run) -> RunResult:
        done, cut, resumes = self._tiers.journal.outcomes(plan.plan_id), None, False
        if call.resume and (count := first_unfinished(done)) < len(plan.chunks):
            plan = self._resumed(plan, done, self._tiers.snapshot(not call.dry_run))
            done, cut, resumes = done[:count], next(iter(done[count:]), None), True
        wanted = self._wanted(plan, call.chunk_id, done)
        outcomes = done[wanted.start : wanted.stop]
        if len(outcomes) == len(wanted) or (outcomes and outcomes[-1].status != "succeeded"):
            advice = () if outcomes[-1].status == "succeeded" else (f"It was cut short. {_HOW_TO_RESUME}",)
            return self._result(plan, outcomes[-1].status, outcomes).but(cached=True, warnings=advice)
        if call.dry_run:
            snapshot = self._tiers.snapshot(False)
            self._state = snapshot.seen_by(group_of(plan.chunks[len(done) :])).robot
            self._dispatcher.require_still_valid(plan, range(len(done), wanted.stop), snapshot)
            return self._result(plan, "certified")

        self._dispatcher.events.intend("plan", _label(self._tiers.robot, plan, range(len(done), wanted.stop)))
        for ordinal in range(len(done), wanted.stop):
            try:
                snapshot = self._tiers.snapshot(True)
                self._state, margins = snapshot.seen_by(plan.chunks[ordinal].action.group).robot, plan.margins
                if (ordinal == 0 and snapshot.id != plan.snapshot.id) or (resumes and ordinal == len(done)):
                    rest = range(ordinal, len(plan.chunks))
                    margins = self._dispatcher.require_still_valid(plan, rest, snapshot).margins
                    plan = plan.but(margins=margins) if resumes else plan
                if ordinal == len(done):
                    snapshot = self._dispatcher.approval.of_chunks(
                        plan.chunks[ordinal : wanted.stop], snapshot, margins
                    )
                outcome = self._dispatcher.send(plan, ordinal, snapshot, resumes)
            except Refusal as refused:
                if ordinal == len(done):
                    if cut:
                        # Nothing has moved, so the plan stays cut short.
                        self._tiers.journal.note_outcome(self._id, plan.plan_id, ordinal, cut)
                    raise
                if self._dispatcher.stopped:
                    return self._cut_short(plan, ordinal, outcomes, "stopped", ())
                if _is_a_stop(refused):
                    return self._cut_short(plan, ordinal, outcomes, "stopped", refused.violations)
                return self._with_load_put_back(
                    plan, self._cut_short(plan, ordinal, outcomes, "failed", refused.violations)
                )
            outcomes, self._state = (*outcomes, outcome), outcome.state
            if outcome.status != "succeeded":
                break
        return self._result(plan, outcomes[-1].status, outcomes)

    def _with_load_put_back(self, plan: Plan, failure: RunResult) -> RunResult:
        """Puts back an object that was lifted to be weighed and cannot be carried, by a plan of its own.

        Returns `failure`, with a warning about that if it applies.
        """
        if not any(violation.code == "force_limit" for violation in failure.violations):
            return failure
        try:
            snapshot = self._tiers.snapshot(True)
            if (request := way_back_down(plan, snapshot)) is None:
                return failure
            back = self._execute(self._plan(request, snapshot), Run(execute=True))
        except Refusal as refused:
            return failure.but(warnings=(f"What was lifted could not be put down: {refused}",), state=self._state)
        ending = "was put down where it hung" if back.status == "succeeded" else f"was to be put down: {back.status}"
        note = f"{request.steps[0].object} {ending}, in the plan {back.plan_id}."
        return failure.but(warnings=(note,), violations=(*failure.violations, *back.violations), state=self._state)

    def _cut_short(
        self, plan: Plan, ordinal: int, outcomes: tuple[Outcome, ...], status: str, violations: tuple[Violation, ...]
    ) -> RunResult:
        """Journals that the plan's execution ended before a chunk, so that a retry cannot resume it unasked."""
        chunk_id = plan.chunks[ordinal].chunk_id
        outcome = Outcome.model_validate(
            {"chunk_id": chunk_id, "status": status, "violations": violations, "state": self._state}
        )
        self._tiers.journal.note_outcome(self._id, plan.plan_id, ordinal, outcome)
        return self._result(plan, outcome.status, (*outcomes, outcome))
