"""Takes leases, and has no input that takes code. It runs one controller at a time."""

import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from mcp_robot.contracts import calls
from mcp_robot.contracts.control import ControllerStatus, Tape
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.controllers.abi import PERIOD
from mcp_robot.controllers.deployment import Deployment, first_state
from mcp_robot.controllers.loop import reason_for
from mcp_robot.controllers.recording import Recording
from mcp_robot.controllers.sandbox.instance import Parameters
from mcp_robot.controllers.steering import STEERINGS
from mcp_robot.model.bodies import Bodies
from mcp_robot.model.map_frame import in_base, in_map
from mcp_robot.runtime.ids import recording_key
from mcp_robot.safety.changes import changed_objects
from mcp_robot.safety.interlock import EmergencyLatch, require_armed
from mcp_robot_nodes.common import endpoints
from mcp_robot_nodes.common.lifecycle import ManagedNode
from mcp_robot_nodes.common.process import run
from mcp_robot_nodes.common.scheduling import (
    BESIDE_THE_LOOP,
    LOOP,
    NORMAL,
    normal_priority,
    set_priority,
    set_priority_of_the_other_threads,
)
from mcp_robot_nodes.common.sensors import Sensors
from mcp_robot_nodes.common.servers import GoalContext, as_refusal
from mcp_robot_nodes.common.tracker import Tracker
from mcp_robot_nodes.common.vehicles import link_type
from mcp_robot_nodes.common.vehicles.link import VehicleLink
from mcp_robot_nodes.wasm_controller.outlet import Outlet
from mcp_robot_nodes.wasm_controller.stream import TICKS_PER_LOOK, Plant, Stream
from mcp_robot_nodes.wasm_controller.tenure import Tenure

_RENEWALS_PER_TERM = 4
_GAP_SHARE = 0.25
# Python's default, 5 ms, would let any other thread keep a tick waiting for half its period.
_SWITCH_INTERVAL = 0.0002
_NOT_RUNNING = "No controller is running."


