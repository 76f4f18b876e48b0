"""A tracked object moves into the way of an arm's planned motion, and of its controller."""

import pytest

from tests.support.stack import codes_of
from tests.support.streaming import constant

# The egg lies 0.1 m to the right of this place, and its top is 0.044 m high.
SPOT = {"x": 0.42, "y": -0.15}
OPTIONS = ("--pace", 0)


def poise_closed_fingers(agent):
    agent.do("set_gripper", width=0.0)
    agent.do("move_to_pose", **SPOT, z=0.125)


def test_a_move_stops_when_an_object_enters_its_path_and_not_when_one_stays_beside_it(stack, agent):
    poise_closed_fingers(agent)
    stack.inject("moved_object", joint="egg", size=0.1, after=0.5)
    result = agent("move_to_pose", **SPOT, z=0.025, linear=True, speed=0.01)
    assert (result["status"], codes_of(result)) == ("failed", {"scene_collision"})
    assert "egg" in result["violations"][0]["bodies"] and result["outcomes"][0]["stop_method"] == "braked"
    # The egg comes in tick 25, and so far ahead that the sweep takes a few ticks to get there.
    assert result["outcomes"][0]["stop_tick"] <= 30 and result["state"]["tool_pose"]["position"][2] > 0.1
    assert stack.is_at_rest()
    stack.inject("moved_object", joint="cube", size=0.05, after=0.1)
    agent.do("move_to_pose", **SPOT, z=0.2, linear=True)
    assert stack.truth("cube").pose.position[1] == pytest.approx(0.0, abs=1e-3)


def test_a_controller_is_kept_from_an_object_that_comes_just_before_it_and_the_same_way_twice(stack, agent):
    ends = []
    for _ in range(2):
        agent.do("reset_scene")
        poise_closed_fingers(agent)
        stack.inject("moved_object", joint="egg", size=0.1, after=0.45)
        down = {"code": constant([0, 0, -0.1, 0, 0, 0]), "interface": "tool_twist", "max_duration": 1.0}
        result = agent("deploy_controller", **down, wait=60)
        assert result["stop_reason"] == "max_duration", result
        assert stack.truth("egg").peak_force < 5.0 and result["state"]["tool_pose"]["position"][2] > 0.045
        ends.append(stack.twin().positions)
    assert ends[0] == ends[1]
