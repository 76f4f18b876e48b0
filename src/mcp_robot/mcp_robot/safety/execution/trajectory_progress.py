"""Tracks how far a chunk has got, and gives the braking trajectory from there."""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mcp_robot.contracts.planning import Trajectory
from mcp_robot.contracts.violations import Violation
from mcp_robot.model.reading import Reading
from mcp_robot.safety.execution.braking import brake, brake_later
from mcp_robot.safety.execution.clocks import Clock
from mcp_robot.safety.execution.context import Timeouts
from mcp_robot.safety.execution.controller_progress import (
    FASTEST_RATE_TO_BRAKE,
    ControllerProgress,
    Feedback,
    overspeed,
)
from mcp_robot.safety.execution.drivers import ControllerFeedback, ControllerGoal, Takeover
from mcp_robot.safety.execution.path_tolerance import path_tolerance
from mcp_robot.safety.monitors.rest import SETTLING_LIMIT
from mcp_robot.safety.verifier.motion import Motion

# This share of the time-out is kept for computing and jitter. A goal leaves the old one's path that long after it
# should have arrived.
SPARE_SHARE = 0.15
_ROUNDING = 1e-6
_BRAKING_ATTEMPTS = 3
_LOOK_SECONDS = 0.005
# The clock offsets of about a second of reports are kept.
_CLOCK_OFFSETS_KEPT = 20

# A handover says how far the joining chunk is at about this moment, and how its goal replaces the running one.
type Handover = tuple[Feedback, Takeover]


@dataclass(frozen=True)
class Braking:
    """A braking trajectory that should be over in `seconds`. Under speed scaling it `begins_with_a_step` in speed."""

    trajectory: Trajectory
    seconds: float
    takeover: Takeover
    begins_with_a_step: bool = False


class TrajectoryProgress:
    """The progress of a simulated robot, which is exactly as far along as its clock."""

    def __init__(self, motion: Motion, clock: Clock, timeouts: Timeouts, start: Feedback) -> None:
        """`start` says how far along the chunk is at about this moment, which is zero unless it joins another."""
        self._motion, self._clock, self._timeouts = motion, clock, timeouts
        self._began = clock.elapsed - start.seconds
        gripper = motion.group.gripper
        # Fingers that find nothing close further than was planned.
        self.overtime = motion.group.hand.max_width / gripper.speed if gripper else 0.0

    @property
    def elapsed(self) -> float:
        return self._clock.elapsed - self._began

    def on_feedback(self, feedback: ControllerFeedback) -> None:
        pass

    def handover(self, goal: ControllerGoal, joining: Trajectory, at: float, shared: float) -> Handover | None:
        """Returns the handover to a chunk that copies this one from `at` for `shared` seconds.

        It is None if it is too late or too early for that.
        """
        if not at <= self.elapsed + _ROUNDING or self.elapsed > at + shared:
            return None
        start = Feedback(self._clock.now.now_ns, max(self.elapsed - at, 0.0))
        return start, Takeover(start.stamp_ns - round(start.seconds * 1e9))

    def locate(self, reading: Reading, goal: ControllerGoal | None) -> float:
        """Returns the seconds into the chunk by which the reading is to be judged."""
        return self.elapsed

    def overdue(self, reading: Reading, goal: ControllerGoal | None) -> float:
        """Returns the seconds since the chunk should have ended, which are negative before then."""
        return self.elapsed - self._motion.chunk.duration

    def faults(self, goal: ControllerGoal) -> list[Violation]:
        """Returns the faults of the trajectory controller, such as an aborted goal."""
        if (cause := goal.abandoned()) is None:
            return []
        return [Violation(code="tracking_error", message=f"The controller gave up: {cause}", time=self.elapsed)]

    def overspeed(self, reading: Reading) -> list[Violation]:
        return overspeed(self._motion.group, self._motion.curve, self.elapsed, reading)

    def brakings(self, reading: Reading | None, goal: ControllerGoal) -> Iterator[Braking]:
        """Yields braking trajectories, each made when the one before was too late to send.

        With none left, the arm is better held.
        """
        time, curve = self.elapsed, self._motion.curve
        # Without sensors, the command is the best guess at the state.
        commanded = [part.at(time)[self._motion.group.joint_columns] for part in (curve, curve.derivative)]
        trajectory = brake(self._motion, time, *((reading.positions, reading.velocities) if reading else commanded))
        yield Braking(trajectory, trajectory.times[-1], Takeover())


