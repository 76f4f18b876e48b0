"""Takes a controller, or new parameters for the running one, through the rehearsal to the robot."""

from collections.abc import Callable
from contextlib import suppress

from mcp_robot.contracts import calls
from mcp_robot.contracts.control import ORDERLY_STOPS, Controller, ControllerStatus, Rehearsal, Tuning
from mcp_robot.contracts.execution import RunResult, RunStatus, Verdict
from mcp_robot.contracts.limits import MAX_CODE_BYTES, require_at_most
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.history.provenance import Provenance
from mcp_robot.history.report import words
from mcp_robot.learning.labels import Label
from mcp_robot.runtime.deadlines import wait_until
from mcp_robot.runtime.ids import controller_id, recording_key
from mcp_robot.stack.calling import Feedback, GoalContext, ServerLost
from mcp_robot.stack.endpoints import LONGEST_MOTION, STOP_TIMEOUT
from mcp_robot.stack.orchestrator.dispatch import Dispatcher
from mcp_robot.stack.orchestrator.tiers import Tiers


class Deployer:
    """Rehearses and runs one controller. `on_start` is given what `wait_for` should answer while it runs."""

    def __init__(
        self, tiers: Tiers, dispatcher: Dispatcher, goal: GoalContext, on_start: Callable[[RunResult], None]
    ) -> None:
        self._tiers, self._dispatcher, self._goal, self._on_start = tiers, dispatcher, goal, on_start

    def run(self, controller: Controller, dry_run: bool) -> RunResult:
        tiers, run_id = self._tiers, self._goal.id
        require_at_most("The code", len(controller.code.encode()), MAX_CODE_BYTES, "bytes")
        tiers.journal.save_controller(run_id, controller)
        self._dispatcher.events.intend("controller", Label(task=f"run the controller {controller_id(controller)}"))
        group = tiers.robot.chosen_group(controller.group, "be driven").key
        snapshot = tiers.snapshot(not dry_run)
        # A lease would lapse while a person decides, so it is requested only after the approval.
        must_ask, call = tiers.settings.asks_approval and not dry_run, calls.Rehearse(controller=controller)
        rehearsal = self._dispatcher.call(tiers.rehearse, call.but(certify=not (dry_run or must_ask)))
        if must_ask and not rehearsal.violations:
            snapshot = self._dispatcher.approval.of(words.of_controller(controller, rehearsal), snapshot, group)
            rehearsal = self._dispatcher.call(tiers.rehearse, call.but(certify=True))
        result = RunResult(
            id=run_id,
            status="rejected" if rehearsal.violations else "certified",
            violations=rehearsal.violations,
            state=snapshot.seen_by(group).robot,
            rehearsal=rehearsal.but(violations=(), lease_id=None),
            controller=ControllerStatus(controller_id=controller_id(controller)),
        )
        self._dispatcher.events.verdict(Verdict(violations=rehearsal.violations))
        if rehearsal.lease_id is None:
            return result
        # The snapshot is taken again, because a controller that is being replaced has moved the robot meanwhile.
        now = tiers.get_snapshot(calls.GetSnapshot(not_before_ns=snapshot.stamp_ns))
        self._dispatcher.events.moving(now, group)
        return self._stream(rehearsal.lease_id, controller, result)

    def _stream(self, lease_id: str, controller: Controller, rehearsed: RunResult) -> RunResult:
        tiers = self._tiers

        def progress(feedback: Feedback) -> None:
            self._on_start(rehearsed.but(status="running", state=None))
            self._goal.feedback(elapsed=feedback.elapsed, duration=controller.max_duration, summary="controller")

        tiers.journal.record_intent_to_stream(
            rehearsed.id, Provenance(setup=tiers.setup, recording=recording_key(lease_id))
        )
        try:
            ending = self._dispatcher.call(tiers.stream, calls.Stream(lease_id=lease_id), progress, LONGEST_MOTION)
        except ServerLost as lost:
            ending = self._once_at_rest().but(stop_reason="lost_lease", violations=lost.violations)
        self._dispatcher.has_sent = True
        state = None
        if not any(violation.code == "stale_state" for violation in ending.violations):
            with suppress(Refusal):
                now = tiers.get_snapshot(calls.GetSnapshot(not_before_ns=ending.stamp_ns))
                state = now.seen_by(controller.group).robot
        faults = [violation for violation in ending.violations if violation.code not in ("estopped", "disarmed")]
        status: RunStatus = "stopped" if ending.stop_reason in ORDERLY_STOPS and not faults else "failed"
        return rehearsed.but(
            status=status,
            violations=ending.violations,
            state=state,
            command_digest=ending.command_digest or None,
            controller=ending.but(controller_id=controller_id(controller), violations=()),
        )

    def _once_at_rest(self) -> ControllerStatus:
        """Waits for the controller to end after the adapter was lost, and returns its status.

        Without the adapter the lease lapses, and the wasm_controller node brakes by itself.
        """
        with suppress(Refusal):
            wait_until(lambda: not self._tiers.get_controller(calls.GetController()).running, STOP_TIMEOUT)
            return self._tiers.get_controller(calls.GetController())
        return ControllerStatus(stop_method="held")


def retune(tiers: Tiers, run_id: str, call: calls.SetParameters) -> Rehearsal:
    if tiers.settings.asks_approval and not call.dry_run:
        message = "The controller was approved with the parameters that it has. Deploy it again with the new ones."
        raise refusal("not_permitted", message)
    rehearsal = tiers.rehearse(calls.Rehearse(parameters=call.parameters, certify=not call.dry_run))
    if rehearsal.lease_id:
        first_tick = tiers.retune(calls.Retune(lease_id=rehearsal.lease_id), STOP_TIMEOUT).tick
        tiers.journal.note_event(run_id, "retune", Tuning(first_tick=first_tick, parameters=call.parameters))
        tiers.journal.flush()
    return rehearsal.but(lease_id=None)
