"""Cameras that behave as real drivers do, beside a robot in hardware mode."""

import time
from contextlib import contextmanager

import numpy as np
import pytest
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image

from mcp_robot.contracts.calls import Flush
from mcp_robot.learning.episodes.episode_store import EpisodeStore
from mcp_robot.learning.episodes.files import read_messages
from mcp_robot.stack import endpoints
from mcp_robot.world.perception.images import decoded
from mcp_robot_ros.messages import header
from mcp_robot_ros.qos import latched
from tests.support.cameras import profile_with, write
from tests.support.hardware import LOOPBACK, PATIENT, free_twin
from tests.support.stack import codes_of, eventually, running

pytestmark = [pytest.mark.long, pytest.mark.wall_clock]
TABLE = {"name": "table", "shape": "box", "size": [2, 2, 0.1], "position": [0, 0, -0.05]}
ABOVE = {"position": [0.7, 0, 1.0], "look_at": [0.7, 0, 0], "resolution": [40, 30]}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    profile = profile_with(
        home / "robot.yaml", topic="ours/image", depth_topic="ours/depth", info_topic="ours/info", **ABOVE
    )
    options = "--robot", profile, "--scene", write(home / "scene.yaml", {"format": 1, "objects": [TABLE]})
    with (
        free_twin(home / "twin") as joining,
        running(home / "stack", *joining, *options, "--record-cameras", *PATIENT, **LOOPBACK) as started,
    ):
        started.arm()
        yield started


@contextmanager
def camera(stack, metres, behind=0.0):
    """Best effort, as BGR and floats, with its info sent only once."""
    ros = stack.ros
    color, depth = (
        ros.create_publisher(Image, f"/ours/{name}", qos_profile_sensor_data) for name in ("image", "depth")
    )
    info = ros.create_publisher(CameraInfo, "/ours/info", latched())
    info.publish(CameraInfo(width=40, height=30, k=[100.0, 0, 20, 0, 100, 15, 0, 0, 1]))

    def publish():
        shared = {"header": header(time.time_ns() - round(behind * 1e9)), "width": 40, "height": 30}
        color.publish(Image(encoding="bgr8", step=120, data=bytes([0, 0, 255]) * 1200, **shared))
        depth.publish(Image(encoding="32FC1", step=160, data=np.full(1200, metres, "<f4").tobytes(), **shared))

    timer = ros.create_timer(1 / 30, publish)
    try:
        yield
    finally:
        ros.executor.create_task(lambda: [ros.destroy_timer(timer), *map(ros.destroy_publisher, (color, depth, info))])
        eventually(lambda: not ros.count_publishers("/ours/info"), "the camera to end")


def nudge(stack):
    return stack.agent("move_to_joints", positions={"panda_joint7": stack.twin().positions[6] + 0.2}, speed=0.2)


def test_nothing_moves_while_the_depth_is_missing_covered_or_frozen(stack):
    goals, missing = stack.twin().goals, nudge(stack)
    assert codes_of(missing) == {"unavailable"} and "complete: true" in missing["violations"][0]["message"]
    with camera(stack, np.nan):
        assert "nearly all holes" in nudge(stack)["violations"][0]["message"]
    with camera(stack, 1.0, behind=60):
        assert codes_of(nudge(stack)) == {"stale_state"}
    assert stack.twin().goals == goals


def test_a_best_effort_camera_is_located_by_and_recorded(stack):
    with camera(stack, 1.0):
        assert stack.agent("locate", u=30, v=15)["position"] == pytest.approx([0.7, -0.1, 0.0], abs=1e-6)
        assert nudge(stack)["status"] == "succeeded"
        stack.ros.call(endpoints.FLUSH, Flush())
    pictures = [
        message for topic, _, message in read_messages(EpisodeStore(stack.home).files()[-1]) if "front" in topic
    ]
    assert pictures and decoded(bytes(pictures[0].data))[9, 9].tolist() == pytest.approx([255, 0, 0], abs=3)
