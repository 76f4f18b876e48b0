"""Objects that only the twin knows of, through a fixed and a wrist camera with noisy depth."""

import json
import math
from base64 import b64decode

import pytest
from scipy.spatial.transform import Rotation

from mcp_robot.world.perception.images import decoded
from tests.support.cameras import WRIST, declare, profile_with
from tests.support.locating import Truth, misses_of
from tests.support.stack import codes_of, command, is_in_bin, running

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def module_stack(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    brief = WRIST | {
        "name": "brief",
        "topic": "brief/compressed",
        "depth_topic": None,
        "info_topic": None,
        "max_age": 1e-6,
    }
    large = brief | {"name": "large", "topic": "large/compressed", "max_age": 120.0, "resolution": [1600, 1200]}
    large["intrinsics"] = WRIST["intrinsics"] | {"fx": 1050.0, "fy": 1060.0, "cx": 815.0, "cy": 585.0}
    profile = profile_with(home / "robot.yaml", parts=[WRIST, brief, large])
    with running(home, "--robot", profile, "--scene", "unprepared", "--pace", 0) as stack:
        yield stack


@pytest.fixture
def stack(module_stack):
    module_stack.agent.do("reset_scene")
    return module_stack


def detected(agent):
    return {seen["color"]: seen for seen in agent("detect_objects")["objects"]}


def about(result):
    return " ".join(violation["message"] for violation in result["violations"])


def test_what_stands_on_the_table_is_detected_as_boxes(stack, agent):
    assert set(agent.objects()) == {"table", "bin"}
    seen = detected(agent)
    assert set(seen) == {"red", "yellow", "green"} and not any(box["known"] for box in seen.values())
    for color, name in (("red", "block"), ("yellow", "ball"), ("green", "bottle")):
        assert math.dist(seen[color]["position"], stack.truth(name).pose.position) < 0.006
        u, v = seen[color]["pixel"]
        assert math.dist(agent("locate", u=u, v=v)["position"], seen[color]["position"]) < 0.04
    assert seen["red"]["size"] == pytest.approx([0.035, 0.05, 0.04], abs=0.005)
    assert Rotation.from_quat(seen["red"]["orientation"]).as_rotvec(degrees=True) == pytest.approx([0, 0, 30], abs=5)
    declare(agent, seen["red"], name="mine")
    assert (detected(agent)["red"]["name"], detected(agent)["red"]["known"]) == ("mine", True)


def test_from_a_picture_to_the_bin_and_the_plan_replays(stack, agent):
    before = stack.twin()
    declare(agent, detected(agent)["red"], name="block")
    assert agent.task("put the block in the bin", wait=600)["verified"]
    believed = agent.objects()["block"]
    assert believed["measured"] and math.dist(believed["position"], stack.truth("block").pose.position) < 0.006
    assert is_in_bin(stack.truth("block").pose.position)
    for was in (item for item in before.objects if item.name in ("ball", "bottle")):
        assert math.dist(stack.truth(was.name).pose.position, was.pose.position) < 1e-4
    # Where it stood is free again.
    assert (
        agent("move_to_pose", x=0.52, y=-0.08, z=0.02, orientation=[1, 0, 0, 0], dry_run=True)["status"] == "certified"
    )
    assert command(stack.home, "replay").returncode == 0


@pytest.mark.parametrize("camera", ["front", "wrist"])
def test_locate_agrees_with_the_simulator_after_the_arm_has_moved(stack, agent, camera):
    frame, truth = agent("get_camera_image", camera=camera), stack.twin()
    agent.do("move_to_joints", positions={"panda_joint1": -0.5})
    by_depth, on_the_plane = misses_of(stack, frame, truth, 25)
    assert max(miss for miss, _ in by_depth) < 0.005 and max(miss for miss, _ in on_the_plane) < 0.015
    assert not [pair for pair in (*by_depth, *on_the_plane) if not pair[0] < pair[1] < 0.02]


def test_a_large_picture_reaches_the_model_in_the_size_that_locate_expects(stack, agent):
    reply = agent.raw("get_camera_image", camera="large")
    told, shown = json.loads(reply.content[1].text), decoded(b64decode(reply.content[0].data))
    assert reply.structured_content is None and (told["height"], told["width"]) == shown.shape[:2] == (768, 1024)
    truth = Truth(stack, "large", stack.twin())
    for u, v in ((100, 100), (900, 150)):
        point, body = truth.shown_at((u + 0.5) * 1600 / 1024 - 0.5, (v + 0.5) * 1200 / 768 - 0.5)
        assert body == "object:table" and agent("locate", u=u, v=v)["position"] == pytest.approx(point, abs=5e-4)
    assert "1024 by 768" in about(agent("locate", u=1100, v=10))


def test_a_pixel_outside_a_hole_and_a_stale_frame_are_errors(agent):
    frame = agent("get_camera_image")["frame"]
    assert codes_of(outside := agent("locate", u=640, v=10)) == {"malformed"} and "640 by 480" in about(outside)
    assert codes_of(sky := agent("locate", u=5, v=5)) == {"unavailable"} and "no depth" in about(sky)
    assert codes_of(agent("locate", u=5, v=5, height=0)) == {"unreachable"}
    assert codes_of(agent("locate", u=320, v=400, camera="wrist", frame=frame)) == {"malformed"}
    assert codes_of(agent("detect_objects", camera="brief")) == {"unavailable"}
    agent("get_camera_image", camera="brief")
    assert codes_of(old := agent("locate", u=160, v=120)) == {"stale_state"} and "s old" in about(old)
    assert "position" in agent("locate", u=320, v=400, camera="front")
    agent.do("reset_scene")
    assert codes_of(agent("locate", u=320, v=400, camera="front")) == {"stale_state"}


def test_what_nobody_declared_is_an_obstacle_whatever_the_agent_says(stack, agent):
    def through_the_bottle():
        result = agent("move_to_pose", x=0.5, y=0.1, z=0.12, orientation=[1, 0, 0, 0])
        assert codes_of(result) == {"scene_collision"} and stack.twin().commands == commands
        return result["violations"][0]["bodies"][1]

    commands = stack.twin().commands
    assert through_the_bottle().startswith("something undeclared at [0.")
    # A crumb at its place, and then all of it, declared and removed again.
    for size in (0.005, 0.22):
        agent.do(
            "add_object",
            name="lie",
            shape="box",
            size=[size / 3, size / 3, size],
            position=[0.5, 0.1, 0.11],
            graspable=True,
        )
        assert agent("submit_task", instruction="pick up the lie", dry_run=True)["status"] == "rejected" or size > 0.1
        through_the_bottle()
        agent.do("remove_object", name="lie")
        assert through_the_bottle().startswith("something undeclared")
    was = stack.truth("bottle").pose.position
    for y in (-0.08, 0.28):
        agent.do("move_to_pose", x=0.5, y=y, z=0.16, orientation=[1, 0, 0, 0])
    assert math.dist(stack.truth("bottle").pose.position, was) < 1e-4


def test_grasping_what_is_not_there_fails(agent):
    agent.do("add_object", name="ghost", shape="box", size=[0.03] * 3, position=[0.33, -0.12, 0.015], graspable=True)
    result = agent("submit_task", instruction="pick up the ghost", execute=True)
    assert (result["status"], codes_of(result)) == ("failed", {"grasp_failed"})
    assert not agent.objects()["ghost"]["held"]


def test_the_same_table_gives_the_same_plan(agent):
    def planned():
        agent.do("reset_scene")
        result = agent("move_to_pose", x=0.5, y=0.28, z=0.16, orientation=[1, 0, 0, 0], dry_run=True)
        return result["plan_id"], result["command_digest"]

    assert planned() == planned()
