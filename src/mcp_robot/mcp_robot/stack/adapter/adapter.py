"""Takes certificates and leases, and owns the interlock and the robot. It has no input that takes a trajectory."""

import threading
import time
from abc import abstractmethod
from contextlib import suppress
from functools import partial
from pathlib import Path

from mcp_robot.contracts.calls import Control, Execute, GetHealth, Join, QueryTwin, Redeem, StepTwin, Stream
from mcp_robot.contracts.control import ControllerStatus
from mcp_robot.contracts.execution import Joined, Outcome, Status
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.description.collision_loader import load_collision_model
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.runtime.deadlines import wait_until
from mcp_robot.safety.authority.interlock import Interlock, require_armed
from mcp_robot.safety.authority.ownership import Ownership
from mcp_robot.safety.execution.clocks import Clock, Lockstep, WallClock
from mcp_robot.safety.execution.context import ExecutionContext, Timeouts
from mcp_robot.safety.execution.drivers import ControllerDriver, SensorSource
from mcp_robot.safety.execution.executor import execute
from mcp_robot.safety.execution.executors import executor_for
from mcp_robot.safety.execution.splice_window import Offer, SpliceWindow, too_late
from mcp_robot.safety.execution.trajectory_executor import TrajectoryExecutor
from mcp_robot.stack import endpoints
from mcp_robot.stack.adapter.connection import Connection, Hardware
from mcp_robot.stack.adapter.controller_handover import ControllerHandover
from mcp_robot.stack.adapter.releasing import release
from mcp_robot.stack.adapter.stop_line import listen_for_stops, with_bridges_caught_up
from mcp_robot.stack.calling import GoalContext
from mcp_robot.stack.component import Component, Host
from mcp_robot.stack.sensing import newest_stamp

_FEEDBACK_PERIOD = 0.2
# The manager gives the same reason, and the two texts must match.
_FELL_SILENT = "the adapter node stopped answering"


