"""A bottle of 0.4 kg that the agent declares with the default mass."""

import pytest

from tests.support.stack import codes_of, command, is_in_bin

pytestmark = pytest.mark.long
OPTIONS = ("--scene", "unprepared", "--pace", 0)
BOTTLE = {"name": "bottle", "shape": "cylinder", "size": [0.22, 0.03], "position": [0.5, 0.1, 0.11], "graspable": True}


def test_it_is_weighed_and_gripped_anew_before_it_is_carried(stack, agent):
    agent.do("add_object", **BOTTLE)
    agent.task("put the bottle in the bin")
    assert agent.objects()["bottle"]["mass"] == pytest.approx(0.4, abs=0.03)
    x, y, z = stack.truth("bottle").pose.position
    assert is_in_bin((x, y, z - 0.09)) and z == pytest.approx(0.115, abs=0.002)
    assert command(stack.home, "replay").returncode == 0


def test_it_is_put_back_if_no_allowed_grip_holds_it(stack, agent):
    agent.do("add_object", **BOTTLE, max_force=25.0, friction=0.15)
    result = agent("submit_task", instruction="put the bottle in the bin", execute=True)
    assert (result["status"], codes_of(result)) == ("failed", {"force_limit"})
    assert "bottle was put back" in result["warnings"][0] and not agent.objects()["bottle"]["held"]
    assert stack.truth("bottle").pose.position == pytest.approx(BOTTLE["position"], abs=0.002)
