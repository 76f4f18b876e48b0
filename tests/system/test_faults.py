"""Faults of the sensors' messages, and one of the motors. tests/core/safety/test_execution.py has the others."""

import pytest

from tests.support.stack import codes_of, eventually

OPTIONS = ("--pace", 0)
MOVE = {"positions": {"panda_joint1": 1.5, "panda_joint3": -0.8}}


def assert_truthful(stack, result, code):
    twin = stack.twin()
    assert result["status"] == "failed"
    assert result["violations"][0]["code"] == code, result["violations"]
    assert stack.is_at_rest()
    assert 0.0 < twin.positions[0] < 1.2
    assert result["outcomes"][0]["stop_method"] == "braked"
    if "state" in result:
        assert list(result["state"]["positions"].values()) == pytest.approx(twin.positions, abs=1e-5)


def test_an_arm_that_reports_success_too_early_is_stopped(stack, agent):
    stack.inject("false_success", after=0.5)
    assert_truthful(stack, agent("move_to_joints", **MOVE), "tracking_error")
    stack.inject("none")
    agent.do("move_to_joints", **MOVE)


@pytest.mark.parametrize("fault", ["silence", "nan"])
def test_without_joint_states_the_arm_is_braked_and_no_state_is_claimed(stack, agent, fault):
    stack.inject(fault, after=0.5, joint="panda_joint4")
    result = agent("move_to_joints", **MOVE)
    assert_truthful(stack, result, "stale_state")
    assert "state" not in result
    assert "no sensor confirms" in result["violations"][-1]["message"]
    before = stack.twin()
    # Each node stretches its time-out by the load that it finds, so the world may give the sensor up after the adapter.
    eventually(lambda: codes_of(agent("get_joint_state")) == {"stale_state"}, "the world to miss the joint states")
    assert codes_of(agent("move_to_joints", **MOVE)) == {"stale_state"}
    assert stack.twin() == before
    stack.inject("none")
    agent.do("move_to_joints", **MOVE)


def test_shuffled_joint_states_without_velocities_are_matched_by_name(stack, agent):
    stack.inject("shuffled", after=0.2)
    state = agent.do("move_to_joints", **MOVE)["state"]
    assert stack.is_at_rest()
    assert list(state["positions"].values()) == pytest.approx(stack.twin().positions, abs=1e-5)
    assert state["positions"]["panda_joint3"] == pytest.approx(-0.8, abs=1e-4)
    agent.task("put the cube in the bin")


def test_the_fingers_may_touch_the_table_slowly_but_not_press_on_it(stack, agent):
    agent.do("move_to_pose", x=0.65, y=0.0, z=0.05)
    assert codes_of(agent("move_to_pose", x=0.65, y=0.0, z=0.008, linear=True)) == {"scene_collision"}
    state = agent.do("move_to_pose", x=0.65, y=0.0, z=0.0092, linear=True)["state"]
    assert 0.5 < state["wrench"]["force"][2] < 40.0
    agent.do("move_to_pose", x=0.65, y=0.0, z=0.2)
