"""The 100 Hz thread, which takes over an arm or a vehicle, streams commands to it, and gives it back at rest."""

import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace

import numpy as np

from mcp_robot.contracts.control import PERIOD
from mcp_robot.contracts.violations import Refusal, Violation, refusal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.controllers.bunching import Bunching
from mcp_robot.controllers.deployment import Deployment
from mcp_robot.controllers.loop import reason_for
from mcp_robot.controllers.noted_loop import NotedLoop
from mcp_robot.controllers.rate import Rate
from mcp_robot.controllers.recording import Recording
from mcp_robot.controllers.sandbox.instance import Parameters
from mcp_robot.controllers.steering import STEERINGS
from mcp_robot.controllers.steering.base import Scenery
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.group_view import seen_by
from mcp_robot.model.reading import Reading
from mcp_robot.model.standing_command import from_the_command
from mcp_robot.safety.authority.interlock import EmergencyLatch
from mcp_robot.safety.execution.braking import DecelerationMeter
from mcp_robot.safety.execution.drivers import VehicleCommands
from mcp_robot.stack.scheduling import on_one_core, set_priority
from mcp_robot.stack.sensing import ObjectTracker
from mcp_robot.stack.wasm_controller.arm_stream import ArmStream
from mcp_robot.stack.wasm_controller.controller_session import ControllerSession

# The tracked objects' poses are read once in this many ticks.
TICKS_PER_LOOK = 4
_WRITING_TIMEOUT = 0.1
_FROZEN = Violation(
    code="not_permitted", message="The wasm_controller node was silent for too long, so it sends nothing more."
)


# The key is the name of the part: "arm" or "vehicle".
type Drivers = dict[str, ArmStream | VehicleCommands]


@dataclass(frozen=True)
class StreamParts:
    """What a stream to one group drives and listens to."""

    bodies: CollisionModel
    drivers: Drivers
    tracker: ObjectTracker
    # This is the wall time of one tick, in seconds. Zero means as fast as possible.
    period: float
    # After this many seconds with no command, a real robot has stopped, and a further command would jerk it. It is None
    # in a simulation, which waits.
    longest_gap: float | None
    priority: int
    latch: EmergencyLatch
    latch_emergency_stop: Callable[[], None]
    was_silent_since: Callable[[float], bool]
    report_failure: Callable[[Exception], Refusal]
    recording: Callable[[str], Recording]


