import pytest

from tests.core.safety.checks.support import judge, margin, only, turned
from tests.support.core import READY, codes


def gap_of(panda, gap, first_time):
    return judge(panda, [first_time, first_time + 1], [turned(j3=gap)] * 2, start=READY)


def test_the_first_point_is_never_more_than_a_tenth_of_a_radian_away(panda):
    assert margin(gap_of(panda, 0.099, 2.0), "discontinuity").value == pytest.approx(0.001)
    violation = only(gap_of(panda, 0.101, 2.0), "discontinuity")
    assert (violation.joint, violation.value, violation.limit) == ("panda_joint3", pytest.approx(0.101), 0.1)


def test_a_smaller_gap_is_refused_if_the_controller_would_close_it_in_one_step(panda):
    assert "one step" in only(gap_of(panda, 0.01, 0.0), "discontinuity").message
    assert "discontinuity" in codes(gap_of(panda, 0.01, 0.001).violations)
    assert not gap_of(panda, 0.0004, 0.0).violations


def test_the_lead_in_is_judged_like_the_rest_of_the_curve(panda):
    assert only(gap_of(panda, 0.09, 0.1), "acceleration_limit").time <= 0.1