class ReportedProgress(TrajectoryProgress):
    """The progress of a real robot, which gets each command late and may be slowed or paused by its operator."""

    def __init__(self, motion: Motion, clock: Clock, timeouts: Timeouts, start: Feedback) -> None:
        super().__init__(motion, clock, timeouts, start)
        self._progress = ControllerProgress(motion.group, motion.curve, start)
        self._heard = 0.0
        self._clock_offsets: deque[float] = deque(maxlen=_CLOCK_OFFSETS_KEPT)
        # This holds the newest report's time into the chunk, and the positions that the controller measured then.
        self._actual = 0.0, np.full(len(motion.group.joint_names), np.nan)

    def on_feedback(self, feedback: ControllerFeedback) -> None:
        report = Feedback(feedback.stamp_ns, feedback.seconds)
        actual = feedback.positions
        self._actual = report.seconds, np.array([actual.get(name, np.nan) for name in self._motion.group.joint_names])
        self._heard = time.monotonic()
        self._clock_offsets.append(report.stamp_ns / 1e9 - self._heard)
        self._progress.report(report)

    def _heard_at(self, stamp_ns: int) -> float:
        """Returns when, by our monotonic clock, an undelayed message with that stamp reaches us.

        A message's own time of arrival will not do, as one that waited out a stall only looks fresh.
        """
        return stamp_ns / 1e9 - max(self._clock_offsets.copy())

    def _way_there(self, goal: ControllerGoal) -> float:
        """Returns the seconds from sending a goal to hearing of the cycle that takes it up, if nothing delays it."""
        return min(goal.round_trip, self._timeouts.silence) + self._motion.group.arm.control_period

    def _takeover(self, goal: ControllerGoal, new: Trajectory, stamp_ns: int, shared: float, rate: float) -> Takeover:
        group, (seconds, actual) = self._motion.group, self._actual
        deadline_ns = stamp_ns + round((shared - group.arm.control_period) * 1e9)
        last_moment = self._heard_at(stamp_ns) + shared - self._way_there(goal)
        return Takeover(
            stamp_ns=stamp_ns,
            deadline_ns=deadline_ns,
            send_by=last_moment - SPARE_SHARE * self._timeouts.silence / 2,
            answer_by=self._heard_at(deadline_ns),
            path_tolerance=path_tolerance(group, self._motion.curve, seconds, rate, actual, new),
        )

    def handover(self, goal: ControllerGoal, joining: Trajectory, at: float, shared: float) -> Handover | None:
        """Also gives None if the controller is slowed or paused. A new goal is timed by the clock, so it would jump."""
        if (report := self._progress.steady()) is None or goal.has_ended or not at <= report.seconds + _ROUNDING:
            return None
        if time.monotonic() - self._heard_at(report.stamp_ns) > self._timeouts.silence:
            return None
        start = Feedback(report.stamp_ns, max(report.seconds - at, 0.0))
        stamp_ns, spare = start.stamp_ns - round(start.seconds * 1e9), SPARE_SHARE * self._timeouts.silence
        if time.monotonic() + self._way_there(goal) + spare > self._heard_at(stamp_ns) + shared:
            return None
        return start, self._takeover(goal, joining, stamp_ns, shared, 1.0)

    def locate(self, reading: Reading, goal: ControllerGoal | None) -> float:
        if goal is None or self._motion.chunk.trajectory is None:
            return self.elapsed
        if goal.has_ended and goal.abandoned() is None:
            self._progress.end(reading.stamp_ns)
        return self._progress.locate(reading)

    def overdue(self, reading: Reading, goal: ControllerGoal | None) -> float:
        if self._motion.chunk.trajectory is not None:
            return self._progress.window(reading.stamp_ns)[0] - self._motion.chunk.duration
        # A gripper may take its time to begin, so still fingers mean nothing until it has answered.
        unanswered = goal is not None and not goal.has_ended
        return super().overdue(reading, goal) - (self.overtime + SETTLING_LIMIT if unanswered else 0.0)

    def faults(self, goal: ControllerGoal) -> list[Violation]:
        response_timeout = self._timeouts.response
        if not goal.has_ended and time.monotonic() - max(self._heard, goal.accepted_at) > response_timeout:
            message = f"The trajectory controller has sent no feedback for {response_timeout:g} s."
            return [Violation(code="stale_state", message=message, limit=response_timeout, unit="s")]
        return super().faults(goal) + self._progress.too_fast()

    def overspeed(self, reading: Reading) -> list[Violation]:
        seen = overspeed(self._motion.group, self._motion.curve, self._progress.window(reading.stamp_ns)[1], reading)
        return self._progress.too_fast() or seen

    def brakings(self, reading: Reading | None, goal: ControllerGoal) -> Iterator[Braking]:
        """Yields brakings along the commanded path. The controller holds an arm that falls further behind that."""
        timeout, motion = self._timeouts.silence, self._motion
        for attempt in range(_BRAKING_ATTEMPTS):
            latest, deadline = self._progress.latest(), time.monotonic() + timeout
            while latest is None and not goal.has_ended and time.monotonic() < deadline:
                time.sleep(_LOOK_SECONDS)
                latest = self._progress.latest()
            if latest is None or goal.has_ended:
                return
            (stamp_ns, seconds), rate = latest
            if (age := time.monotonic() - self._heard_at(stamp_ns)) > timeout or rate > FASTEST_RATE_TO_BRAKE:
                return
            # A machine that was too slow for one attempt gets twice the time to spare for the next.
            lead = age + self._way_there(goal) + SPARE_SHARE * timeout * 2**attempt
            trajectory = brake_later(motion, seconds, rate, lead)
            # The controller scales the braking once more.
            step = (
                rate
                * abs(1.0 - rate)
                * np.abs(motion.curve.derivative.at(seconds + rate * age)[motion.group.joint_columns])
            )
            has_step = bool((step > motion.group.acceleration * motion.group.arm.control_period).any())
            takeover = self._takeover(goal, trajectory, stamp_ns, lead, rate)
            yield Braking(trajectory, trajectory.times[-1] - age, takeover, has_step)