class StreamThread:
    def __init__(self, parts: StreamParts, session: ControllerSession, snapshot: Snapshot) -> None:
        """Starts the stream. It raises a Refusal only if nothing was sent to the robot."""
        self._parts, self.session, self._began = parts, session, time.monotonic()
        self.group = parts.bodies.group
        self.bodies, snapshot = seen_by(parts.bodies, snapshot, self.group.name)
        self.steering = STEERINGS[session.deployment.controller.interface]
        self._driver, scenery = parts.drivers[self.steering.part], self.steering.scenery_of(self.bodies, snapshot)
        self._reading: Reading | None = self._driver.read_at_rest(snapshot.stamp_ns)
        self._recording = parts.recording(session.deployment.key)
        first = self._reading
        if snapshot.robot.commanded and self.steering.part == "arm":
            first = replace(first, positions=np.array(from_the_command(self.bodies, snapshot).robot.positions))
        self._loop = NotedLoop(self.bodies, scenery, first, session.deployment, self._recording.note)
        self._bunching = Bunching(self.group) if self.steering.part == "arm" else None
        self._jobs: queue.SimpleQueue[tuple[Callable[[], object], Future[bool]]] = queue.SimpleQueue()
        self._sent_at, self._deceleration = 0.0, DecelerationMeter(self.group)
        self._admission = threading.Lock()
        self._latching: threading.Thread | None = None
        self.has_begun, self.ended = False, threading.Event()
        self._driver.open()
        self._recording.start()
        threading.Thread(target=self._run, name="stream", daemon=True).start()

    @property
    def snapshot(self) -> Snapshot:
        return self._loop.steering.scenery.snapshot  # type: ignore[no-any-return]

    def between_ticks(self, job: Callable[[], object]) -> bool:
        """Has the loop do a quick job between two ticks, and waits for it.

        Returns False if the controller has ended, in which case the job was not done.
        """
        done: Future[bool] = Future()
        with self._admission:
            if self.ended.is_set():
                return False
            self._jobs.put((job, done))
        return done.result()

    def hand_over(self, successor: ControllerSession) -> bool:
        def replace() -> None:
            if not successor.must_stop:
                self._loop.replace(successor.deployment)
                self.session, replaced = successor, self.session
                replaced.end(self._driver.stamp_ns)

        return self.between_ticks(replace) and self.session is successor

    def see(self, session: ControllerSession, scenery: Scenery) -> None:
        """Gives the loop a new scene, unless the session was replaced: its scene may be older than its successor's."""
        self.between_ticks(lambda: self._loop.see(scenery) if session is self.session else None)

    def retune(self, parameters: Parameters) -> int | None:
        """Sets new parameters, and returns the first tick that sees them, or None if the controller has ended."""
        ticks: list[int] = []
        return ticks[0] if self.between_ticks(lambda: ticks.append(self._loop.retune(parameters))) else None

    def _do_jobs(self, deployment: Deployment) -> None:
        while not self._jobs.empty():
            job, done = self._jobs.get()
            running = False
            try:
                if deployment.stop_reason is None:
                    job()
                    running = True
            finally:
                done.set_result(running)

    def _fail(self, error: Exception) -> None:
        violations = self._parts.report_failure(error).violations
        self._loop.deployment.end(reason_for(violations[0]), violations)

    def _next_position(self) -> Array | None:
        deployment = self._loop.deployment
        if deployment.stop_reason is None:
            if stop := self.session.must_stop:
                deployment.end(*stop)
            elif self._parts.latch.is_latched:
                deployment.end("estopped")
        try:
            self._do_jobs(deployment)
            return self._loop.tick(self._reading)
        except Exception as error:
            self._fail(error)
            return self._loop.tick(self._reading)

    def _tick(self) -> bool:
        """Computes and sends one command, and reads the sensors. Returns False once the stream has ended."""
        began, processor = time.perf_counter(), time.thread_time()
        position, deployment = self._next_position(), self._loop.deployment
        if deployment.sandbox.wants_estop and self._latching is None:
            # Writing to the disk must not hold up the braking.
            self._latching = threading.Thread(target=self._parts.latch_emergency_stop)
            self._latching.start()
        if self._reading and deployment.stop_reason:
            self._deceleration.hear(self._reading)
        if position is None:
            return False
        now, longest_gap = time.monotonic(), self._parts.longest_gap
        gap, self._sent_at = now - (self._sent_at or now), now
        # In lockstep the robot waits for a busy machine, so only the tick's own cost makes an overrun.
        overran = time.thread_time() - processor > PERIOD if longest_gap is None else gap > 2 * PERIOD
        if longest_gap is not None and self._bunching and self._reading:
            overran |= self._bunching.has_leapt(self._reading, position)
        self._loop.timed(time.perf_counter() - began, overran)
        if self._parts.was_silent_since(self._began):
            # The manager has declared this node lost, so something else may control the arm by now.
            deployment.end("lost_lease", [_FROZEN])
            raise Refusal([_FROZEN])
        if longest_gap is not None and gap > longest_gap:
            message = f"No command could be sent for {gap:.3f} s, so the robot stops, and none follows."
            deployment.end("overruns")
            raise refusal("unavailable", message, value=gap, limit=longest_gap, unit="s")
        self._driver.send(position)
        try:
            self._reading = self._reading and self._driver.read()
            if self._reading and not deployment.stop_reason:
                self._look_in_lockstep(deployment.tick, self._reading)
        except Refusal as stale:
            self._reading = None
            self._fail(stale)
        return True

    def _look_in_lockstep(self, tick: int, reading: Reading) -> None:
        """Updates the tracked objects from within the loop, in a simulation only.

        A simulation waits, so every run sees an object move in the same tick. A real robot cannot wait.
        """
        parts = self._parts
        is_due = not parts.bodies.robot.on_hardware and tick % TICKS_PER_LOOK == 0
        if is_due and (scene := parts.tracker.moved(self.snapshot, reading.stamp_ns)):
            self._loop.see(self.steering.scenery_of(self.bodies, scene.seen_by(self.group.key)))

    def _run(self) -> None:
        realtime = set_priority(self._parts.priority)
        try:
            self._driver.begin(self._loop.steering.command, lambda: bool(self.session.must_stop))
            rate, self.has_begun = Rate(self._parts.period), True
            self.session.news.set()
            with on_one_core() if realtime else nullcontext():
                while self._tick():
                    record, error = self._loop.deployment.record, rate.wait()
                    record.realtime = realtime
                    record.period_errors.append(error)
            self._driver.close()
            was_stopped = isinstance(self._driver, ArmStream) and self._driver.has_stopped_itself
            self.session.stop_method = "braked" if self._deceleration.within_limits and not was_stopped else "held"
        except Exception as error:
            self._fail(error)
            self.session.stop_method = "held"
            if isinstance(self._driver, ArmStream) and not self._parts.was_silent_since(self._began):
                with suppress(Refusal):
                    self._driver.break_off()
        finally:
            self._driver.record()
            if self._latching:
                self._latching.join()
            self._recording.close(_WRITING_TIMEOUT)
            with self._admission:
                self.ended.set()
            self._do_jobs(self._loop.deployment)
            self.session.end(self._driver.stamp_ns)
