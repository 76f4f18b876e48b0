"""A bottle of 0.4 kg that the agent declares with the default mass."""

import pytest

from tests.support.stack import codes_of, command, is_in_bin

SETTINGS = {"scene": "unprepared"}
BOTTLE = {"name": "bottle", "shape": "cylinder", "size": [0.22, 0.03], "position": [0.5, 0.1, 0.11], "graspable": True}


def test_it_is_weighed_and_gripped_anew_before_it_is_carried(stack, agent):
    agent.do("add_object", **BOTTLE)
    agent.task("put the bottle in the bin")
    assert agent.objects()["bottle"]["mass"] == pytest.approx(0.4, abs=0.03)
    x, y, z = stack.truth("bottle").pose.position
    assert is_in_bin((x, y, z - 0.09)) and z == pytest.approx(0.115, abs=0.002)
    assert command(stack.home, "replay").returncode == 0


def test_it_is_let_go_lower_if_the_planned_release_would_break_it(stack, agent):
    agent.do("add_object", **BOTTLE, max_force=22.0)
    result = agent("submit_task", instruction="put the bottle in the bin", execute=True)
    assert (result["status"], codes_of(result)) == ("failed", {"force_limit"})
    assert "bottle was put down where it hung" in result["warnings"][0] and not agent.objects()["bottle"]["held"]
    x, y, z = (truth := stack.truth("bottle")).pose.position
    assert is_in_bin((x, y, z - 0.09)) and truth.peak_force < 22.0


def test_it_is_kept_for_the_operator_if_any_release_would_break_it(stack, agent):
    agent.do("add_object", **BOTTLE, max_force=7.0)
    result = agent("submit_task", instruction="put the bottle in the bin", execute=True)
    assert (result["status"], codes_of(result)) == ("failed", {"force_limit"})
    assert "ask the operator" in result["warnings"][0] and agent.objects()["bottle"]["held"]
    truth = stack.truth("bottle")
    assert truth.pose.position == pytest.approx(BOTTLE["position"], abs=0.006) and truth.peak_force < 7.0
