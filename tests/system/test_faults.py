"""With each of the twin's faults, the arm ends at rest and the result tells the truth."""

import pytest

from tests.support.stack import codes_of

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


@pytest.mark.parametrize(
    ("fault", "details", "joints"),
    [
        ("lag", {"seconds": 0.05}, {"panda_joint1", "panda_joint3"}),
        ("lag", {"seconds": 2.0}, {"panda_joint1", "panda_joint3"}),
        ("blocked_joint", {"joint": "panda_joint3"}, {"panda_joint3"}),
        ("false_success", {}, {"panda_joint1", "panda_joint3"}),
    ],
)
def test_an_arm_that_does_not_follow_is_stopped(stack, agent, fault, details, joints):
    stack.inject(fault, after=0.5, **details)
    result = agent("move_to_joints", **MOVE)
    assert_truthful(stack, result, "tracking_error")
    *strayed, remaining = result["violations"]
    assert joints <= {violation["joint"] for violation in strayed}
    assert all(0.5 <= violation["time"] <= 0.56 for violation in strayed)
    assert remaining["value"] == pytest.approx(1.5 - stack.twin().positions[0], abs=1e-4)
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
    assert codes_of(agent("move_to_joints", **MOVE)) == codes_of(agent("get_joint_state")) == {"stale_state"}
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


def test_an_arm_that_is_sped_up_in_mid_move_is_held(stack, agent):
    stack.inject("speed_scaling", size=1.5, after=0.5)
    result = agent("move_to_joints", **MOVE)
    assert (result["status"], result["violations"][0]["code"]) == ("failed", "velocity_limit")
    assert result["outcomes"][0]["stop_method"] == "held" and stack.is_at_rest()


def test_an_unexpected_force_stops_the_arm(stack, agent):
    stack.inject("bump", after=0.5)
    result = agent("move_to_joints", **MOVE)
    assert_truthful(stack, result, "force_limit")
    assert result["violations"][0]["value"] == pytest.approx(30.0, abs=0.5)


def test_a_lost_grasp_stops_the_arm(stack, agent):
    agent.task("pick up the cube")
    stack.inject("slip", after=0.5)
    result = agent("move_to_joints", **MOVE)
    assert_truthful(stack, result, "grasp_failed")
    assert "held" not in result["state"]["gripper"]
    assert stack.truth("cube").pose.position[2] < 0.05


def test_the_fingers_may_touch_the_table_slowly_but_not_press_on_it(stack, agent):
    agent.do("move_to_pose", x=0.65, y=0.0, z=0.05)
    assert codes_of(agent("move_to_pose", x=0.65, y=0.0, z=0.008, linear=True)) == {"scene_collision"}
    state = agent.do("move_to_pose", x=0.65, y=0.0, z=0.0092, linear=True)["state"]
    assert 0.5 < state["wrench"]["force"][2] < 40.0
    agent.do("move_to_pose", x=0.65, y=0.0, z=0.2)
