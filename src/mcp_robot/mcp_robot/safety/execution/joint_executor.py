"""Carries out a wait or a grip, and has all that these share with a trajectory."""

import threading
from contextlib import suppress

from mcp_robot.contracts.calls import GetSnapshot
from mcp_robot.contracts.execution import Redemption
from mcp_robot.contracts.violations import Refusal, Violation
from mcp_robot.contracts.world import RobotState, Snapshot
from mcp_robot.model.objects.containers import carried_names
from mcp_robot.model.parts.suction import VACUUM_ON
from mcp_robot.model.reading import Reading
from mcp_robot.safety.authority.state_staleness import changed_objects
from mcp_robot.safety.execution.braking import DecelerationMeter
from mcp_robot.safety.execution.clocks import Clock
from mcp_robot.safety.execution.context import ExecutionContext
from mcp_robot.safety.execution.controller_progress import Feedback
from mcp_robot.safety.execution.drivers import TICK, ControllerGoal
from mcp_robot.safety.execution.executor import Executor, Sample
from mcp_robot.safety.execution.trajectory_progress import ReportedProgress, TrajectoryProgress
from mcp_robot.safety.monitors.postconditions import report_of, shortfalls
from mcp_robot.safety.monitors.rest import FINGERS_STILL, SETTLING_LIMIT, Settling
from mcp_robot.safety.monitors.scene import SceneMonitor
from mcp_robot.safety.monitors.tracking import TrajectoryMonitor
from mcp_robot.safety.verifier.motion import Motion

# A released object is looked at once in so many ticks, and lies still once it moves by less than this many metres.
_OBJECT_TICKS, _OBJECTS_STILL = 5, 2e-5
_NEVER = threading.Event()


