"""The adapter's braking and joining goals reach the twin's controller ever later, and each command is looked at."""

from collections import deque
from types import SimpleNamespace

import numpy as np
import pytest

from mcp_robot.description.collision_loader import load_collision_model
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.safety.execution import trajectory_progress as course_module
from mcp_robot.safety.execution.context import Timeouts
from mcp_robot.safety.execution.controller_progress import Feedback
from mcp_robot.safety.execution.drivers import ControllerFeedback
from mcp_robot.safety.execution.trajectory_progress import ReportedProgress
from mcp_robot.safety.verifier.motion import Motion
from mcp_robot_control.trajectory_controller import ArmGoal, TrajectoryController, TrajectoryPoint
from tests.core.safety.checks.support import turned
from tests.support.core import CONFIG, READY, move_chunk, snapshot_of

PERIOD, REPORT_CYCLES, ROUND_TRIP = 0.002, 25, 0.004
# The driver's clock has nothing to do with ours.
EPOCH = 7.0
UNCHECKED = np.zeros(7)


@pytest.fixture(scope="module")
def bodies():
    return load_collision_model(LoadedRobot(CONFIG / "robots" / "panda.yaml", latency=0.2))


class Rig:
    """A controller, a drive that is `lag` seconds behind it, and the adapter's view of both, in simulated time."""

    def __init__(self, monkeypatch, bodies, chunk, lag=0.0):
        self.robot, self.cycles, self.is_stalled, self._unheard = bodies.robot, 0, False, []
        monkeypatch.setattr(course_module, "time", SimpleNamespace(monotonic=lambda: self.now))
        self.controller, self.commands = TrajectoryController(self.robot.group().joint_names), [READY]
        self.controller.reset(READY)
        self._drive = deque([READY], maxlen=round(lag / PERIOD) + 1)
        motion, clock = Motion(bodies, snapshot_of(bodies), chunk), SimpleNamespace(elapsed=0.0)
        self.course = ReportedProgress(motion, clock, Timeouts(0.2, 1.0), Feedback(round(EPOCH * 1e9), 0.0))
        self.sent = SimpleNamespace(round_trip=ROUND_TRIP, has_ended=False)
        self.first = self.deliver(chunk.trajectory, round(EPOCH * 1e9), UNCHECKED)

    @property
    def now(self):
        return self.cycles * PERIOD

    def deliver(self, trajectory, stamp_ns, tolerance):
        """None if the controller rejects it."""
        rows = (np.reshape(values, (-1, 7)) for values in (trajectory.positions, trajectory.velocities))
        points = [TrajectoryPoint(*row, np.array([])) for row in zip(trajectory.times, *rows, strict=True)]
        goal = ArmGoal(list(trajectory.joint_names), points, tolerance, UNCHECKED)
        goal.starts_in = stamp_ns / 1e9 - EPOCH - self.now
        if self.controller.rejection(goal.joint_names, points, goal.starts_in):
            return None
        self.controller.start(goal, self._drive[0], UNCHECKED)
        return goal

    def run(self, seconds):
        for _ in range(round(seconds / PERIOD)):
            self.commands.append(self.controller.update(PERIOD, self._drive[0], UNCHECKED)[0])
            self._drive.append(self.commands[-1])
            self.cycles += 1
            if self.cycles % REPORT_CYCLES == 0 and self.controller.goal is self.first:
                self._unheard.append(self._feedback())
            while self._unheard and not self.is_stalled:
                self.course.on_feedback(self._unheard.pop(0))

    def thaw(self):
        """Only the oldest of the reports that have waited is heard so far."""
        self.course.on_feedback(self._unheard.pop(0))

    def _feedback(self):
        positions = dict(zip(self.robot.group().joint_names, self._drive[0].tolist(), strict=True))
        return ControllerFeedback(round((EPOCH + self.now) * 1e9), round(self.controller.elapsed, 9), positions)

    def braking(self):
        return next(self.course.brakings(None, self.sent), None)

    def send(self, trajectory, takeover, late_by, tolerance=None):
        self.run(late_by)
        tolerance = takeover.path_tolerance if tolerance is None else tolerance
        goal = self.deliver(trajectory, takeover.stamp_ns, tolerance)
        self.run(0.6)
        return goal

    @property
    def steps(self):
        return np.diff(self.commands, axis=0)

    def keeps_to_the_acceleration_limits(self):
        return (np.abs(np.diff(self.steps, axis=0)) <= self.robot.group().acceleration * PERIOD**2).all()


@pytest.fixture
def swing(bodies):
    """Joint 1 passes 2 rad/s at 0.75 s."""
    return move_chunk(bodies, [0, 1.5], [READY, turned(j1=2.0, j3=-0.5)])


def test_with_a_wide_tolerance_the_controller_jumps_back_to_a_late_goal(monkeypatch, bodies, swing):
    rig = Rig(monkeypatch, bodies, swing)
    rig.run(0.62)
    braking = rig.braking()
    goal = rig.send(braking.trajectory, braking.takeover, 0.17, tolerance=UNCHECKED + 0.2)
    assert goal.ending.status == "succeeded" and rig.steps[:, 0].min() < -0.05


