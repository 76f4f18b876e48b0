"""The orchestrator admits requests: each request_id once, one motion at a time, none that a stop has voided."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from mcp_robot.contracts.calls import Arrival, Control, Decide, GetSnapshot, Run, SetParameters, WaitForRun
from mcp_robot.contracts.control import Rehearsal
from mcp_robot.contracts.execution import RunResult, Status
from mcp_robot.contracts.limits import MAX_TEXT_LENGTH, require_bounded
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.description.collision_loader import load_collision_model
from mcp_robot.description.scene_file import load_scene
from mcp_robot.history.journal import FILE_NAME, Journal
from mcp_robot.history.provenance import setup_of
from mcp_robot.history.scope import Scope, scope_of
from mcp_robot.model.kinematics import Kinematics
from mcp_robot.safety.authority.stop_order import StopOrder
from mcp_robot.stack import endpoints
from mcp_robot.stack.calling import GoalContext
from mcp_robot.stack.component import Component, Host
from mcp_robot.stack.orchestrator.deployments import Deployer, retune
from mcp_robot.stack.orchestrator.dispatch import Dispatcher
from mcp_robot.stack.orchestrator.policy_run import PolicyRun
from mcp_robot.stack.orchestrator.runs import Runner, find_plan
from mcp_robot.stack.orchestrator.tiers import Tiers

# Once the robot is at rest, a stop waits this long for the run's record to be closed.
_WIND_UP_SECONDS = 1.0


@dataclass
class _ActiveRun:
    id: str
    owner: str
    moves: bool
    stop: Callable[[], None]
    is_controller: bool = False
    bridge: str = ""
    arrival: Arrival = field(default_factory=Arrival)
    ended: threading.Event = field(default_factory=threading.Event)
    # For a controller that has started, this is what is known of its run.
    so_far: RunResult | None = None


class Orchestrator(Component):
    name = "orchestrator"

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._admission = threading.Lock()
        # Runs that only plan take turns too, so that none can arm a plan again while it is being executed.
        self._turn = threading.Lock()
        self._active: dict[str, _ActiveRun] = {}
        self._stops = StopOrder()
        self._announce = self.host.publisher_of(endpoints.PLANS)
        self._tiers = Tiers(host)
        self._reset_world = self.host.needs(endpoints.RESET_WORLD)
        self._halt = self.host.needs(endpoints.HALT)
        self._halt_controller = self.host.needs(endpoints.HALT_CONTROLLER)
        self._reset_robot = self.host.needs(endpoints.RESET_ROBOT)
        self.host.serve_action(endpoints.RUN, self._run)
        self.host.serve(endpoints.WAIT_FOR_RUN, self._wait_for_run)
        self.host.serve(endpoints.GET_PLAN, lambda call: find_plan(self._journal, call.plan_id))
        self.host.serve(endpoints.GET_STATUS, lambda _: self._status())
        self.host.serve(endpoints.STOP, self._stop)
        self.host.serve(endpoints.STOP_CONTROLLER, partial(self._stop, only_controllers=True))
        self.host.serve(endpoints.SET_PARAMETERS, self._set_parameters)
        self.host.serve(endpoints.DECIDE, self._decide)
        self.host.serve(endpoints.RESET_SCENE, self._reset_scene)

    def configure(self) -> None:
        self._tiers.robot = self.settings.load_robot()
        self._tiers.setup = setup_of(self._tiers.robot, self.settings.seed, self.settings.planner)
        self._tiers.kinematics = {name: Kinematics(group) for name, group in self._tiers.robot.groups.items()}
        if self.settings.asks_approval:
            self._tiers.bodies = load_collision_model(self._tiers.robot)
        path, limit_bytes = Path(self.settings.home) / FILE_NAME, self.settings.journal_limit * 1e9
        self._tiers.journal = self._journal = Journal(path, self._scope(), limit_bytes)
        self.host.until_cleanup(self._journal.close)
        self._bridges = self.host.watch(endpoints.BRIDGE_HEARTBEATS, self._on_bridge_lost)

    def _scope(self) -> Scope:
        settings, robot, scene = self.settings, self._tiers.robot, Path(self.settings.scene)
        address = f"{self.host.domain} {settings.prefix}" if settings.on_hardware else ""
        return scope_of(robot, settings.mode, address, scene, (item.object for item in load_scene(scene, robot)))

    def _on_bridge_lost(self, name: str) -> None:
        """Stops the runs of a bridge that went silent and disarms the robot, as nobody is left to watch them."""
        if orphans := [active for active in self._movers() if active.bridge == name]:
            self.host.ask_to_disarm(f"the {name} node stopped answering")
            for active in orphans:
                active.stop()

    def deactivate(self) -> None:
        self._stop_runs()

    def finish(self) -> None:
        for active in self._stop_runs():
            active.ended.wait(self.settings.response_timeout)

    def _movers(self) -> list[_ActiveRun]:
        """Returns the active runs that move the robot, with the one that controls it first.

        There are several only while a controller is being replaced.
        """
        movers = [active for active in list(self._active.values()) if active.moves]
        return [active for active in reversed(movers) if active.so_far] + [a for a in movers if not a.so_far]

    def _is_void(self, active: _ActiveRun) -> bool:
        return active.moves and self._stops.voids(active.arrival, active.is_controller)

    def _await_the_stopped(self) -> None:
        """Waits for the stopped runs to end, so that a request that follows a stop is not refused as busy."""
        for active in filter(self._is_void, self._movers()):
            active.ended.wait(endpoints.STOP_TIMEOUT)

    def _require_free(self, for_controller: bool = False) -> None:
        if (movers := self._movers()) and not (for_controller and movers[0].is_controller):
            message = f"The robot is busy with {movers[0].id} for {movers[0].owner}. wait_for that id, or stop it."
            raise refusal("busy", message)

    def _run(self, call: Run, goal: GoalContext) -> RunResult:
        if [call.request, call.plan_id, call.controller].count(None) != 2:
            raise refusal("malformed", "A run takes one of a request, a plan_id and a controller.")
        # The size is checked before any of the call is journaled, or repeated in a refusal.
        require_bounded(call.but(controller=None), MAX_TEXT_LENGTH)
        require_bounded(call.controller)
        moves = not call.dry_run and (call.execute or call.request is None)
        owner = call.owner or "an unnamed client"
        # The arrival is not part of what was asked, so it is kept out of the journal and of a retry's comparison.
        arrival, call = call.arrival or Arrival(earliest_ns=goal.accepted_ns), call.but(arrival=None)
        dispatcher, is_controller = Dispatcher(self._tiers, goal, owner, arrival), call.controller is not None
        active = _ActiveRun(goal.id, owner, moves, dispatcher.stop, is_controller, call.bridge, arrival)
        if self._is_void(active):
            # It is journaled all the same, so that its retry moves nothing either.
            active.moves = False
            dispatcher.stop()
        else:
            self._await_the_stopped()
        try:
            with self._admission:
                earlier = self._journal.run_of_request(call.request_id) if call.request_id else None
                if earlier is None:
                    if not dispatcher.stopped:
                        self._require_free(is_controller)
                    self._journal.begin_run(goal.id, call, self._tiers.setup)
                    self._active[goal.id] = active
        except Refusal as busy:
            raise Refusal([*dispatcher.hazards_under_way(call.request), *busy.violations]) from None
        if earlier is not None:
            if earlier.call.but(owner=call.owner, bridge=call.bridge) != call:
                raise refusal("malformed", f"The request_id {call.request_id!r} was used with other arguments.")
            return self._repeat(earlier.run_id, goal)
        try:
            goal.on_cancel(dispatcher.stop)
            # A stop that came during the admission has not seen this run.
            if self._is_void(active):
                dispatcher.stop()
            if call.bridge:
                self._bridges.expect(call.bridge)
            runner = Runner(self._tiers, dispatcher, goal.id, self._announce)
            try:
                dispatcher.require_going()
                if call.controller:
                    deployer = Deployer(self._tiers, dispatcher, goal, partial(setattr, active, "so_far"))
                    result = deployer.run(call.controller, call.dry_run)
                else:
                    with self._turn:
                        result = (PolicyRun(self._tiers, dispatcher, goal) if call.closed_loop else runner).run(call)
            except Exception as error:
                result = runner.ended_by(self.host.refusal_for(error))
            if result.status == "succeeded":
                result = result.but(
                    verified=not (result.unverified or any(outcome.unverified for outcome in result.outcomes))
                )
            self._journal.note_result(result)
            warnings = self._journal.flush() or self._journal.warnings()
            if not call.dry_run:
                dispatcher.events.end(result)
            return result.but(warnings=(*result.warnings, *warnings, *self._tiers.robot.plugins.warnings()))
        finally:
            del self._active[goal.id]
            active.ended.set()

    def _repeat(self, run_id: str, goal: GoalContext) -> RunResult:
        """Answers a retry with the first attempt's result, and waits for that if need be."""
        if active := self._active.get(run_id):
            goal.on_cancel(active.stop)
            self._active[goal.id] = _ActiveRun(run_id, active.owner, False, active.stop, ended=active.ended)
            goal.feedback(summary=f"waiting for {run_id}, which has the same request_id")
            active.ended.wait()
        result = self._wait_for_run(WaitForRun(id=run_id, timeout=0.0))
        result = result.but(cached=result.status != "rejected")
        if active:
            # The retry is journaled too, because its own id may have been handed out with the status `running`.
            self._journal.note_retry(result.but(id=goal.id, warnings=()))
            self._journal.flush()
            del self._active[goal.id]
        return result

    def _wait_for_run(self, call: WaitForRun) -> RunResult:
        active = self._active.get(call.id)
        if active and not active.ended.wait(call.timeout):
            so_far = self._active.get(active.id, active).so_far
            return (
                so_far.but(id=call.id, cached=call.id != active.id)
                if so_far
                else RunResult(id=call.id, status="running", question=self._tiers.questions.of(active.id))
            )
        recorded = self._journal.run(active.id if active else call.id)
        if recorded is None or recorded.result is None:
            running = ", ".join(self._active) or "none"
            raise refusal("unknown_name", f"There is no run with the id {call.id!r}. Running now: {running}.")
        return recorded.result

    def _status(self) -> Status:
        if self._journal.warnings():
            # The disk may have room again.
            self._journal.flush()
        warnings = *self._journal.warnings(), *self._tiers.robot.plugins.warnings()
        return self._activity().but(last_result=self._journal.last_result(), warnings=warnings)

    def _activity(self) -> Status:
        """Returns the part of the status that does not need the journal."""
        status, movers = self._tiers.get_interlock(Control()), self._movers()
        if movers and status.state not in ("disarmed", "estopped"):
            state = "controller" if movers[0].is_controller else "moving"
            state = "idle" if self._tiers.questions.of(movers[0].id) else state
            status = status.but(state=state, owner=movers[0].owner, run_id=movers[0].id)
        return status.but(question=self._tiers.questions.of())

    def _decide(self, call: Decide) -> Status:
        require_bounded(call, MAX_TEXT_LENGTH)
        self._tiers.questions.decide(call)
        return self._status()

    def _stop_runs(self) -> list[_ActiveRun]:
        movers = self._movers()
        for active in movers:
            active.stop()
        return movers

    def _stop(self, call: Control, only_controllers: bool = False) -> Status:
        """Stops the runs that this stop voids, and halts the robot.

        It needs no disk, and takes no lock that the journal's writers hold.
        """
        self._stops.note(call.arrival, only_controllers)
        voided = list(filter(self._is_void, self._movers()))
        for active in voided:
            active.stop()
        (self._halt_controller if only_controllers else self._halt)(call, endpoints.STOP_TIMEOUT)
        # A run that is still being planned has sent nothing, and now never will.
        for active in voided:
            active.ended.wait(_WIND_UP_SECONDS)
        return self._activity()

    def _set_parameters(self, call: SetParameters) -> Rehearsal:
        is_void = call.arrival is not None and self._stops.voids(call.arrival, is_controller=True)
        if is_void or not (movers := self._movers()) or not movers[0].so_far:
            raise refusal("unavailable", "No controller is running.")
        return retune(self._tiers, movers[0].id, call)

    def _reset_scene(self, call: Control) -> Status:
        self._await_the_stopped()
        with self._admission:
            self._require_free()
            stamp_ns = self._reset_robot(call).stamp_ns
            self._journal.note_reset()
            self._journal.flush()
            self._reset_world(GetSnapshot(not_before_ns=stamp_ns))
        return self._status()
