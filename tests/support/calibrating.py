"""A stack whose profile has its camera wrong, on a twin that has it right."""

import math

import numpy as np
import yaml
from scipy.spatial.transform import Rotation

from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.model.mounts import mount_of
from tests.support.cameras import BARREL, MARKER, profile_with
from tests.support.hardware import LOOPBACK, PATIENT, free_twin
from tests.support.stack import running

_BELIEVED = {"position": [1.1, -0.45, 0.7], "look_at": [0.35, 0.0, 0.4], "depth_topic": None, "field_of_view": 0.9}


def calibration_errors(folder, seed, lens_is_known, *options):
    """The camera is some 8 cm and 5 degrees from where it is believed, and the card 5 mm and 2 degrees."""
    rng = np.random.default_rng(seed)
    believed = _BELIEVED | ({} if lens_is_known else {"info_topic": None})
    guessed = profile_with(folder / "believed.yaml", parts=[MARKER], **believed)
    robot = LoadedRobot(guessed)
    turn = Rotation.from_matrix(mount_of(robot, robot.cameras[0])[1][:3, :3]) * Rotation.from_rotvec(
        rng.normal(0, 0.05, 3)
    )
    position = (_BELIEVED["position"] + rng.normal(0, 0.05, 3)).tolist()
    card = MARKER | {
        "position": (MARKER["position"] + rng.normal(0, 0.003, 3)).tolist(),
        "orientation": (Rotation.from_quat(MARKER["orientation"]) * Rotation.from_rotvec(rng.normal(0, 0.02, 3)))
        .as_quat()
        .tolist(),
    }
    real = believed | {
        "position": position,
        "look_at": None,
        "orientation": turn.as_quat().tolist(),
        "intrinsics": BARREL,
    }
    with (
        free_twin(folder / "twin", "--robot", profile_with(folder / "real.yaml", parts=[card], **real)) as joining,
        running(folder / "stack", *joining, "--robot", guessed, *PATIENT, **LOOPBACK) as stack,
    ):
        disarmed = stack.operator("calibrate-camera")
        assert disarmed.returncode == 1 and "disarmed" in disarmed.stderr and stack.twin().goals == 0
        stack.arm()
        done = stack.operator("calibrate-camera", "--speed", "0.9", *options)
    assert done.returncode == 0, done.stderr
    found = yaml.safe_load(done.stdout)
    LoadedRobot(profile_with(folder / "corrected.yaml", look_at=None, **found))
    angle = (Rotation.from_quat(found["orientation"]) * turn.inv()).magnitude()
    return math.dist(found["position"], position), math.degrees(angle), done.stdout
