"""Position, velocity and acceleration: it is the curve that counts, not the waypoints."""

import numpy as np
import pytest

from tests.core.safety.checks.support import judge, margin, only, turned
from tests.support.core import READY, codes

LIMIT = 2.8973


def test_a_curve_that_leaves_the_range_between_legal_waypoints_is_refused(panda):
    near = turned(j1=LIMIT - 0.05)
    velocities = np.zeros((3, 7))
    velocities[1, 0] = 0.5
    violation = only(judge(panda, [0, 1, 2], [near] * 3, velocities), "position_limit")
    # A cubic that leaves at speed v and returns to rest after T peaks at 4vT/27, a third of the way.
    assert violation.value == pytest.approx(LIMIT - 0.05 + 4 * 0.5 / 27, abs=1e-9)
    assert (violation.joint, violation.time, violation.limit) == ("panda_joint1", pytest.approx(4 / 3, abs=1e-4), LIMIT)


def test_a_goal_may_lie_on_a_limit_but_not_beyond(panda):
    assert margin(judge(panda, [0, 5], [READY, turned(j1=-LIMIT)]), "position_limit").value == pytest.approx(0.0)
    only(judge(panda, [0, 5], [READY, turned(j1=-LIMIT - 1e-6)]), "position_limit")


def test_a_joint_measured_beyond_its_limit_may_come_back_but_not_go_further(panda):
    beyond = turned(j1=LIMIT + 0.001)
    assert not judge(panda, [0, 5], [beyond, READY]).violations
    only(judge(panda, [0, 5], [beyond, turned(beyond, j1=0.0001)]), "position_limit")


def test_legal_waypoints_whose_cubic_is_too_fast_between_them_are_refused(panda):
    # The mean speed is 2 rad/s, under the limit of 2.175; a cubic from rest to rest peaks at 1.5 times that.
    violation = only(judge(panda, [0, 1], [turned(j1=-1), turned(j1=1)]), "velocity_limit")
    assert (violation.value, violation.time, violation.unit) == (pytest.approx(3.0), pytest.approx(0.5), "rad/s")
    assert margin(judge(panda, [0, violation.slow_by], [turned(j1=-1), turned(j1=1)]), "velocity_limit").value < 0.01


def test_the_acceleration_of_a_quintic_peaks_between_its_points(panda):
    ends, rest = [READY, turned(j2=0.2)], np.zeros((2, 7))
    violation = only(judge(panda, [0, 0.3], ends, rest, rest), "acceleration_limit")
    assert violation.value == pytest.approx(10 / np.sqrt(3) * 0.2 / 0.3**2)
    assert margin(judge(panda, [0, 0.3 * violation.slow_by], ends, rest, rest), "acceleration_limit").value < 0.05


def test_a_refusal_lists_every_failed_check(panda):
    refused = codes(judge(panda, [0, 0.1], [READY, turned(j1=3.0, j2=0.5)]).violations)
    assert refused == {"position_limit", "velocity_limit", "acceleration_limit", "torque_limit", "tool_speed_limit"}


def test_a_runaway_is_refused_without_following_it(panda):
    assert {"position_limit", "velocity_limit"} <= codes(judge(panda, [0, 0.001], [READY, turned(j1=1e8)]).violations)
