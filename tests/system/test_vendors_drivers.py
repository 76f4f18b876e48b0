"""The bundled files for --driver, each against a twin that has that driver's names and ways."""

import subprocess

import pytest
import yaml

from mcp_robot.contracts.violations import Refusal
from tests.support.core import CONFIG
from tests.support.hardware import LOOPBACK, PATIENT, free_twin, on_a_twin
from tests.support.ros2_control import write_parameters
from tests.support.stack import RUN, command, environment, eventually, is_in_bin, running
from tests.support.vehicles import tiago_profile

pytestmark = [pytest.mark.long, pytest.mark.wall_clock]


def problems(home, joining, *options):
    result = command(home, "doctor", *joining[2:], *map(str, (*options, *PATIENT)), **LOOPBACK)
    return " ".join(part for part in result.stdout.split("\n\n") if part.startswith("PROBLEM")) + result.stderr


def test_frankas_hand_keeps_its_grip_and_its_state_stops_the_arm(tmp_path):
    with on_a_twin(tmp_path, ("--robot", "panda", "--driver", "franka"), stack=PATIENT) as stack:
        stack.arm()
        stack.agent.do("set_gripper", width=0.06)
        stack.agent.task("put the cube in the bin", speed=1.0)
        assert is_in_bin(stack.truth("cube").pose.position)
        stack.inject("program_stop")
        eventually(lambda: "robot_mode" in stack.agent("get_status").get("reason", ""), "the emergency stop")
        driver = yaml.safe_load((CONFIG / "drivers" / "franka.yaml").read_text())
        driver["gripper"] |= {"controller": "franka_gripper/gripper_action", "action": "GripperCommand"}
        (file := tmp_path / "driver.yaml").write_text(yaml.safe_dump(driver))
        assert "`action: FrankaGrasp`" in problems(tmp_path, stack.options[:4], "--driver", file)


def test_universal_robots_needs_no_package_of_the_drivers(tmp_path):
    with on_a_twin(tmp_path, ("--robot", "ur5", "--driver", "universal_robots"), stack=PATIENT) as stack:
        stack.arm()
        stack.agent.do("move_to_joints", positions={"wrist_3_joint": 0.3})
        stack.inject("program_stop")
        eventually(lambda: stack.agent("get_status")["state"] == "estopped", "the emergency stop")
        with pytest.raises(Refusal, match="estopped"):
            stack.arm()


def test_stock_settings_of_nav2_and_of_the_base_are_refused_with_their_fixes(tmp_path):
    stock = {
        "arm_controller": {"interpolation_method": "splines"},
        "controller_server": {"general_goal_checker": {"xy_goal_tolerance": 0.25}},
        "mobile_base_controller": {"cmd_vel_timeout": 0.5},
    }
    (profile := tiago_profile())["parts"][3]["command_stamped"] = False
    (other := tmp_path / "tiago.yaml").write_text(yaml.safe_dump(profile))
    settings = write_parameters(tmp_path / "stock.yaml", stock)
    with free_twin(tmp_path / "twin", "--robot", "tiago", "--controllers", settings) as joining:
        found = problems(tmp_path, joining, "--robot", other)
    for part in ("xy_goal_tolerance = 0.25", "`cmd_vel_timeout: 0.25`", "`command_stamped: true`"):
        assert part in found, found


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ({"arm_controler": {"interpolation_method": "none"}}, "no settings for the arm's controller, arm_controller"),
        ({"arm_controller": {"joints": "a, b"}}, "must be a list"),
        ({"controller_manager": {"update_rate": 0}}, "a whole number of Hz"),
    ],
)
def test_no_rehearsal_passes_for_a_file_that_it_cannot_judge(tmp_path, nodes, cause):
    assert cause in command(tmp_path, "twin", "--controllers", write_parameters(tmp_path / "file.yaml", nodes)).stderr


def test_doctor_measures_the_keys_with_which_a_lagging_arm_then_moves(tmp_path):
    options, profile = (
        ("--robot", "ur5", "--scene", "empty"),
        yaml.safe_load((CONFIG / "robots" / "ur5.yaml").read_text()),
    )
    with free_twin(tmp_path / "twin", *options) as joining:

        def measure(answer):
            words = [RUN, "doctor", "--measure", *joining[2:], *options, *map(str, PATIENT)]
            variables = environment(tmp_path, **LOOPBACK)
            return subprocess.run(words, env=variables, input=answer, capture_output=True, text=True, timeout=240)

        with running(tmp_path, *joining, *options, *PATIENT, **LOOPBACK) as stack:
            stack.inject("lag", seconds=0.06)
            assert "End the running one first" in measure("yes\n").stderr
        assert "nothing has moved" in measure("\n").stderr
        measured = measure("yes\n")
        assert measured.returncode == 0, measured.stderr
        keys = yaml.safe_load(measured.stdout.rpartition("give the arm:")[2])
        assert 0.06 < keys["delay"] < 0.15
        profile["parts"][0] |= keys
        (file := tmp_path / "measured.yaml").write_text(yaml.safe_dump(profile))
        with running(tmp_path, *joining, "--robot", file, "--scene", "empty", *PATIENT, **LOOPBACK) as stack:
            stack.arm()
            stack.agent.do("move_to_joints", positions={"shoulder_pan_joint": 1.0, "elbow_joint": 1.0}, speed=1.0)
