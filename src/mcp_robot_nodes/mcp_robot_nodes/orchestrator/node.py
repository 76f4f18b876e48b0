"""Admits requests: each request_id once, and one motion at a time."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from mcp_robot.contracts.calls import Control, GetSnapshot, Run, WaitForRun
from mcp_robot.contracts.execution import RunResult, Status
from mcp_robot.contracts.violations import refusal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.planning.pipeline import Pipeline
from mcp_robot.runtime.determinism import DeterminismConfig
from mcp_robot.runtime.journal import Journal
from mcp_robot.safety.interlock import require_armed
from mcp_robot_nodes.common import endpoints
from mcp_robot_nodes.common.clients import ActionClient
from mcp_robot_nodes.common.lifecycle import ManagedNode
from mcp_robot_nodes.common.process import run
from mcp_robot_nodes.common.servers import GoalContext, as_refusal
from mcp_robot_nodes.orchestrator.dispatch import Dispatcher, Tiers
from mcp_robot_nodes.orchestrator.runs import Runner, find_plan

# How long a stop waits for the run's record to be closed, once the robot is at rest.
_WIND_UP_SECONDS = 1.0


@dataclass(frozen=True)
class _ActiveRun:
    id: str
    owner: str
    moves: bool
    stop: Callable[[], None]
    ended: threading.Event = field(default_factory=threading.Event)


class Orchestrator(ManagedNode):
    def __init__(self) -> None:
        super().__init__("orchestrator")
        self._admission = threading.Lock()
        # Runs that only plan take turns too, so that none can arm a plan again while it is being executed.
        self._turn = threading.Lock()
        self._active: dict[str, _ActiveRun] = {}
        self._announce = self.publisher_of(endpoints.PLANS)
        self._get_snapshot = self.needs(endpoints.GET_SNAPSHOT)
        self._reset_world = self.needs(endpoints.RESET_WORLD)
        self._get_interlock = self.needs(endpoints.GET_INTERLOCK)
        self._halt = self.needs(endpoints.HALT)
        self._reset_robot = self.needs(endpoints.RESET_ROBOT)
        self._decompose = self.needs_action(endpoints.DECOMPOSE)
        self._plan_actions = self.needs_action(endpoints.PLAN_ACTIONS)
        self._encode = self.needs_action(endpoints.ENCODE)
        self._map_motion = self.needs_action(endpoints.MAP_MOTION)
        self._verify = self.needs_action(endpoints.VERIFY)
        self._execute = self.needs_action(endpoints.EXECUTE)
        self.serve_action(endpoints.RUN, self._run)
        self.serve(endpoints.WAIT_FOR_RUN, self._wait_for_run)
        self.serve(endpoints.GET_PLAN, lambda call: find_plan(self._journal, call.plan_id))
        self.serve(endpoints.GET_STATUS, lambda _: self._status())
        self.serve(endpoints.STOP, self._stop)
        self.serve(endpoints.RESET_SCENE, self._reset_scene)

    def configure(self) -> None:
        robot = self.settings.load_robot()
        self._journal = Journal(Path(self.settings.home) / "journal.sqlite3")
        self.until_cleanup(self._journal.close)

        def pipeline(through: Callable[[ActionClient[Any, Any], Any], Any]) -> Pipeline:
            return Pipeline(
                decompose=partial(through, self._decompose),
                plan_actions=partial(through, self._plan_actions),
                encode=partial(through, self._encode),
                map_motion=partial(through, self._map_motion),
                verify=partial(through, self._verify),
                robot_digest=robot.digest,
                determinism=DeterminismConfig(seed=self.settings.seed),
            )

        self._tiers = Tiers(robot, self._journal, pipeline, self._execute, self._snapshot)

    def deactivate(self) -> None:
        self._stop_runs()

    def finish(self) -> None:
        for active in self._stop_runs():
            active.ended.wait(self.settings.timeout)

    def _snapshot(self, to_move: bool) -> Snapshot:
        interlock = self._get_interlock(Control())
        if to_move:
            require_armed(interlock, self.settings.command)
        # No older than what the adapter has seen, or it might be from before the last motion ended.
        return self._get_snapshot(GetSnapshot(not_before_ns=interlock.stamp_ns))

    def _mover(self) -> _ActiveRun | None:
        return next((active for active in list(self._active.values()) if active.moves), None)

    def _require_free(self) -> None:
        if mover := self._mover():
            raise refusal("busy", f"The robot is busy with {mover.id} for {mover.owner}. wait_for that id, or stop it.")

    def _run(self, call: Run, goal: GoalContext) -> RunResult:
        dispatcher = Dispatcher(self._tiers, goal)
        moves = not call.dry_run and (call.execute or call.plan_id is not None)
        active = _ActiveRun(goal.id, call.owner or "an unnamed client", moves, dispatcher.stop)
        with self._admission:
            earlier = self._journal.run_of_request(call.request_id) if call.request_id else None
            if earlier is None:
                self._require_free()
                self._journal.begin_run(goal.id, call)
                self._active[goal.id] = active
        if earlier is not None:
            if earlier.call.but(owner=call.owner) != call:
                raise refusal("malformed", f"The request_id {call.request_id!r} was used with other arguments.")
            return self._repeat(earlier.run_id, goal)
        try:
            goal.on_cancel(dispatcher.stop)
            runner = Runner(self._tiers, dispatcher, goal.id, self._announce)
            try:
                with self._turn:
                    result = runner.run(call)
            except Exception as error:
                result = runner.ended_by(as_refusal(self, error))
            self._journal.end_run(result)
            return result
        finally:
            del self._active[goal.id]
            active.ended.set()

    def _repeat(self, run_id: str, goal: GoalContext) -> RunResult:
        """A retry gets the first attempt's result, waiting for it if need be."""
        if active := self._active.get(run_id):
            goal.on_cancel(active.stop)
            goal.feedback(summary=f"waiting for {run_id}, which has the same request_id")
            self._active[goal.id] = _ActiveRun(run_id, active.owner, False, active.stop, active.ended)
            active.ended.wait()
        result = self._wait_for_run(WaitForRun(id=run_id, timeout=0.0))
        result = result.but(cached=result.status != "rejected")
        if active:
            # Its own id may have been handed out with `running`.
            self._journal.begin_run(goal.id, Run())
            self._journal.end_run(result.but(id=goal.id))
            del self._active[goal.id]
        return result

    def _wait_for_run(self, call: WaitForRun) -> RunResult:
        active = self._active.get(call.id)
        if active and not active.ended.wait(call.timeout):
            return RunResult(id=call.id, status="running")
        recorded = self._journal.run(active.id if active else call.id)
        if recorded is None or recorded.result is None:
            running = ", ".join(self._active) or "none"
            raise refusal("unknown_name", f"There is no run with the id {call.id!r}. Running now: {running}.")
        return recorded.result

    def _status(self) -> Status:
        status, mover = self._get_interlock(Control()), self._mover()
        if mover and status.state in ("idle", "moving"):
            status = status.but(state="moving", owner=mover.owner, run_id=mover.id)
        return status.but(last_result=self._journal.last_result())

    def _stop_runs(self) -> list[_ActiveRun]:
        movers = [active for active in list(self._active.values()) if active.moves]
        for active in movers:
            active.stop()
        return movers

    def _stop(self, call: Control) -> Status:
        movers = self._stop_runs()
        self._halt(call, endpoints.STOP_TIMEOUT)
        # A run that is still being planned has sent nothing, and now never will.
        for active in movers:
            active.ended.wait(_WIND_UP_SECONDS)
        return self._status()

    def _reset_scene(self, call: Control) -> Status:
        with self._admission:
            self._require_free()
            self._reset_world(GetSnapshot(not_before_ns=self._reset_robot(call).stamp_ns))
        return self._status()


def main() -> None:
    run(Orchestrator)
