"""The main job in MuJoCo, judged from the simulator's own state."""

import base64
import io

import numpy as np
import pytest
from PIL import Image

from tests.support.core import READY
from tests.support.stack import codes_of, is_in_bin


def test_the_cube_ends_in_the_bin(stack, agent):
    result = agent.task("Pick up the cube and put it in the bin.")
    assert is_in_bin(stack.truth("cube").pose.position)
    assert [outcome["status"] for outcome in result["outcomes"]] == ["succeeded"] * len(result["chunks"])
    assert stack.truth("egg").pose.position == pytest.approx((0.42, -0.25, 0.022), abs=1e-4)


@pytest.mark.parametrize("speed", [0.5, 1.0])
def test_the_egg_is_moved_without_being_crushed(stack, agent, speed):
    agent.task("pick up the egg and put it in the bin", speed=speed)
    egg = stack.truth("egg")
    assert is_in_bin(egg.pose.position)
    # It was squeezed by more than its own weight, so the measurement is of the grip.
    assert 0.06 * 9.81 * 2 < egg.peak_force < agent.objects()["egg"]["max_force"]


def test_a_held_object_is_carried_by_later_calls(stack, agent):
    agent.task("pick up the egg")
    assert agent.objects()["egg"]["held"]
    assert agent("get_joint_state")["wrench"]["force"][2] == pytest.approx(-0.06 * 9.81, abs=0.02)
    state = agent.do("move_to_pose", x=0.3, y=0.3, z=0.5, speed=1.0)["state"]
    assert state["gripper"]["held"] == "egg"
    assert stack.truth("egg").pose.position == pytest.approx((0.3, 0.3, 0.5), abs=0.002)
    agent.task("put it next to the cube")
    gap = np.subtract(stack.truth("egg").pose.position, stack.truth("cube").pose.position)
    assert 0.042 < np.linalg.norm(gap) < 0.1
    assert stack.truth("egg").peak_force < 5.0


def test_objects_can_be_stacked_and_unstacked(stack, agent):
    agent.task("put the egg on the cube")
    assert stack.truth("egg").pose.position == pytest.approx((0.5, -0.05, 0.062), abs=0.002)
    agent.task("put the egg in the bin, then put the cube in the bin")
    assert is_in_bin(stack.truth("egg").pose.position) and is_in_bin(stack.truth("cube").pose.position)


def test_a_push_slides_the_cube(stack, agent):
    agent.task("push the cube 6 cm left")
    assert stack.truth("cube").pose.position == pytest.approx((0.5, 0.01, 0.02), abs=0.005)


def test_opening_the_gripper_lets_the_cube_fall_if_that_is_not_far(stack, agent):
    agent.task("pick up the cube and move it above the bin")
    assert codes_of(agent("submit_task", instruction="open the gripper", execute=True)) == {"unsupported"}
    agent.task("move it 2 cm above the bin and open the gripper")
    assert is_in_bin(stack.truth("cube").pose.position)
    assert not agent.objects()["cube"]["held"]


def test_a_grip_has_the_force_that_was_asked_for(stack, agent):
    state = agent.task("pick up the cube with 30 N")["state"]
    assert state["gripper"]["force"] == pytest.approx(30.0, abs=0.1)
    assert stack.truth("cube").peak_force == pytest.approx(30.0, rel=0.1)
    assert agent.task("grip with 10 N")["state"]["gripper"] == pytest.approx(
        {"force": 10.0, "held": "cube", "width": 0.04}, abs=0.001
    )


def test_success_is_measured_so_an_object_that_is_not_there_is_not_grasped(agent):
    agent.do("add_object", name="ghost", shape="box", size=[0.03] * 3, position=[0.6, 0.1, 0.015], graspable=True)
    result = agent("submit_task", instruction="put the ghost in the bin", execute=True)
    assert (result["status"], codes_of(result)) == ("failed", {"grasp_failed"})
    assert agent("execute_plan", plan_id=result["plan_id"])["cached"]
    agent.do("remove_object", name="ghost")
    agent.task("open the gripper and go home")


def test_nothing_is_put_on_a_shelf_that_is_not_there(stack, agent):
    agent.do("add_object", name="shelf", shape="box", size=[0.15, 0.15, 0.02], position=[0.6, -0.25, 0.2])
    before, result = stack.twin(), agent("submit_task", instruction="put the cube on the shelf", execute=True)
    assert (result["status"], codes_of(result)) == ("rejected", {"unsupported"}) and stack.twin() == before
    assert {name: item["measured"] for name, item in agent.objects().items() if item["measured"]}.keys() == {
        "cube",
        "egg",
    }
    assert agent.objects()["shelf"]["missing"]


def test_the_arm_goes_around_an_added_obstacle(stack, agent):
    agent.do("move_to_pose", x=0.45, y=-0.3, z=0.2)
    agent.do("add_object", name="wall", shape="box", size=[0.3, 0.02, 0.4], position=[0.55, 0.02, 0.25])
    assert codes_of(agent("move_to_pose", x=0.45, y=0.3, z=0.2, linear=True)) == {"scene_collision"}
    state = agent.do("move_to_pose", x=0.45, y=0.3, z=0.2)["state"]
    assert state["tool_pose"]["position"] == pytest.approx([0.45, 0.3, 0.2], abs=1e-4)


def test_a_goal_may_lie_on_a_joint_limit_and_be_left_again(stack, agent):
    agent.do("move_to_joints", positions={"panda_joint7": 2.8973, "panda_joint1": -2.8973})
    assert stack.twin().positions[6] == pytest.approx(2.8973, abs=1e-4)
    agent.do("move_to_joints", positions={"panda_joint2": -0.5})
    agent.do("stabilize")
    assert stack.twin().positions == pytest.approx(READY, abs=1e-4)


def test_a_whole_run_repeats_bit_for_bit(stack, agent):
    def run():
        agent.do("reset_scene")
        result = agent.task("put the cube in the bin")
        twin = stack.twin()
        return result["plan_id"], result["outcomes"], twin.positions, twin.objects

    assert run() == run()


def test_a_state_change_of_a_ten_thousandth_gives_another_id(agent):
    first = agent("submit_task", instruction="pick up the cube")["plan_id"]
    assert agent("submit_task", instruction="pick up the cube")["plan_id"] == first
    agent.do("move_to_joints", positions={"panda_joint7": 0.7851})
    assert agent.joints()[6] == pytest.approx(0.7851, abs=2e-5)
    assert agent("submit_task", instruction="pick up the cube")["plan_id"] != first


def test_the_camera_shows_the_scene_as_it_is_now(agent):
    def red_pixels():
        image = agent.raw("get_camera_image").content[0]
        assert image.mime_type == "image/png"
        pixels = np.array(Image.open(io.BytesIO(base64.b64decode(image.data))), dtype=int)
        assert pixels.shape == (480, 640, 3)
        assert (pixels.min(axis=2) > 150).sum() > 2000, "the white robot is missing"
        return np.argwhere((pixels[..., 0] > 90) & (pixels[..., 0] > 3 * pixels[..., 1]))

    before = red_pixels()
    agent.task("put the cube in the bin and go home")
    assert len(before) > 100
    assert red_pixels()[:, 1].mean() > before[:, 1].mean() + 50
    assert codes_of(agent("get_camera_image", camera="rear")) == {"unknown_name"}
