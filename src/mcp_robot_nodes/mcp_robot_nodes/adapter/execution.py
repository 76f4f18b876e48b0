"""One redeemed chunk and any that join it, from sending it to the robot being at rest again."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mcp_robot.contracts.calls import GetSnapshot, Join
from mcp_robot.contracts.execution import Joined, Outcome, Redemption
from mcp_robot.contracts.violations import Refusal, Violation
from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.geometry.curve import beginning_at
from mcp_robot.model.reading import Reading
from mcp_robot.safety.authority.state_staleness import changed_objects
from mcp_robot.safety.execution.braking import DecelerationMeter
from mcp_robot.safety.execution.controller_progress import Feedback
from mcp_robot.safety.execution.trajectory_splice import shared_seconds
from mcp_robot.safety.monitors.postconditions import report_of, shortfalls
from mcp_robot.safety.monitors.rest import FINGERS_STILL, SETTLING_LIMIT, Settling
from mcp_robot.safety.monitors.scene import SceneMonitor
from mcp_robot.safety.monitors.tracking import TrajectoryMonitor
from mcp_robot.safety.verifier.motion import Motion
from mcp_robot_nodes.adapter.clocks import Clock
from mcp_robot_nodes.adapter.splice_window import SpliceWindow, too_late
from mcp_robot_nodes.adapter.trajectory_progress import Braking, ReportedProgress, TrajectoryProgress
from mcp_robot_nodes.drivers.ros2_control.action_clients import (
    ControllerClients,
    ControllerGoal,
    Rejected,
    Takeover,
    Withheld,
)
from mcp_robot_nodes.drivers.sensors import Sensors
from mcp_robot_ros.settings import Settings

_OBJECT_TICKS = 5
_ROUNDING = 1e-6
_OBJECTS_STILL = 2e-5
_LATE_JOIN = Violation(code="stale_state", message="The next chunk reached the controller too late to be followed.")


@dataclass(frozen=True)
class Plant:
    """What an execution drives and listens to."""

    settings: Settings
    bodies: CollisionModel
    controllers: ControllerClients
    sensors: Sensors
    snapshot: Callable[[GetSnapshot], Snapshot]
    # The scene at a stamp, if it is no longer the given one: an object has come or gone, or a tracked one has moved.
    scene_change: Callable[[Snapshot, int], Snapshot | None]
    # Raises a Refusal once the robot may no longer move.
    require_armed: Callable[[], None]
    is_locked_out: Callable[[], bool]
    # Whether someone else has stopped the arm, so that braking would only start it again.
    is_taken_over: Callable[[], bool]
    report_failure: Callable[[Exception], Refusal]


class Execution:
    def __init__(
        self, plant: Plant, redemption: Redemption, clock: Clock, first: Reading, stop: threading.Event
    ) -> None:
        self._plant, self._clock, self._stop = plant, clock, stop
        self._robot, self._chunk, self._before = plant.bodies.robot, redemption.chunk, redemption.snapshot
        self._motion = Motion(plant.bodies, self._before, self._chunk)
        self._monitor, self._path = TrajectoryMonitor(self._motion, first), SceneMonitor(self._motion)
        self._course = self._course_of(self._motion, Feedback(clock.now.now_ns, 0.0))
        self._reading: Reading | None = first
        self._goal: ControllerGoal | None = None
        self._failures: list[Violation] = []
        self._stop_reasons: list[Violation] = []
        self._stop_tick: int | None = None
        self._stop_method: Literal["braked", "held"] | None = None
        self._takeover: Takeover | None = None
        self._braking: Braking | None = None
        self._deceleration = DecelerationMeter(self._robot)
        self._never = threading.Event()

    def _course_of(self, motion: Motion, start: Feedback) -> TrajectoryProgress:
        return (ReportedProgress if self._robot.on_hardware else TrajectoryProgress)(
            motion, self._clock, self._plant.settings, start
        )

    def run(self, progress: Callable[[float], None], splice_window: SpliceWindow, invite_at: float | None) -> Outcome:
        """Raises a Refusal only if nothing was sent."""
        self._splice_window, self._invite_at = splice_window, invite_at if self._chunk.trajectory else None
        action, controllers = self._chunk.action, self._plant.controllers
        if (trajectory := self._chunk.trajectory) is not None:
            if self._robot.on_hardware:
                start = self._motion.snapshot.robot
                trajectory = beginning_at(trajectory, np.array(start.positions), np.array(start.velocities))
            self._goal = controllers.follow(trajectory, on_feedback=self._course.on_feedback)
        elif action.width is not None and action.force is not None:
            after = self._motion.after_grip.robot
            squeezes = bool(after.held) or after.squeezing or action.width <= self._robot.min_width
            self._goal = controllers.grip(action.width, action.force, squeezes)
        progress(0.0)
        try:
            finished = self._watch(progress)
        except Exception as error:
            self._failures, finished = list(self._plant.report_failure(error).violations), False
        splice_window.close()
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
        settling = Settling(self._robot)
        while not self._must_stop():
            self._consider_an_offer()
            course, reading = self._course, self._tick(self._stop)
            time = course.locate(reading, self._goal)
            if scene := self._plant.scene_change(self._path.scene, reading.stamp_ns):
                self._path.see(scene)
            failures = self._monitor.check(time, reading) + self._path.check(time)
            if self._goal and self._chunk.trajectory:
                if failures and failures[0].code == "tracking_error":
                    failures = course.overspeed(reading) + failures
                failures = failures or course.faults(self._goal)
            if failures:
                # Of course an arm does not follow once someone else has stopped it.
                self._failures = [] if self._plant.is_taken_over() and self._must_stop() else failures
                return False
            overdue = course.overdue(reading, self._goal)
            settled = settling.has_settled(reading, overdue - course.overtime)
            progress(min(time, self._chunk.duration))
            if settled and overdue >= 0.0:
                return True
            if self._invite_at is not None and time >= self._invite_at - _ROUNDING:
                self._invite(time, reading)
        return False

    def _invite(self, time: float, reading: Reading) -> None:
        self._invite_at = None
        self._splice_window.open(time, reading.stamp_ns)
        if not self._robot.on_hardware:
            # So the next chunk joins at the same tick however long it takes, unless it takes too long.
            self._splice_window.wait(self._plant.settings.response_timeout, self._stop)

    def _consider_an_offer(self) -> None:
        if (offer := self._splice_window.take()) is None:
            return
        try:
            offer.answer.set_result(
                Joined(elapsed=self._join(offer.redemption, offer.call) if offer.redemption else 0.0)
            )
        except Exception as error:
            offer.answer.set_exception(error)
            # After any other fault, nobody knows which goal the controller has.
            if not isinstance(error, Rejected):
                raise

    def _join(self, redemption: Redemption, call: Join) -> float:
        """Raises Rejected if the running chunk, which ends at rest, goes on."""
        running, joining, goal, reading = self._chunk.trajectory, redemption.chunk.trajectory, self._goal, self._reading
        assert running and joining and goal and reading
        try:
            handover = self._course.handover(goal, joining, call.at, shared_seconds(running, call.at, joining))
            if handover is None:
                raise too_late()
        except Refusal as refused:
            raise Rejected(refused.violations) from None
        start, takeover = handover
        motion = Motion(self._plant.bodies, redemption.snapshot, redemption.chunk)
        course = self._course_of(motion, start)
        self._goal, self._takeover = self._plant.controllers.follow(joining, takeover, course.on_feedback), takeover
        self._chunk, self._motion, self._course, self._invite_at = redemption.chunk, motion, course, call.invite_at
        self._monitor, self._path = self._monitor.continued_by(motion), self._path.continued_by(motion)
        return start.seconds

    def _halt(self) -> None:
        self._stop_tick = self._clock.ticks
        if self._reading:
            self._deceleration.hear(self._reading)
        try:
            until = self._clock.elapsed + self._begin_stopping()
            self._await_rest(until)
        except Exception as error:
            causes = self._plant.report_failure(error).violations
            self._failures += [cause for cause in causes if cause not in self._failures]
            self._failures.append(Settling.UNCONFIRMED)
        if self._goal and self._braking and self._stop_method is None:
            self._stop_method = "braked" if self._was_braked() else "held"
            if self._robot.on_hardware:
                # A paused controller would go on once it is released, and a blocked joint be pushed on.
                try:
                    self._goal.cancel_and_wait(self._plant.settings.response_timeout)
                except Refusal as refused:
                    self._failures += refused.violations

    def _begin_stopping(self) -> float:
        """Returns how long the stop should take."""
        if self._goal is None:
            return 0.0
        if self._chunk.trajectory is None:
            # A cancelled gripper relaxes, so fingers that have stopped on something are left as they are.
            moving = self._reading is None or abs(self._reading.gripper_speed) > FINGERS_STILL or not self._clock.ticks
            # A real gripper may only be about to move.
            moving = moving or (self._robot.on_hardware and not self._goal.ended.done())
            if moving and not (self._before.robot.held and self._motion.gripped):
                self._hold()
            return 0.0
        controllers, goal, is_too_fast = self._plant.controllers, self._goal, self._has_failed_with("velocity_limit")
        if self._has_failed_with("tracking_error") and self._takeover:
            self._failures[:0] = [] if controllers.came_in_time(goal, self._takeover) else [_LATE_JOIN]
        try:
            # Braking would start an arm again that someone else has stopped, and be sped up like its trajectory.
            is_better_held = self._plant.is_taken_over() or is_too_fast
            for braking in () if is_better_held else self._course.brakings(self._reading, goal):
                with suppress(Withheld):
                    self._goal = controllers.follow(braking.trajectory, braking.takeover, on_overdue=goal.cancel)
                    self._braking = braking
                    return braking.seconds
        except Rejected as rejected:
            # On hardware it came too late, which a hold makes up for. In lockstep nothing is late.
            self._failures += () if self._robot.on_hardware else rejected.violations
        except Exception as error:
            self._failures += self._plant.report_failure(error).violations
        self._hold()
        return 0.0

    def _has_failed_with(self, code: str) -> bool:
        return any(failure.code == code for failure in self._failures)

    def _was_braked(self) -> bool:
        """Whether the controller took the braking in time and kept to it, and the sensors show no harder stop."""
        braking, goal = self._braking, self._goal
        if not (braking and goal and self._deceleration.within_limits) or braking.begins_with_a_step:
            return False
        return goal.abandoned() is None and self._plant.controllers.came_in_time(goal, braking.takeover)

    def _hold(self) -> None:
        assert self._goal is not None
        self._stop_method = "held"
        self._goal.cancel_and_wait(self._plant.settings.response_timeout)

    def _await_rest(self, until: float) -> None:
        if self._reading is None:
            # The sensors may never answer again, so first let the braking run its course.
            while self._clock.elapsed < until + SETTLING_LIMIT / 10:
                self._clock.tick(self._never)
        settling, settled = Settling(self._robot), False
        while self._clock.elapsed < until or not settled:
            reading = self._tick(self._never)
            self._deceleration.hear(reading)
            try:
                settled = settling.has_settled(reading, self._clock.elapsed - until)
            except Refusal as restless:
                self._hold()
                self._failures += [cause for cause in restless.violations if cause not in self._failures]
                return

    def _settled_world(self, end: Reading) -> Snapshot:
        """Waits for whatever was released or pushed to lie still."""
        clock, previous = self._clock, self._before
        report = report_of(self._motion, end, self._stop_tick is not None).but(not_before_ns=clock.now.now_ns)
        now, deadline = self._plant.snapshot(report), clock.elapsed + SETTLING_LIMIT
        disturbed = self._chunk.action.kind == "grip"
        # A real tracker is never quite still.
        still = self._robot.safety.pose_tolerance / 2 if self._robot.on_hardware else _OBJECTS_STILL
        while not self._robot.exact and clock.elapsed < deadline:
            if not disturbed and not set(changed_objects(previous, now, still)) - {now.robot.held}:
                break
            for _ in range(_OBJECT_TICKS):
                clock.tick(self._never if self._robot.on_hardware else self._stop)
            previous, now, disturbed = now, self._plant.snapshot(GetSnapshot(not_before_ns=clock.now.now_ns)), False
        return now

    def _outcome(self) -> Outcome:
        state = None
        try:
            if self._reading is not None:
                world = self._settled_world(self._reading)
                state = world.robot
                if self._stop_tick is None:
                    self._failures += shortfalls(self._chunk.action, self._before, world)
        except Refusal as refused:
            self._failures += refused.violations
        if self._reading is not None and self._has_failed_with("tracking_error"):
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
