"""The wasm_controller runs one controller at a time. It gets code only through the verifier's leases."""

import threading
import time
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from mcp_robot.contracts import calls
from mcp_robot.contracts.control import PERIOD, ControllerStatus, Tape
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.controllers.deployment import Deployment, first_state
from mcp_robot.controllers.loop import reason_for
from mcp_robot.controllers.recording import Recording
from mcp_robot.controllers.sandbox.instance import Parameters
from mcp_robot.controllers.steering import STEERINGS
from mcp_robot.description.collision_loader import load_collision_model
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.group import Group
from mcp_robot.model.group_view import seen_by
from mcp_robot.model.objects.containers import carried_names
from mcp_robot.model.robot import RobotModel
from mcp_robot.model.vehicles.map_frame import in_base, in_map
from mcp_robot.runtime.ids import recording_key
from mcp_robot.safety.authority.interlock import EmergencyLatch, require_armed
from mcp_robot.safety.authority.state_staleness import changed_objects
from mcp_robot.safety.verifier.plugin_checks import plugin_checks
from mcp_robot.stack import endpoints
from mcp_robot.stack.calling import GoalContext
from mcp_robot.stack.component import Component, Host
from mcp_robot.stack.scheduling import (
    BESIDE_THE_LOOP,
    LOOP,
    NORMAL,
    normal_priority,
    set_priority,
    set_priority_of_the_other_threads,
)
from mcp_robot.stack.sensing import ObjectTracker
from mcp_robot.stack.wasm_controller.controller_session import ControllerSession
from mcp_robot.stack.wasm_controller.stream import TICKS_PER_LOOK, Drivers, StreamParts, StreamThread

_RENEWALS_PER_TERM = 4
_GAP_SHARE = 0.25
_NOT_RUNNING = "No controller is running."