class JointExecutor(Executor):
    """Executes a wait, as it sends nothing itself, and is the base class for grips and trajectories.

    `first` is the reading from before the start.
    """

    def __init__(
        self, context: ExecutionContext, stop: threading.Event, redemption: Redemption, clock: Clock, first: Reading
    ) -> None:
        super().__init__(context, stop)
        self._group, self._clock, self._before = context.bodies.group, clock, redemption.snapshot
        self.chunk, self._motion = redemption.chunk, Motion(context.bodies, redemption.snapshot, redemption.chunk)
        self._tracking, self._scene = TrajectoryMonitor(self._motion, first), SceneMonitor(self._motion)
        self._progress = self._progress_of(self._motion, Feedback(clock.now.now_ns, 0.0))
        self._settling, self._deceleration = Settling(self._group.robot), DecelerationMeter(self._group)
        # The latest reading is None once the sensors have failed to answer.
        self._reading: Reading | None = first
        self._goal: ControllerGoal | None = None
        # An exact robot jumps to the end of its command, so there is nothing to stop, and nothing else to watch.
        self.obeys_stops = not self._group.robot.exact
        self.monitors = () if self._group.robot.exact else (self._tracking, self._scene)

    def _progress_of(self, motion: Motion, start: Feedback) -> TrajectoryProgress:
        kind = ReportedProgress if self._group.robot.on_hardware else TrajectoryProgress
        return kind(motion, self._clock, self.context.timeouts, start)

    def start(self) -> None:
        pass

    def _tick(self, hurry: threading.Event, seconds: float = TICK) -> Reading:
        self._reading = None
        self._clock.tick(hurry, seconds)
        self._reading = self.context.sensors.read(self._clock.now.now_ns)
        return self._reading

    def step(self) -> Sample:
        if self._group.robot.exact:
            return Sample(self.chunk.duration, self._tick(self.stop, self.chunk.duration))
        reading = self._tick(self.stop)
        time = self._progress.locate(reading, self._goal)
        if scene := self.context.scene_change(self._scene.scene, reading.stamp_ns):
            self._scene.see(scene)
        return Sample(time, reading)

    def explain(self, violations: list[Violation], sample: Sample) -> list[Violation]:
        return self._tracking.tracking(*sample) if self._group.robot.exact else violations

    def has_arrived(self, sample: Sample) -> bool:
        if self._group.robot.exact:
            return True
        overdue = self._progress.overdue(sample.reading, self._goal)
        return self._settling.has_settled(sample.reading, overdue - self._progress.overtime) and overdue >= 0.0

    def come_to_rest(self, has_arrived: bool) -> None:
        if has_arrived:
            return
        if self._reading:
            self._deceleration.hear(self._reading)
        try:
            self._await_rest(self._clock.elapsed + self._begin_stopping())
        except Exception as error:
            self.causes.note(error)
            self.causes.add([Settling.UNCONFIRMED])

    def _begin_stopping(self) -> float:
        """Begins the stop, and returns how many seconds it should take."""
        return 0.0

    def _hold(self) -> None:
        if self._goal:
            self.stop_method = "held"
            self._goal.cancel_and_wait(self.context.timeouts.response)

    def _await_rest(self, until: float) -> None:
        if self._reading is None:
            # The sensors may never answer again, so first let the braking run its course.
            while self._clock.elapsed < until + SETTLING_LIMIT / 10:
                self._clock.tick(_NEVER)
        settling, settled = Settling(self._group.robot), False
        while self._clock.elapsed < until or not settled:
            self._deceleration.hear(reading := self._tick(_NEVER))
            try:
                settled = settling.has_settled(reading, self._clock.elapsed - until)
            except Refusal as restless:
                self._hold()
                self.causes.note(restless)
                return

    def _settled_world(self, end: Reading, was_cut_short: bool) -> Snapshot:
        """Waits for whatever was released or pushed to lie still, and returns the world as it is then."""
        clock, previous, snapshot = self._clock, self._before, self.context.measure
        now = snapshot(report_of(self._motion, end, was_cut_short).but(not_before_ns=clock.now.now_ns))
        disturbed, deadline = self.chunk.action.kind == "grip", clock.elapsed + SETTLING_LIMIT
        # A real tracker is never quite still.
        still = self._group.safety.pose_tolerance / 2 if self._group.robot.on_hardware else _OBJECTS_STILL
        while not self._group.robot.exact and clock.elapsed < deadline:
            if not disturbed and not set(changed_objects(previous, now, still)) - carried_names(now):
                break
            for _ in range(_OBJECT_TICKS):
                clock.tick(_NEVER if self._group.robot.on_hardware else self.stop)
            previous, now, disturbed = now, snapshot(GetSnapshot(not_before_ns=clock.now.now_ns)), False
        return now

    def measure(self, has_arrived: bool) -> RobotState | None:
        if (end := self._reading) is None:
            return None
        try:
            world = self._settled_world(end, not has_arrived)
            self.causes.add(shortfalls(self._group, self.chunk.action, self._before, world) if has_arrived else ())
            return world.robot
        finally:
            self.causes.add(self._tracking.short_of_goal(end) if self.causes.has("tracking_error") else ())

    @property
    def ticks(self) -> int:
        return self._clock.ticks

    @property
    def stamp_ns(self) -> int:
        return self._clock.now.now_ns

    @property
    def tracking_error(self) -> float:
        return self._tracking.largest_error


class GripExecutor(JointExecutor):
    def start(self) -> None:
        action, after = self.chunk.action, self._motion.after_grip.robot
        assert action.width is not None and action.force is not None
        squeezes = bool(after.held) or after.squeezing or action.width <= self._group.hand.min_width
        self._goal = self.context.controllers.grip(action.width, action.force, squeezes)

    def _begin_stopping(self) -> float:
        assert self._goal is not None
        # A cancelled gripper relaxes, so fingers that have stopped on something are left as they are.
        moving = self._reading is None or abs(self._reading.gripper_speed) > FINGERS_STILL or not self._clock.ticks
        # A real gripper may only be about to move.
        moving = moving or (self._group.robot.on_hardware and not self._goal.has_ended)
        if moving and not (self._before.robot.held and self._motion.gripped):
            self._hold()
        return 0.0


class VacuumExecutor(JointExecutor):
    def start(self) -> None:
        self.context.controllers.switch_vacuum(self.chunk.action.width == VACUUM_ON)

    def come_to_rest(self, has_arrived: bool) -> None:
        """Switches off a vacuum that has found no seal. One that has found it stays on, as a stop keeps the grip."""
        super().come_to_rest(has_arrived)
        if self._reading and not (self._reading.grip_force or self._before.robot.squeezing):
            # If it cannot be, the monitors stop a cup that takes hold of something later.
            with suppress(Refusal):
                self.context.controllers.switch_vacuum(False)

    def _begin_stopping(self) -> float:
        return max(self.chunk.duration - self._clock.elapsed, 0.0)