class Adapter(Component):
    name = "adapter"

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        reason = "a real robot starts that way" if self.settings.on_hardware else None
        self._interlock = Interlock(
            Path(self.settings.home), "the adapter node restarted" if self.settings.restarted else reason
        )
        self._armed_at = time.monotonic()
        self._real: Hardware | None = None
        self._ownership = Ownership(self._require_armed)
        self._releasing, self._last_release = threading.Lock(), Control()
        self._scene_changes: list[Snapshot] = []
        self._splice_window: SpliceWindow | None = None
        self._record = self.host.publisher_of(endpoints.COMMANDS)
        self._redeem = self.host.needs(endpoints.REDEEM)
        self._get_snapshot = self.host.needs(endpoints.GET_SNAPSHOT)
        if not self.settings.on_hardware:
            self._step_twin = self.host.needs(endpoints.STEP_TWIN, fast=True)
            self._query_twin = self.host.needs(endpoints.QUERY_TWIN)
        self._hold = self.host.needs(endpoints.HOLD) if self.settings.has_own_driver else None
        self._get_health = self.host.client_of(endpoints.GET_HEALTH)
        self._streamer = self.host.needs_action(endpoints.STREAM)
        self.host.subscribe_to(endpoints.SCENE_CHANGES, self._on_scene_change)
        self.host.serve_action(endpoints.EXECUTE, self._execute)
        self.host.serve(endpoints.JOIN, self._join)
        self.host.serve_action(endpoints.LEND, self._lend)
        self.host.serve(endpoints.GET_INTERLOCK, lambda _: self._status(), inline=True)
        self.host.serve(endpoints.HALT, with_bridges_caught_up(host, self._halt))
        self.host.serve(endpoints.HALT_CONTROLLER, with_bridges_caught_up(host, self._halt_controller))
        self.host.serve(endpoints.EMERGENCY_STOP, self._emergency_stop)
        self.host.serve(endpoints.ARM, with_bridges_caught_up(host, self._arm))
        self.host.serve(endpoints.DISARM, self._disarm_robot)
        self.host.serve(endpoints.RESET, with_bridges_caught_up(host, self._reset))
        self.host.serve(endpoints.RELEASE, self._release)
        self.host.serve(endpoints.RESET_ROBOT, self._reset_twin)
        self.stop_line = listen_for_stops(
            host,
            {
                "stop": self._halt,
                "stop_controller": self._halt_controller,
                "emergency_stop": self._emergency_stop,
                "disarm": lambda call: self._lock_out(call.reason or "by the operator"),
            },
        )

    def configure(self) -> None:
        self._robot = robot = self.settings.load_robot()
        connection = self.connect(load_collision_model(robot))
        self._sensors, self._tracker, self._contexts = connection.sensors, connection.tracker, connection.contexts
        self._supervisor, self._real = connection.supervisor, connection.hardware
        # The handover reads every group, so any one's clock will do for it.
        clock = partial(self._clock_from, self._contexts[robot.group().name])
        self._handover = ControllerHandover(robot, self._streamer, connection, clock)
        self._manager = self.host.watch(endpoints.MANAGER_HEARTBEATS, self._on_manager_lost)

    @abstractmethod
    def connect(self, bodies: CollisionModel) -> Connection:
        """Starts to listen to the robot, and makes the clients of its controllers."""

    def _context_of(
        self, bodies: CollisionModel, sensors: SensorSource, controllers: ControllerDriver
    ) -> ExecutionContext:
        return ExecutionContext(
            timeouts=Timeouts(self.settings.timeout, self.settings.response_timeout),
            bodies=bodies,
            controllers=controllers,
            sensors=sensors,
            snapshot=self._get_snapshot,
            scene_change=self._scene_change,
            require_armed=self._require_armed,
            is_taken_over=lambda: self._was_given_up() or bool(self._real and self._real.has_stopped_itself),
            report_failure=self.host.refusal_for,
        )

    def activate(self) -> None:
        self._armed_at = time.monotonic()

    def deactivate(self) -> None:
        self._ownership.ask_to_stop()

    def finish(self) -> None:
        self._disarm_robot(Control(reason="the stack is ending"))

    def _on_manager_lost(self, name: str) -> None:
        self._interlock.disarm(f"the {name} node stopped answering")
        self._ownership.ask_to_stop()

    def _is_locked_out(self) -> bool:
        self._notice_own_silence()
        return self._interlock.status().state != "idle"

    def _lock_out(self, reason: str) -> None:
        if not self._is_locked_out():
            self._interlock.disarm(reason)
            self._ownership.ask_to_stop()

    def _was_given_up(self) -> bool:
        """Returns whether this process has been frozen since arming, for so long that the manager stopped the robot."""
        return self.host.was_silent_since(self._armed_at)

    def _on_scene_change(self, snapshot: Snapshot) -> None:
        self._scene_changes[:] = [snapshot]

    def _scene_change(self, known: Snapshot, stamp_ns: int) -> Snapshot | None:
        announced = self._scene_changes.pop().seen_by(known.robot.group) if self._scene_changes else None
        return self._tracker.moved(announced or known, stamp_ns) or announced

    def _disarm_for(self, reason: str) -> None:
        # Both this node and the manager notice a silence. It is one stop, whoever is first.
        if not reason == self._interlock.status().reason == _FELL_SILENT:
            self._interlock.disarm(reason)

    def _notice_own_silence(self) -> None:
        if self._was_given_up():
            self._disarm_for(_FELL_SILENT)

    def _status(self) -> Status:
        self._notice_own_silence()
        return self._interlock.status(self._ownership.use).but(stamp_ns=self._sensors.stamp_ns)

    def _require_armed(self) -> None:
        self._notice_own_silence()
        require_armed(self._interlock.status(), self.settings.command)

    def _execute(self, call: Execute, goal: GoalContext) -> Outcome:
        with self._ownership.claim("moving", arrival=call.arrival) as stop:
            goal.on_cancel(stop.set)
            # Changes from before this moment show at redemption, and later ones in the monitor.
            self._scene_changes.clear()
            readings = self._sensors.read()
            redemption = self._redeem(Redeem(certificate_id=call.certificate_id, not_before_ns=newest_stamp(readings)))
            group = self._robot.group(redemption.chunk.action.group)
            context, first = self._contexts[group.name], readings[group.name]
            if self._real:
                self._real.check_the_driver(thoroughly=False)
            self._require_armed()
            if stop.is_set():
                return Outcome(
                    chunk_id=redemption.chunk.chunk_id,
                    status="stopped",
                    stamp_ns=first.stamp_ns,
                    state=redemption.snapshot.seen_by(group.key).robot,
                )
            next_feedback = 0.0

            def progress(elapsed: float) -> None:
                nonlocal next_feedback
                # The time falls back when a chunk is joined by another.
                if not next_feedback - _FEEDBACK_PERIOD <= elapsed < next_feedback:
                    next_feedback = elapsed + _FEEDBACK_PERIOD
                    goal.feedback(elapsed=elapsed)

            if redemption.chunk.action.travel:
                return self._supervisor.travel(redemption, stop, progress)
            executor = executor_for(context, stop, redemption, self._clock_from(context, first.stamp_ns), first)
            if isinstance(executor, TrajectoryExecutor):
                self._splice_window = SpliceWindow(
                    lambda time, at_ns: goal.feedback(elapsed=time, invites=True, stamp_ns=at_ns)
                )
                executor.invite_a_successor(self._splice_window, call.invite_at)
            return execute(executor, progress)

    def _join(self, call: Join) -> Joined:
        splice_window, redemption = self._splice_window, None
        if call.certificate_id:
            stamp_ns = self._sensors.stamp_ns
            redemption = self._redeem(
                Redeem(certificate_id=call.certificate_id, not_before_ns=stamp_ns, under_way=True)
            )
        if splice_window is None:
            raise too_late()
        return splice_window.offer(Offer(call, redemption), endpoints.STOP_TIMEOUT)

    def _lend(self, call: Stream, goal: GoalContext) -> ControllerStatus:
        if self._real:
            # A stream's commands carry no names, so the order of the joints must still be the inspected one.
            self._real.check_the_driver(thoroughly=True)
        with self._ownership.claim("controller", arrival=call.arrival) as stop:
            goal.on_cancel(stop.set)
            if stop.is_set():
                return ControllerStatus(stop_reason="requested", stamp_ns=self._sensors.stamp_ns)
            status = self._handover.run(call, stop, lambda elapsed: goal.feedback(elapsed=elapsed))
            if self._real and status.stop_reason == "tracking_error":
                # The command ran on while the arm was held back, and would keep it pushing.
                with suppress(Refusal):
                    self._real.anchor(status.violations)
            return status

    def _clock_from(self, context: ExecutionContext, start_ns: int) -> Clock:
        if self.settings.on_hardware:
            return WallClock(context.sensors, start_ns)
        return Lockstep(self._step, 0.0 if self.settings.mode == "kinematic" else self.settings.pace, start_ns)

    def _step(self, duration_ns: int) -> int:
        return self._step_twin(StepTwin(duration_ns=duration_ns), 2 * self.settings.response_timeout).stamp_ns

    def _halt(self, call: Control | None = None, only_controllers: bool = False) -> Status:
        self._ownership.halt(endpoints.STOP_TIMEOUT, call.arrival if call else None, only_controllers)
        if not hasattr(self, "_supervisor"):
            raise refusal("unavailable", "The adapter node is still starting.")
        return self._status()

    def _halt_controller(self, call: Control) -> Status:
        return self._halt(call, only_controllers=True)

    def _emergency_stop(self, call: Control) -> Status:
        self._interlock.emergency_stop(call.reason)
        self._halt(call)
        self._secure()
        self._interlock.store()
        return self._status()

    def _secure(self) -> None:
        """The lock-out stands whatever comes of this."""
        try:
            self._supervisor.secure()
        except Refusal as refused:
            self.host.warn(f"The robot could not be secured: {refused}")

    def _arm(self, _: Control) -> Status:
        if (status := self._status()).state != "disarmed":
            require_armed(status, self.settings.command)
            return status
        disarmings = self._interlock.disarmings
        # Whatever was running when it was disarmed must not go on.
        self._halt()
        if self._hold:
            self._hold(Control(), endpoints.STOP_TIMEOUT)
        if self._real:
            self._real.take()
        self._sensors.read()
        if not wait_until(lambda: not self._absent_nodes(), self.settings.response_timeout):
            raise refusal("unavailable", f"Not every node is active: {', '.join(self._absent_nodes())}.")
        with self._supervisor.arming():
            self._armed_at = time.monotonic()
            self._interlock.arm(self.settings.command, disarmings)
        return self._status()

    def _absent_nodes(self) -> list[str]:
        with suppress(Refusal):
            if self._manager.hears("manager"):
                health = self._get_health(GetHealth(), 2 * self.settings.response_timeout)
                return [node.name for node in health.nodes if node.state != "active"]
        return ["manager"]

    def _disarm_robot(self, call: Control) -> Status:
        self._disarm_for(call.reason or "by the operator")
        status = self._halt()
        self._secure()
        if self._real:
            self._real.release()
        return status

    def _reset(self, _: Control) -> Status:
        if self._real:
            self._disarm_robot(Control(reason="the emergency stop was reset"))
            self._interlock.clear_emergency()
        else:
            # This only lets the manager's requests arrive first. A simulation is reset even if a node is missing.
            self._absent_nodes()
            with self._supervisor.arming():
                self._armed_at = time.monotonic()
                self._interlock.clear_emergency()
                self._interlock.arm(self.settings.command, self._interlock.disarmings)
        return self._status()

    def _release(self, call: Control) -> Status:
        """Lets go once for each call. A console repeats a call whose answer is late, and that must not open further."""
        with self._releasing:
            if call.arrival is None or call != self._last_release:
                self._let_go()
                self._last_release = call
        return self._status()

    def _let_go(self) -> None:
        """Lets go of what is held. This works during a lock-out, and does not end it."""
        if not (hands := [own for own in self._contexts.values() if own.bodies.group.holder]):
            raise refusal("unavailable", f"The {self._robot.profile.name} has no gripper.")
        if self._halt().state != "idle":
            # A silence of this node has been noted as a lock-out by now, and must not hold the command back.
            self._armed_at = time.monotonic()
            if self._hold:
                self._hold(Control(), endpoints.STOP_TIMEOUT)
        with self._ownership.claim("moving", even_if_locked_out=True) as stop:
            release(hands, self._clock_from, stop)

    def _reset_twin(self, _: Control) -> Status:
        if self._real:
            raise refusal("not_permitted", "Only a simulated robot can be reset.")
        with self._ownership.claim("moving"):
            self._sensors.read(self._query_twin(QueryTwin(reset=True)).stamp_ns)
        return self._status()