class WasmController(Component):
    name = "wasm_controller"

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._latch = EmergencyLatch(Path(self.settings.home))
        self._starting = threading.Lock()
        self._stream: StreamThread | None = None
        self._sessions: set[ControllerSession] = set()
        self._record = self.host.publisher_of(endpoints.COMMANDS)
        self._hold = self.host.needs(endpoints.HOLD_LEASE)
        self._step_twin = None if self.settings.on_hardware else self.host.needs(endpoints.STEP_STREAM, fast=True)
        self._get_interlock = self.host.needs(endpoints.GET_INTERLOCK)
        self._emergency_stop = self.host.needs(endpoints.EMERGENCY_STOP)
        self.host.subscribe_to(endpoints.SCENE_CHANGES, self._on_scene_change)
        self.host.serve_action(endpoints.STREAM, self._serve)
        self.host.serve(endpoints.RETUNE, self._retune)
        self.host.serve(endpoints.GET_CONTROLLER, self._status)
        self.host.serve(endpoints.GET_TAPE, self._tape)

    def configure(self) -> None:
        self._robot = robot = self.settings.load_robot()
        # A plug-in that cannot be loaded keeps the stack from starting.
        plugin_checks(robot)
        self._parts: dict[str, StreamParts] = {}
        if groups := [group for group in robot.groups.values() if group.interfaces]:
            bodies = load_collision_model(robot)
            self._tracker, drivers = self.connect(robot, groups)
            self._parts = {name: self._parts_of(bodies.of_group(name), own) for name, own in drivers.items()}

    @abstractmethod
    def connect(self, robot: RobotModel, groups: Sequence[Group]) -> tuple[ObjectTracker, dict[str, Drivers]]:
        """Starts to listen to the robot. Returns the tracker, and the drivers of each of the `groups` by its name."""

    def _parts_of(self, bodies: CollisionModel, drivers: Drivers) -> StreamParts:
        return StreamParts(
            bodies=bodies,
            drivers=drivers,
            tracker=self._tracker,
            period=PERIOD / self.settings.pace if self.settings.pace else 0.0,
            longest_gap=self.settings.timeout * _GAP_SHARE if self.settings.on_hardware else None,
            priority=LOOP if self.settings.wants_realtime else NORMAL,
            latch=self._latch,
            latch_emergency_stop=self._latch_emergency_stop,
            was_silent_since=self.host.was_silent_since,
            report_failure=self.host.refusal_for,
            recording=lambda name: Recording(
                Path(self.settings.home), name, self.settings.disk_limit * 1e9, self.host.warn
            ),
        )

    def activate(self) -> None:
        if self.settings.wants_realtime:
            set_priority_of_the_other_threads(LOOP)
            # At normal priority, a handler could be preempted while it holds the GIL.
            set_priority(BESIDE_THE_LOOP, inherited=True)

    def deactivate(self) -> None:
        for session in list(self._sessions):
            session.ask_to_stop()

    def finish(self) -> None:
        if stream := self._stream:
            stream.ended.wait(endpoints.STOP_TIMEOUT)

    def _on_scene_change(self, _: Snapshot) -> None:
        for session in list(self._sessions):
            session.news.set()

    def _latch_emergency_stop(self) -> None:
        reason = "asked for by the controller"
        with suppress(OSError):
            self._latch.latch(reason)
            return
        # The file could not be written, so the adapter latches in memory. It answers only once the stream has ended.
        with suppress(Refusal):
            self._emergency_stop(calls.Control(reason=reason), self.settings.response_timeout)

    def _serve(self, call: calls.Stream, goal: GoalContext) -> ControllerStatus:
        lease = self._hold(calls.HoldLease(lease_id=call.lease_id, claim=True))
        if lease.controller is None or lease.retunes:
            raise refusal("not_permitted", "That lease is only for new parameters.")
        # Compiling can take seconds, and at real-time priority it would keep the executor from its core.
        with normal_priority():
            parts = self._parts[self._robot.group(lease.controller.group).name]
            bodies, snapshot = seen_by(parts.bodies, lease.snapshot, lease.controller.group)
            state = first_state(self._robot, snapshot)
            deployment = Deployment(bodies, lease.controller, state, recording_key(call.lease_id))
        session = ControllerSession(call.lease_id, deployment, self._hold)
        self._sessions.add(session)
        try:
            goal.on_cancel(session.ask_to_stop)
            if stream := self._begin(session, parts):
                self._accompany(session, stream, goal)
            return self._conclude(session)
        finally:
            self._sessions.discard(session)

    def _begin(self, session: ControllerSession, parts: StreamParts) -> StreamThread | None:
        """Starts a stream for the session, or hands the running stream over to it, and returns that stream.

        Returns None if the session was stopped before its first tick. A refusal leaves a running controller as it is.
        """
        with self._starting:
            snapshot = session.renew(self.settings.response_timeout)
            if (stream := self._stream) and not stream.ended.is_set():
                if stream.group is not parts.bodies.group:
                    raise refusal("busy", f"A controller has the {stream.group.title}. Stop that first.")
                if stream.steering is not STEERINGS[session.deployment.controller.interface]:
                    raise refusal("busy", f"A controller has the {stream.steering.part}. Stop that first.")
                if stream.hand_over(session):
                    # From now on, this session must keep the scene up to date.
                    session.news.set()
                    return stream
                if not session.must_stop:
                    stream.ended.wait()
                    snapshot = session.renew(self.settings.response_timeout)
            if stop := session.must_stop if self.host.active else ("requested", ()):
                session.deployment.end(*stop)
                return None
            self._stream = StreamThread(parts, session, snapshot)
            return self._stream

    def _accompany(self, session: ControllerSession, stream: StreamThread, goal: GoalContext) -> None:
        """Renews the lease until the controller has ended. Each renewal brings the scene.

        A real robot's tracked objects are looked at more often than that, between the renewals.
        """
        tracker, term = self._tracker, self.settings.response_timeout / _RENEWALS_PER_TERM
        looks, due = bool(tracker.names) and self._robot.on_hardware, time.monotonic() + term
        while not session.ended.is_set():
            has_news = session.news.wait(TICKS_PER_LOOK * PERIOD if looks else term)
            if renews := has_news or not looks or time.monotonic() >= due:
                session.news.clear()
                due = time.monotonic() + term
                if stream.has_begun:
                    goal.feedback(elapsed=session.deployment.tick * PERIOD)
            if session.must_stop or session.deployment.stop_reason:
                continue
            try:
                scene = session.renew(self.settings.response_timeout) if renews else tracker.moved(stream.snapshot)
                if scene:
                    self._show_scene(stream, session, scene)
            except Exception as error:
                causes = self.host.refusal_for(error).violations
                reason = reason_for(causes[0])
                session.ask_to_stop("lost_lease" if reason == "unavailable" else reason, causes)

    def _show_scene(self, stream: StreamThread, session: ControllerSession, now: Snapshot) -> None:
        # The held object stays as it began, because the loop itself notices if the grip is lost. In a simulation, the
        # loop also follows the tracked objects itself.
        known, now = stream.snapshot, now.seen_by(stream.group.key)
        its_own = {*carried_names(known), *(() if self._robot.on_hardware else self._tracker.names)}
        kept = {item.name: item for item in known.objects if item.name in its_own}
        objects = tuple(kept.get(item.name, item) for item in in_base(known.robot.vehicle, in_map(now)))
        now = known.but(objects=objects, attachments=now.attachments)
        if changed_objects(known, now, self._robot.safety.pose_tolerance):
            with normal_priority():
                scenery = stream.steering.scenery_of(stream.bodies, now)
            stream.see(session, scenery)

    def _conclude(self, session: ControllerSession) -> ControllerStatus:
        deployment = session.deployment
        status = deployment.status().but(
            stop_method=session.stop_method, violations=deployment.causes_of_ending(), stamp_ns=session.stamp_ns
        )
        if status.stop_reason in ("requested", "estopped") and not status.violations:
            try:
                require_armed(
                    self._get_interlock(calls.Control(), self.settings.response_timeout), self.settings.command
                )
            except Refusal as refused:
                if (reason := reason_for(refused.violations[0])) != "unavailable":
                    status = status.but(stop_reason=reason, violations=refused.violations)
        session.final_status = status
        return status

    def _status(self, _: calls.GetController) -> ControllerStatus:
        return self._stream.session.status() if self._stream else ControllerStatus()

    def _running(self) -> tuple[StreamThread, ControllerSession]:
        if (stream := self._stream) is None or (session := stream.session).deployment.stop_reason:
            raise refusal("unavailable", _NOT_RUNNING)
        return stream, session

    def _tape(self, call: calls.GetTape) -> Tape:
        _, session = self._running()
        return session.deployment.tape(session.lease_id, call.first_row)

    def _retune(self, call: calls.Retune) -> ControllerStatus:
        lease = self._hold(calls.HoldLease(lease_id=call.lease_id, claim=True))
        assert lease.controller is not None
        parameters = Parameters.parse(lease.controller.parameters)
        with self._starting:
            stream, session = self._running()
            if lease.retunes != session.lease_id:
                raise refusal("stale_state", "The controller was replaced while its new parameters were rehearsed.")
            if (first_tick := stream.retune(parameters)) is None:
                raise refusal("unavailable", _NOT_RUNNING)
        return session.status().but(tick=first_tick)
