"""doctor, relax and the units, against an emulated bus with no stack."""

import json
import re
import subprocess
from contextlib import closing

import numpy as np
import pytest
import yaml

from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.description.servo_calibration import Servos, find_calibration
from mcp_robot.errors import ConfigError
from mcp_robot.model.parts.lerobot_arm import Mounting
from mcp_robot_driver.bus import Bus, NoArm
from mcp_robot_twin.servos import protocol
from tests.support.checkpoints import in_lerobot
from tests.support.core import CONFIG
from tests.support.servos import SO101, changed_profile, emulated, joints_of, powered
from tests.support.stack import RUN, command, environment, eventually

pytestmark = [pytest.mark.long, pytest.mark.wall_clock]
# As they really sit, which the profile does not know.
MOUNTINGS = {"elbow_flex": Mounting(sign=-1, offset=0.05), "wrist_roll": Mounting(offset=-0.3)}


@pytest.fixture(scope="module")
def emulator(tmp_path_factory):
    with emulated(
        tmp_path_factory.mktemp("my [arm]"), scene=CONFIG / "scenes" / "empty.yaml", mountings=MOUNTINGS
    ) as started:
        yield started


def pose_by_hand(emulator, positions):
    with emulator.simulation.lock:
        emulator.simulation.put_at(np.array(positions))
    eventually(lambda: np.abs(joints_of(emulator) - positions).max() < 0.002, "the arm to be posed")


def test_doctor_finds_a_wrong_direction_and_a_wrong_zero_and_its_fix_is_right(emulator, tmp_path):
    arguments = [
        RUN,
        "doctor",
        "--robot",
        changed_profile(emulator, cameras={}, port="po*"),
        "--driver",
        "lerobot",
        "--poses",
    ]
    with subprocess.Popen(
        arguments, env=environment(tmp_path), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as doctor:
        said = ""
        for count, pose in enumerate(LoadedRobot(SO101).profile.lerobot.poses, 1):
            while said.count("press Enter") < count:
                said += (letter := doctor.stdout.read(1))
                assert letter, said
            pose_by_hand(emulator, pose.positions)
            print(file=doctor.stdin, flush=True)
        said += doctor.stdout.read()
    assert doctor.returncode == 1 and f"The arm is on {emulator.port}" in said and "Problems: 2." in said
    assert "elbow_flex turns the wrong way" in said and "The zero of wrist_roll is off" in said
    fixes = yaml.safe_load("\n".join(re.findall(r"put `(.*)`", said)))
    assert fixes == {name: pytest.approx(dict(mounting), abs=0.005) for name, mounting in MOUNTINGS.items()}
    assert not any(servo.writes for servo in emulator.simulation.servos)


@pytest.mark.parametrize("drive_mode", [0, 1])
def test_lerobots_own_readings_convert_to_the_true_angles(emulator, tmp_path, drive_mode):
    calibration = json.loads(emulator.calibration.read_text())
    calibration["shoulder_pan"]["drive_mode"] = drive_mode
    (file := tmp_path / "arm.json").write_text(json.dumps(calibration))
    pose_by_hand(emulator, [0.7, -0.4, 0.3, 1.1, -2.0, 0.5])
    servos = Servos(
        LoadedRobot(changed_profile(emulator, calibration=str(file), joints={n: dict(m) for n, m in MOUNTINGS.items()}))
    )
    for units, values in in_lerobot("observe", emulator.port, file).items():
        np.testing.assert_allclose(servos.from_lerobot(np.array(values), units), joints_of(emulator), atol=0.002)


def test_a_silent_servo_no_power_and_another_arms_calibration_are_told_apart(emulator, tmp_path):
    def finding():
        with pytest.raises(NoArm) as raised:
            bus.connect()
        return str(raised.value)

    servos = emulator.simulation.servos
    with closing(Bus(LoadedRobot(emulator.profile), tmp_path)) as bus:
        servos[1][protocol.HOMING_OFFSET] += 1
        assert "the calibration in shoulder_lift is not" in finding()
        servos[1][protocol.HOMING_OFFSET] -= 1
        servos[5].is_silent = True
        assert "no answer from gripper (id 6)" in finding()
        for servo in servos:
            servo.is_silent = True
        assert "power supply" in finding()
        for servo in servos:
            servo.is_silent = False
        assert bus.connect()[0] == str(emulator.port)


def test_relax_needs_no_stack(emulator, tmp_path):
    with emulator.simulation.lock:
        for servo in emulator.simulation.servos:
            servo[protocol.GOAL], servo[protocol.TORQUE_ENABLE] = servo[protocol.POSITION], 1
    assert command(tmp_path, "relax", "--robot", str(emulator.profile)).returncode == 0 and not any(powered(emulator))


def test_the_calibration_is_found_where_lerobot_keeps_it(emulator, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_LEROBOT_HOME", str(tmp_path))
    unnamed = changed_profile(emulator, calibration=None)
    missing = command(tmp_path, "doctor", "--robot", str(unnamed), "--driver", "lerobot")
    assert missing.returncode == 1 and "lerobot-calibrate --robot.type=so101_follower" in missing.stdout
    files = [tmp_path / "calibration" / "robots" / name for name in ("so101_follower/old.json", "so_follower/new.json")]
    for file in files:
        file.parent.mkdir(parents=True)
    files[0].write_text("{}")
    assert find_calibration(LoadedRobot(unnamed)) == files[0]
    with pytest.raises(ConfigError, match="but the robot has shoulder_pan"):
        Servos(LoadedRobot(unnamed))
    files[1].touch()
    with pytest.raises(ConfigError, match="one of: old, new"):
        find_calibration(LoadedRobot(unnamed))
    assert find_calibration(LoadedRobot(changed_profile(emulator, calibration="new"))) == files[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("config", "--robot", "so101", "--driver", "lerobot", "--mode", "physics"), "drives a real arm"),
        (("config", "--driver", "lerobot"), "has no `lerobot` section"),
        (("relax",), "--robot"),
        (("calibrate-camera",), "no stack is running"),
    ],
)
def test_options_that_do_not_fit_are_refused(tmp_path, arguments, cause):
    done = command(tmp_path, *arguments)
    assert done.returncode == 2 and cause in done.stderr
