"""One redeemed chunk, from sending it to the robot being at rest again."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from mcp_robot.contracts.execution import Outcome, Redemption
from mcp_robot.contracts.violations import Refusal, Violation
from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.bodies import Bodies
from mcp_robot.model.reading import Reading
from mcp_robot.safety.braking import brake
from mcp_robot.safety.changes import changed_objects
from mcp_robot.safety.monitor import Monitor
from mcp_robot.safety.motion import Motion
from mcp_robot.safety.rest import FINGERS_STILL, SETTLING_LIMIT, Settling
from mcp_robot.safety.results import shortfalls
from mcp_robot_nodes.adapter.controllers import Controllers, abandoned
from mcp_robot_nodes.adapter.lockstep import Lockstep
from mcp_robot_nodes.common.clients import Goal
from mcp_robot_nodes.common.sensors import Sensors

_OBJECT_TICKS = 5
_OBJECTS_STILL = 2e-5


@dataclass(frozen=True)
class Plant:
    """What an execution drives and listens to."""

    bodies: Bodies
    controllers: Controllers
    sensors: Sensors
    snapshot: Callable[[int], Snapshot]
    # The newest change to the scene that has not been looked at, if any.
    scene_change: Callable[[], Snapshot | None]
    # Raises a Refusal once the robot may no longer move.
    require_armed: Callable[[], None]
    report_failure: Callable[[Exception], Refusal]


class Execution:
    def __init__(
        self, plant: Plant, redemption: Redemption, clock: Lockstep, first: Reading, stop: threading.Event
    ) -> None:
        self._plant, self._clock, self._stop = plant, clock, stop
        self._robot, self._chunk, self._before = plant.bodies.robot, redemption.chunk, redemption.snapshot
        self._motion = Motion(plant.bodies, self._before, self._chunk)
        self._monitor = Monitor(self._motion, first)
        self._reading: Reading | None = first
        self._goal: Goal | None = None
        self._failures: list[Violation] = []
        self._stop_reasons: list[Violation] = []
        self._stop_tick: int | None = None
        self._stop_method: Literal["braked", "held"] | None = None
        self._never = threading.Event()

    def run(self, progress: Callable[[float], None]) -> Outcome:
        """Raises a Refusal only if nothing was sent."""
        action, controllers = self._chunk.action, self._plant.controllers
        if self._chunk.trajectory is not None:
            self._goal = controllers.follow(self._chunk.trajectory)
        elif action.width is not None and action.force is not None:
            self._goal = controllers.grip(action.width, action.force)
        progress(0.0)
        try:
            finished = self._watch(progress)
        except Exception as error:
            self._failures, finished = list(self._plant.report_failure(error).violations), False
        if not finished:
            self._halt()
        return self._outcome()

    def _tick(self, hurry: threading.Event) -> Reading:
        self._reading = None
        self._clock.tick(hurry)
        self._reading = self._plant.sensors.read(self._clock.now.now_ns)
        return self._reading

    def _must_stop(self) -> bool:
        try:
            self._plant.require_armed()
        except Refusal as refused:
            self._stop_reasons = list(refused.violations)
        return self._stop.is_set() or bool(self._stop_reasons)

    def _watch(self, progress: Callable[[float], None]) -> bool:
        """Whether the chunk ran to its end."""
        clock, duration = self._clock, self._chunk.duration
        if self._robot.exact:
            clock.tick(self._stop, duration)
            self._reading = self._plant.sensors.read(clock.now.now_ns)
            self._failures = self._monitor.tracking(duration, self._reading)
            return not self._failures
        # Fingers that find nothing close further than was planned.
        gripper = self._robot.gripper
        expected_end = duration + (self._robot.max_width / gripper.speed if gripper else 0.0)
        settling, settled = Settling(self._robot), False
        while clock.elapsed < duration or not settled:
            if self._must_stop():
                return False
            reading = self._tick(self._stop)
            if scene := self._plant.scene_change():
                self._monitor.scene_changed(clock.elapsed, scene)
            self._failures = self._monitor.check(clock.elapsed, reading) or self._controller_failure()
            if self._failures:
                return False
            settled = settling.has_settled(reading, clock.elapsed - expected_end)
            progress(min(clock.elapsed, duration))
        return True

    def _controller_failure(self) -> list[Violation]:
        cause = abandoned(self._goal) if self._goal and self._chunk.trajectory else None
        return (
            [Violation(code="tracking_error", message=f"The controller gave up: {cause}", time=self._clock.elapsed)]
            if cause
            else []
        )

    def _halt(self) -> None:
        self._stop_tick = self._clock.ticks
        try:
            until = self._clock.elapsed + self._begin_stopping()
            self._await_rest(until)
        except Exception as error:
            causes = self._plant.report_failure(error).violations
            self._failures += [cause for cause in causes if cause not in self._failures]
            self._failures.append(Settling.UNCONFIRMED)

    def _begin_stopping(self) -> float:
        """Returns how long the stop should take."""
        if self._goal is None:
            return 0.0
        if self._chunk.trajectory is None:
            # A cancelled gripper relaxes, so fingers that have stopped on something are left as they are.
            moving = self._reading is None or abs(self._reading.gripper_speed) > FINGERS_STILL or not self._clock.ticks
            if moving and not (self._before.robot.held and self._motion.gripped):
                self._hold()
            return 0.0
        time, curve, reading = self._clock.elapsed, self._motion.curve, self._reading
        # Without sensors, the command is the best guess at the state.
        state = (
            (reading.positions, reading.velocities)
            if reading
            else (curve.at(time)[:-1], curve.derivative.at(time)[:-1])
        )
        try:
            braking = brake(self._motion, time, *state)
            self._goal, self._stop_method = self._plant.controllers.follow(braking), "braked"
        except Exception as error:
            self._failures += self._plant.report_failure(error).violations
            self._hold()
            return 0.0
        return braking.times[-1]

    def _hold(self) -> None:
        assert self._goal is not None
        self._stop_method = "held"
        self._goal.cancel_and_wait(self._clock.timeout)

    def _await_rest(self, until: float) -> None:
        if self._reading is None:
            # The sensors may never answer again, so first let the braking run its course.
            while self._clock.elapsed < until + SETTLING_LIMIT / 10:
                self._clock.tick(self._never)
        settling, settled = Settling(self._robot), False
        while self._clock.elapsed < until or not settled:
            reading = self._tick(self._never)
            try:
                settled = settling.has_settled(reading, self._clock.elapsed - until)
            except Refusal as restless:
                self._hold()
                self._failures += [cause for cause in restless.violations if cause not in self._failures]
                return

    def _settled_world(self) -> Snapshot:
        """Waits for whatever was released or pushed to lie still."""
        clock, previous = self._clock, self._before
        now, deadline = self._plant.snapshot(clock.now.now_ns), clock.elapsed + SETTLING_LIMIT
        disturbed = self._chunk.action.kind == "grip"
        while not self._robot.exact and clock.elapsed < deadline:
            if not disturbed and not set(changed_objects(previous, now, _OBJECTS_STILL)) - {now.robot.held}:
                break
            for _ in range(_OBJECT_TICKS):
                clock.tick(self._stop)
            previous, now, disturbed = now, self._plant.snapshot(clock.now.now_ns), False
        return now

    def _outcome(self) -> Outcome:
        state = None
        try:
            if self._reading is not None:
                world = self._settled_world()
                state = world.robot
                if self._stop_tick is None:
                    self._failures += shortfalls(self._chunk.action, self._before, world)
        except Refusal as refused:
            self._failures += refused.violations
        if self._reading is not None and any(failure.code == "tracking_error" for failure in self._failures):
            self._failures += self._monitor.short_of_goal(self._reading)
        ending: Literal["stopped", "succeeded"] = "succeeded" if self._stop_tick is None else "stopped"
        return Outcome(
            chunk_id=self._chunk.chunk_id,
            status="failed" if self._failures else ending,
            violations=(*self._failures, *self._stop_reasons),
            stamp_ns=self._clock.now.now_ns,
            state=state,
            tracking_error=round(self._monitor.largest_error, 6),
            stop_tick=self._stop_tick,
            stop_method=self._stop_method,
        )
