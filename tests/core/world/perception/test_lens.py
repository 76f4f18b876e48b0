import math

import numpy as np
import pytest
from sensor_msgs.msg import CameraInfo, Image

from mcp_robot.contracts.perception import Lens
from mcp_robot.contracts.violations import Refusal
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.errors import ConfigError
from mcp_robot.stack.world.history import JointHistory
from mcp_robot.stack.world.views import view_of
from mcp_robot.world.perception.lens import project, rays
from tests.support.cameras import profile_with
from tests.support.core import READY, bodies_of

PANDA = bodies_of()
R2, ANGLE = 0.6**2 + 0.4**2, math.atan(math.hypot(0.6, 0.4))
K, P = [500.0, 0, 320, 0, 510, 240, 0, 0, 1], [400.0, 0, 300, 0, 0, 410, 230, 0, 0, 0, 1, 0]


@pytest.mark.parametrize(
    ("model", "distortion", "factor"),
    [
        ("plumb_bob", (), 1.0),
        ("plumb_bob", (-0.3, 0.1, 0.0, 0.0, 0.0), 1 - 0.3 * R2 + 0.1 * R2**2),
        ("rational_polynomial", (0.2, 0.0, 0.0, 0.0, 0.0, 0.5, 0.0, 0.0), (1 + 0.2 * R2) / (1 + 0.5 * R2)),
        ("equidistant", (0.05, 0.0, 0.0, 0.0), ANGLE * (1 + 0.05 * ANGLE**2) / math.sqrt(R2)),
    ],
)
def test_both_ways_through_a_lens_near_its_corner(model, distortion, factor):
    lens = Lens(fx=500.0, fy=510.0, cx=320.0, cy=240.0, model=model, distortion=distortion)
    pixel = np.array([[320 + 500 * 0.6 * factor, 240 - 510 * 0.4 * factor]])
    np.testing.assert_allclose(project(lens, np.array([[1.2, -0.8, 2.0]])), pixel, atol=1e-6)
    np.testing.assert_allclose(rays(lens, pixel), [[0.6, -0.4, 1.0]], atol=1e-5)


def lens_of(camera=PANDA.robot.cameras[0], depth_width=640, **info):
    frames = {
        "info": CameraInfo(**{"width": 640, "height": 480, "k": K, "p": P, "d": [-0.1, 0, 0, 0, 0]} | info),
        "depth": Image(
            encoding="16UC1", width=depth_width, height=480, step=2 * depth_width, data=bytes(960 * depth_width)
        ),
    }
    return view_of(PANDA.robot, camera, frames, np.append(READY, 0.0))[0].lens


def test_where_a_lens_comes_from():
    camera, own = PANDA.robot.cameras[0], Lens(fx=1.0, fy=2.0, cx=3.0, cy=4.0)
    assert (lens_of().fy, lens_of().distortion[0]) == (510, -0.1)
    assert lens_of(camera.but(topic="color/image_rect_color")) == Lens(fx=400.0, fy=410.0, cx=300.0, cy=230.0)
    assert lens_of(camera.but(intrinsics=own)) == own
    assert lens_of(k=[0.0] * 9).fy == pytest.approx(240 / math.tan(0.36))


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"depth_width": 848}, "848 by 480, but its CameraInfo says 640 by 480. Depth must be aligned"),
        ({"distortion_model": "double_sphere"}, "model"),
        ({"d": [0.1, 0.2]}, "4 or 5 coefficients, not 2"),
        ({"k": [math.nan] * 9}, "fx"),
    ],
)
def test_frames_that_do_not_fit_are_refused(fault, cause):
    with pytest.raises(Refusal, match=f"unavailable: Camera front.*{cause}"):
        lens_of(**fault)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"orientation": [0, 0, 0, 1]}, "either look_at or orientation"),
        ({"field_of_view": None}, "give intrinsics"),
        ({"link": "hand"}, "no link 'hand'"),
        ({"intrinsics": {"fx": 1, "fy": 1, "cx": 0, "cy": 0, "distortion": [1]}}, "not 1"),
    ],
)
def test_a_camera_that_is_not_determined_is_refused(tmp_path, change, cause):
    with pytest.raises(ConfigError, match=cause):
        LoadedRobot(profile_with(tmp_path / "robot.yaml", **change))


def test_a_frame_gets_the_joints_of_its_own_time():
    robot, second = PANDA.robot, 1_000_000_000
    history = JointHistory(robot, longest_gap=1.0)
    for stamp_ns, position in ((second, 0.0), (2 * second, 0.04), (5 * second, 0.0)):
        for joint in (*robot.group().joint_names, robot.group().gripper.joint):
            history.note(joint, stamp_ns, position)
    np.testing.assert_allclose(history.at(second + second // 4), [0.01] * 7 + [0.02])
    np.testing.assert_allclose(history.at(2 * second), [0.04] * 7 + [0.08])
    for unknown_ns in (0, 3 * second, 7 * second):
        with pytest.raises(Refusal, match="stale_state"):
            history.at(unknown_ns)
