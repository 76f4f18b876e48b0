"""Robots with two arms through the whole stack, in physics, judged by the simulator."""

import numpy as np
import pytest

from tests.support.stack import codes_of, eventually
from tests.support.streaming import module, setting, wave
from tests.support.two_arms import write_two_arms

pytestmark = pytest.mark.long
# The twin reports the joints of the left group, and then the seven of the right arm.
LEFT, RIGHT = slice(-7), slice(-7, None)
SWAY = {"code": module(setting(3, wave(0.3, 3.0))), "max_duration": 600, "rehearsal_duration": 1}
STILL = 1e-3


@pytest.fixture
def talos(stack_with):
    stack = stack_with(("--robot", "talos_dual", "--pace", 0))
    stack.agent("stop")
    stack.agent.do("reset_scene")
    return stack


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    return write_two_arms(tmp_path_factory.mktemp("two arms"))


@pytest.fixture
def pandas(stack_with, profile):
    stack = stack_with(("--robot", profile, "--pace", 0))
    stack.agent.do("reset_scene")
    return stack


def joints(stack):
    return np.array(stack.twin().positions)


def tool_of(agent, group):
    return np.array(agent("get_joint_state", group=group)["tool_pose"]["position"])


def move_by(agent, group, offset):
    goal = tool_of(agent, group) + offset
    state = agent.do("move_to_pose", group=group, **dict(zip("xyz", goal.tolist(), strict=True)), speed=0.2)["state"]
    assert state["group"] == group and state["tool_pose"]["position"] == pytest.approx(goal, abs=1e-3)


def test_either_arm_moves_while_the_other_stands_still(talos):
    # The left group has the torso, so the right arm's last move begins where that has carried it.
    for group, own, other in (("right", RIGHT, LEFT), ("left", LEFT, RIGHT), ("right", RIGHT, LEFT)):
        before = joints(talos)
        move_by(talos.agent, group, (0.08, 0.0, 0.06))
        moved = np.abs(joints(talos) - before)
        assert moved[own].max() > 0.05 and moved[other].max() < STILL


def test_a_move_must_say_which_arm(talos):
    before = talos.twin()
    assert codes_of(talos.agent("move_to_pose", x=0.3, y=0.0, z=0.0)) == {"ambiguous"}
    assert talos.twin() == before


def test_a_controller_drives_the_right_arm_alone_until_it_is_stopped(talos):
    agent, before = talos.agent, joints(talos)
    run = agent("deploy_controller", group="right", **SWAY)
    assert run["status"] == "running", run
    eventually(lambda: np.abs(joints(talos) - before)[RIGHT].max() > 0.05, "the right arm to move")
    assert codes_of(agent("deploy_controller", group="left", **SWAY)) == {"busy"}
    assert agent("get_controller_status")["running"]
    agent("stop")
    ended = agent("wait_for", id=run["id"])
    assert (ended["status"], ended["stop_reason"], ended["state"]["group"]) == ("stopped", "requested", "right")
    assert talos.is_at_rest() and np.abs(joints(talos) - before)[LEFT].max() < STILL
    # The arm is back with its trajectory controller.
    agent.do("move_to_named_target", group="right", target_name="home", speed=0.2)
    assert joints(talos) == pytest.approx(before, abs=STILL)


def test_the_right_hand_keeps_its_cube_while_the_left_arm_moves(pandas):
    agent = pandas.agent
    agent.task("pick up the cube", group="right")
    before, lifted = joints(pandas), pandas.truth("cube").pose.position
    assert lifted[2] > 0.05 and agent.objects()["cube"]["held_by"] == "right"
    move_by(agent, "left", (0.05, 0.1, -0.05))
    assert np.abs(joints(pandas) - before)[RIGHT].max() < STILL
    assert pandas.truth("cube").pose.position == pytest.approx(lifted, abs=STILL)
    # Only one hand holds it, so no group need be named.
    agent.task("put the cube in the bin")
    x, y, z = pandas.truth("cube").pose.position
    assert abs(x - 0.45) < 0.095 and abs(y) < 0.095 and 0.005 < z < 0.05


def test_the_operators_release_opens_only_the_hand_that_holds(pandas):
    agent = pandas.agent
    assert "No hand squeezes or holds" in pandas.operator("release").stderr
    agent.do("set_gripper", group="left", width=0.03)
    agent.task("pick up the cube", group="right")
    assert pandas.operator("release").returncode == 0
    assert pandas.truth("cube").pose.position[2] < 0.03
    assert agent("get_joint_state", group="left")["gripper"]["width"] == pytest.approx(0.03, abs=STILL)