class WasmController(ManagedNode):
    def __init__(self) -> None:
        super().__init__("wasm_controller")
        self._latch = EmergencyLatch(Path(self.settings.home))
        self._starting = threading.Lock()
        self._stream: Stream | None = None
        self._tenures: set[Tenure] = set()
        self._record = self.publisher_of(endpoints.COMMANDS)
        self._hold = self.needs(endpoints.HOLD_LEASE)
        self._step_twin = None if self.settings.on_hardware else self.needs(endpoints.STEP_STREAM, fast=True)
        self._get_interlock = self.needs(endpoints.GET_INTERLOCK)
        self._emergency_stop = self.needs(endpoints.EMERGENCY_STOP)
        self.subscribe_to(endpoints.SCENE_CHANGES, self._on_scene_change)
        self.serve_action(endpoints.STREAM, self._serve)
        self.serve(endpoints.RETUNE, self._retune)
        self.serve(endpoints.GET_CONTROLLER, self._status)
        self.serve(endpoints.GET_TAPE, self._tape)

    def configure(self) -> None:
        self._robot = robot = self.settings.load_robot()
        if robot.interfaces:
            wiring = self, robot, Sensors(self, robot), self._step_twin, self._record
            outlets: dict[str, Outlet | VehicleLink] = {"arm": Outlet(*wiring)} if robot.arm.streaming else {}
            outlets |= {"vehicle": link_type(robot)(*wiring)} if robot.vehicle else {}
            self._plant = Plant(
                bodies=Bodies(robot),
                outlets=outlets,
                tracker=Tracker(self, robot),
                period=PERIOD / self.settings.pace if self.settings.pace else 0.0,
                longest_gap=self.settings.timeout * _GAP_SHARE if robot.on_hardware else None,
                priority=LOOP if self.settings.wants_realtime else NORMAL,
                latch=self._latch,
                latch_emergency_stop=self._latch_emergency_stop,
                was_silent_since=self.was_silent_since,
                report_failure=lambda error: as_refusal(self, error),
                recording=lambda name: Recording(
                    Path(self.settings.home), name, self.settings.disk_limit * 1e9, self.get_logger().warning
                ),
            )

    def activate(self) -> None:
        if self.settings.wants_realtime:
            set_priority_of_the_other_threads(LOOP)
            # At normal priority, a handler could be put aside while it holds Python's lock.
            set_priority(BESIDE_THE_LOOP, inherited=True)

    def deactivate(self) -> None:
        for tenure in list(self._tenures):
            tenure.ask_to_stop()

    def finish(self) -> None:
        if stream := self._stream:
            stream.ended.wait(endpoints.STOP_TIMEOUT)

    def _on_scene_change(self, _: Snapshot) -> None:
        for tenure in list(self._tenures):
            tenure.news.set()

    def _latch_emergency_stop(self) -> None:
        reason = "asked for by the controller"
        with suppress(OSError):
            self._latch.latch(reason)
            return
        # The adapter keeps it in memory. It answers only once the stream has ended.
        with suppress(Refusal):
            self._emergency_stop(calls.Control(reason=reason), self.settings.patience)

    def _serve(self, call: calls.Stream, goal: GoalContext) -> ControllerStatus:
        lease = self._hold(calls.HoldLease(lease_id=call.lease_id, claim=True))
        if lease.controller is None or lease.retunes:
            raise refusal("not_permitted", "That lease is only for new parameters.")
        # Compiling can take seconds, for which it must not keep the executor from its core.
        with normal_priority():
            state = first_state(self._robot, lease.snapshot)
            deployment = Deployment(self._plant.bodies, lease.controller, state, recording_key(call.lease_id))
        tenure = Tenure(call.lease_id, deployment, self._hold)
        self._tenures.add(tenure)
        try:
            goal.on_cancel(tenure.ask_to_stop)
            if stream := self._begin(tenure):
                self._accompany(tenure, stream, goal)
            return self._conclude(tenure)
        finally:
            self._tenures.discard(tenure)

    def _begin(self, tenure: Tenure) -> Stream | None:
        """None if it was stopped before its first tick. Any refusal leaves a running controller as it is."""
        with self._starting:
            snapshot = tenure.renew(self.settings.patience)
            if (stream := self._stream) and not stream.ended.is_set():
                if stream.steering is not STEERINGS[tenure.deployment.controller.interface]:
                    raise refusal("busy", f"A controller has the {stream.steering.part}. Stop that first.")
                if stream.hand_over(tenure):
                    # The scene is now this tenure's to keep current.
                    tenure.news.set()
                    return stream
                if not tenure.must_stop:
                    stream.ended.wait()
                    snapshot = tenure.renew(self.settings.patience)
            if stop := tenure.must_stop if self.active else ("requested", ()):
                tenure.deployment.end(*stop)
                return None
            self._stream = Stream(self._plant, tenure, snapshot)
            return self._stream

    def _accompany(self, tenure: Tenure, stream: Stream, goal: GoalContext) -> None:
        """Renews the lease until the controller has ended. Each renewal brings the scene.

        A real robot's tracked objects are looked at more often than that, between the renewals.
        """
        tracker, term = self._plant.tracker, self.settings.patience / _RENEWALS_PER_TERM
        looks, due = bool(tracker.names) and self._robot.on_hardware, time.monotonic() + term
        while not tenure.ended.is_set():
            has_news = tenure.news.wait(TICKS_PER_LOOK * PERIOD if looks else term)
            if renews := has_news or not looks or time.monotonic() >= due:
                tenure.news.clear()
                due = time.monotonic() + term
                if stream.has_begun:
                    goal.feedback(elapsed=tenure.deployment.tick * PERIOD)
            if tenure.must_stop or tenure.deployment.stop_reason:
                continue
            try:
                scene = tenure.renew(self.settings.patience) if renews else tracker.moved(stream.snapshot)
                if scene:
                    self._show_scene(stream, tenure, scene)
            except Exception as error:
                causes = as_refusal(self, error).violations
                reason = reason_for(causes[0])
                tenure.ask_to_stop("lost_lease" if reason == "unavailable" else reason, causes)

    def _show_scene(self, stream: Stream, tenure: Tenure, now: Snapshot) -> None:
        # The grip stays as it began: the loop itself notices if that is lost. In lockstep it follows trackers too.
        known = stream.snapshot
        its_own = {known.robot.held, *(() if self._robot.on_hardware else self._plant.tracker.names)}
        kept = {item.name: item for item in known.objects if item.name in its_own}
        now = known.but(objects=tuple(kept.get(item.name, item) for item in in_base(known.robot.vehicle, in_map(now))))
        if changed_objects(known, now, self._robot.safety.pose_tolerance):
            with normal_priority():
                scenery = stream.steering.scenery_of(self._plant.bodies, now)
            stream.see(tenure, scenery)

    def _conclude(self, tenure: Tenure) -> ControllerStatus:
        deployment = tenure.deployment
        status = deployment.status().but(
            stop_method=tenure.stop_method, violations=deployment.causes_of_ending(), stamp_ns=tenure.stamp_ns
        )
        if status.stop_reason in ("requested", "estopped") and not status.violations:
            try:
                require_armed(self._get_interlock(calls.Control(), self.settings.patience), self.settings.command)
            except Refusal as refused:
                if (reason := reason_for(refused.violations[0])) != "unavailable":
                    status = status.but(stop_reason=reason, violations=refused.violations)
        tenure.final_status = status
        return status

    def _status(self, _: calls.GetController) -> ControllerStatus:
        return self._stream.tenure.status() if self._stream else ControllerStatus()

    def _running(self) -> tuple[Stream, Tenure]:
        if (stream := self._stream) is None or (tenure := stream.tenure).deployment.stop_reason:
            raise refusal("unavailable", _NOT_RUNNING)
        return stream, tenure

    def _tape(self, call: calls.GetTape) -> Tape:
        _, tenure = self._running()
        return tenure.deployment.tape(tenure.lease_id, call.first_row)

    def _retune(self, call: calls.Retune) -> ControllerStatus:
        lease = self._hold(calls.HoldLease(lease_id=call.lease_id, claim=True))
        assert lease.controller is not None
        parameters = Parameters.parse(lease.controller.parameters)
        with self._starting:
            stream, tenure = self._running()
            if lease.retunes != tenure.lease_id:
                raise refusal("stale_state", "The controller was replaced while its new parameters were rehearsed.")
            if (first_tick := stream.retune(parameters)) is None:
                raise refusal("unavailable", _NOT_RUNNING)
        return tenure.status().but(tick=first_tick)


def main() -> None:
    sys.setswitchinterval(_SWITCH_INTERVAL)
    run(WasmController)
