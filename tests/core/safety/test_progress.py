"""A real arm may be as late on its path as its controller and its drive's delay explain, and no more."""

import numpy as np
import pytest

from mcp_robot.model.reading import Reading
from mcp_robot.safety.execution.controller_progress import ControllerProgress, Feedback, overspeed
from mcp_robot.safety.monitors.tracking import TrajectoryMonitor
from mcp_robot.safety.verifier.motion import Motion
from tests.core.safety.checks.support import turned
from tests.support.core import READY, bodies_of, move_chunk, snapshot_of

# The driver's clock has nothing to do with ours.
EPOCH = 7_000_000_000


@pytest.fixture(scope="module")
def motion():
    bodies = bodies_of()
    return Motion(bodies, snapshot_of(bodies), move_chunk(bodies, [0, 2], [READY, turned(j1=1.5, j3=-1.0)]))


def stamp(seconds):
    return EPOCH + round(seconds * 1e9)


def played(motion, rate, until):
    progress = ControllerProgress(motion.group, motion.curve, Feedback(EPOCH, 0.0))
    for seconds in np.arange(0.05, until + 0.01, 0.05):
        progress.report(Feedback(stamp(seconds), seconds * rate))
    return progress


def errors(motion, progress, seconds, arm_time, offset=0.0):
    reading = Reading(stamp(seconds), motion.curve.at(arm_time)[:-1] + offset, 0 * READY)
    return TrajectoryMonitor(motion, reading).tracking(progress.locate(reading), reading)


@pytest.mark.parametrize(
    ("rate", "arm_time", "passes"),
    [(1, 1.02, True), (1, 0.96, True), (1, 0.93, False), (1, 1.04, False), (0.5, 0.47, True), (0.5, 1.0, False)],
)
def test_the_window_follows_the_controllers_reports(motion, rate, arm_time, passes):
    progress = played(motion, rate, until=1.0)
    assert (not errors(motion, progress, 1.02, arm_time)) == passes
    assert progress.latest()[1] == pytest.approx(rate) and not progress.too_fast()


def test_being_late_does_not_excuse_being_beside_the_path(motion):
    assert errors(motion, played(motion, 1.0, until=1.0), 1.0, 0.98, offset=np.eye(7)[2] * 0.01)


def test_once_the_controller_has_ended_the_arm_must_arrive_within_its_delay(motion):
    progress = played(motion, 1.0, until=2.0)
    progress.end(stamp(2.0))
    assert not errors(motion, progress, 2.0, 1.95) and errors(motion, progress, 2.06, 1.95)


@pytest.mark.parametrize(("rate", "until"), [(2.0, 0.1), (1.1, 0.15), (1.02, 0.6)])
def test_a_controller_that_runs_fast_is_noticed(motion, rate, until):
    assert played(motion, rate, until).too_fast()[0].value == pytest.approx(rate)


@pytest.mark.parametrize("rate", [1.0, 0.5])
def test_a_report_that_is_a_cycle_off_changes_neither_the_rate_nor_the_place(motion, rate):
    progress = played(motion, rate, until=0.95)
    progress.report(Feedback(stamp(1.0), rate * (1.0 + motion.group.arm.control_period)))
    report, found = progress.latest()
    assert found == pytest.approx(rate, rel=0.003) and report.seconds == pytest.approx(rate, abs=2e-4)


@pytest.mark.parametrize(("arm_time", "rate", "is_fast"), [(1.01, 1.5, True), (0.9, 1.5, False), (1.01, 1.0, False)])
def test_only_an_arm_that_is_ahead_and_gaining_is_too_fast(motion, arm_time, rate, is_fast):
    curve = motion.curve
    reading = Reading(0, curve.at(arm_time)[:-1], rate * curve.derivative.at(arm_time)[:-1])
    values = [violation.value for violation in overspeed(motion.group, curve, 1.0, reading)]
    assert values == pytest.approx([1.5] * is_fast, abs=0.01)