@pytest.mark.parametrize("late_by", [0.004, 0.02, 0.034, 0.04, 0.05, 0.06, 0.07, 0.08, 0.12, 0.17, 0.2, 0.5])
def test_however_late_the_braking_comes_the_command_stays_with_the_arm(monkeypatch, bodies, swing, late_by):
    rig = Rig(monkeypatch, bodies, swing)
    rig.run(0.62)
    braking = rig.braking()
    is_in_time = rig.now + late_by <= braking.takeover.answer_by + 1e-9
    goal = rig.send(braking.trajectory, braking.takeover, late_by)
    assert is_in_time == (late_by <= 0.034)
    assert (np.abs(rig.steps) <= rig.robot.group().velocity * PERIOD).all()
    # It never goes back by more than the tracking bound, which the certificate's margins include.
    assert rig.steps[:, 0].min() >= -rig.robot.group().tracking_bounds(np.full(7, 2.0))[0]
    if is_in_time:
        assert goal.ending.status == "succeeded" and rig.keeps_to_the_acceleration_limits()
    elif late_by >= 0.08:
        assert goal is None or goal.ending.code == -4
        assert rig.steps[:, 0].min() >= 0.0


@pytest.mark.parametrize("late_by", [0.08, 0.13, 0.17, 0.18, 0.25])
def test_a_late_braking_never_commands_a_lagging_drive_far_from_where_it_is(monkeypatch, bodies, swing, late_by):
    lag, top_speed = 0.03, 2.0
    rig = Rig(monkeypatch, bodies, swing, lag)
    rig.run(0.62)
    braking = rig.braking()
    arrival = rig.cycles + round(late_by / PERIOD)
    rig.send(braking.trajectory, braking.takeover, late_by)
    commands = np.array(rig.commands)[:, 0]
    # The new commands are no further from the arm than those of the undisturbed motion were.
    measured = commands[arrival - round(lag / PERIOD)]
    assert np.abs(commands[arrival + 1 : arrival + 3] - measured).max() <= top_speed * (lag + 2 * PERIOD)


@pytest.mark.parametrize("lag", [0.0, 0.01, 0.03, 0.05])
@pytest.mark.parametrize("stop_at", [0.1, 0.3, 0.75, 1.2, 1.48])
def test_a_drive_that_lags_as_its_profile_allows_is_braked_and_not_held(monkeypatch, bodies, swing, lag, stop_at):
    rig = Rig(monkeypatch, bodies, swing, lag)
    rig.run(stop_at)
    braking = rig.braking()
    goal = rig.send(braking.trajectory, braking.takeover, ROUND_TRIP)
    assert goal.ending.status == "succeeded" and rig.keeps_to_the_acceleration_limits()


def test_a_report_that_waited_out_a_stall_is_not_taken_for_a_fresh_one(monkeypatch, bodies, swing):
    rig = Rig(monkeypatch, bodies, swing)
    rig.run(0.548)
    rig.is_stalled = True
    rig.run(0.12)
    rig.thaw()
    braking = rig.braking()
    goal = rig.send(braking.trajectory, braking.takeover, ROUND_TRIP)
    assert goal.ending.status == "succeeded" and rig.keeps_to_the_acceleration_limits()


def test_a_braking_that_has_waited_out_a_stall_is_not_for_sending_and_the_next_is(monkeypatch, bodies, swing):
    rig = Rig(monkeypatch, bodies, swing)
    rig.run(0.55)
    brakings = rig.course.brakings(None, rig.sent)
    stale = next(brakings)
    assert rig.now < stale.takeover.send_by
    rig.run(0.12)
    fresh = next(brakings)
    assert stale.takeover.send_by < rig.now < fresh.takeover.send_by
    goal = rig.send(fresh.trajectory, fresh.takeover, ROUND_TRIP)
    assert goal.ending.status == "succeeded" and rig.keeps_to_the_acceleration_limits()


@pytest.mark.parametrize(("scaling", "expected"), [(1.5, None), (1.0, False), (0.5, True), (0.0, False)])
def test_a_fast_controller_gets_no_braking_and_a_slow_one_steps(monkeypatch, bodies, swing, scaling, expected):
    rig = Rig(monkeypatch, bodies, swing)
    rig.run(0.5)
    rig.controller.scaling = scaling
    rig.run(0.11)
    braking = rig.braking()
    assert (braking and braking.begins_with_a_step) == expected


@pytest.mark.parametrize("late_by", [0.004, 0.15, 0.2, 0.22, 0.25, 0.3, 0.5, 0.9])
def test_a_late_joining_goal_does_not_make_the_command_leap_ahead(monkeypatch, bodies, late_by):
    def cruise(times, ends_at):
        """At 1 rad/s through the given times, and at rest 0.2 s after the last."""
        positions = [turned(j1=time - 0.25) for time in times] + [turned(j1=ends_at)]
        return positions, [np.eye(7)[0]] * len(times) + [UNCHECKED]

    positions, velocities = cruise([0.5, 0.8], 0.65)
    running = move_chunk(bodies, [0, 0.5, 0.8, 1.0], [READY, *positions], [UNCHECKED, *velocities])
    joining = move_chunk(bodies, [0, 0.3, 1.0, 1.2], *cruise([0.5, 0.8, 1.5], 1.35)).trajectory
    rig = Rig(monkeypatch, bodies, running)
    rig.run(0.6)
    _, takeover = rig.course.handover(rig.sent, joining, at=0.5, shared=0.3)
    goal = rig.send(joining, takeover, late_by)
    rig.run(0.6)
    assert np.abs(rig.steps).max() <= rig.robot.group().velocity[0] * PERIOD
    assert goal.ending.status == ("succeeded" if late_by <= 0.22 else "aborted")
    assert late_by > 0.2 or rig.keeps_to_the_acceleration_limits()
