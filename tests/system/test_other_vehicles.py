"""Vehicles in stacks of their own."""

import math

import pytest
import yaml

from mcp_robot.contracts.violations import Refusal
from mcp_robot_bringup.home import Home
from tests.support.core import CONFIG
from tests.support.hardware import LOOPBACK, PATIENT, free_twin
from tests.support.stack import command, eventually, running
from tests.support.vehicle_failover import has_come_to_rest, lose, set_off
from tests.support.vehicles import place, tiago_profile, tool_names

pytestmark = pytest.mark.long


@pytest.mark.parametrize("robot", ["tiago", "quadrotor"])
def test_the_demo_in_kinematic_mode(tmp_path, robot):
    result = command(tmp_path, "demo", "--robot", robot, "--mode", "kinematic")
    assert result.returncode == 0, result.stdout + result.stderr
    assert "Rejected with workspace" in result.stdout and (tmp_path / "demo.gif").stat().st_size > 1000


def test_a_base_with_no_arm_and_other_topics(tmp_path):
    profile = tiago_profile()
    arm, _, stance, base, *_ = profile["parts"]
    posture = {joint["name"]: value for joint, value in zip(arm["joints"], arm["named_targets"]["tucked"], strict=True)}
    base |= {"navigator_stamped": True, "command_stamped": False, "command_topic": "wheels", "map_frame": "site"}
    (file := tmp_path / "cart.yaml").write_text(yaml.safe_dump(profile | {"posture": posture, "parts": [stance, base]}))
    with running(tmp_path, "--robot", file, "--pace", 0) as stack:
        assert not {"move_to_pose", "get_joint_state"} & tool_names(stack.agent)
        stack.agent.task("go to 0.5, -1", speed=1.0)
        assert math.dist(place(stack)[:2], (0.5, -1.0)) < 0.1


@pytest.mark.parametrize("robot", ["tiago", "quadrotor"])
def test_a_simulation_whose_adapter_is_killed_comes_to_rest_and_can_go_on(tmp_path, robot):
    with running(tmp_path, "--robot", robot) as stack:
        lose(stack, robot, "adapter", "kill", "journey")
        assert stack.operator("reset").returncode == 0
        stack.agent.task("take off to 0.5 m" if robot == "quadrotor" else "go to 0, 0", speed=1.0)


@pytest.mark.wall_clock
def test_a_real_drone_is_landed_when_its_stack_ends_and_needs_the_right_failsafe_to_be_armed(tmp_path):
    profile = yaml.safe_load((CONFIG / "robots" / "quadrotor.yaml").read_text())
    profile["parts"][0]["command_timeout"] = 0.3
    (hasty := tmp_path / "hasty.yaml").write_text(yaml.safe_dump(profile))
    with free_twin(tmp_path / "twin", "--robot", "quadrotor") as joining:
        options = *joining, *PATIENT
        with running(tmp_path / "first", *options, "--robot", "quadrotor", **LOOPBACK) as stack:
            set_off(stack, stack.agent, "quadrotor", "journey")
            stack.agent.do("add_object", name="bed", shape="box", size=[4.0, 6.0, 0.2], position=[-1.0, 2.0, -0.1])
        eventually(lambda: not Home(tmp_path / "first").stack_is_running(), "the stack to end")
        with running(tmp_path / "second", *options, "--robot", hasty, **LOOPBACK) as stack:
            eventually(lambda: has_come_to_rest(stack), "it to have landed")
            assert (abs(place(stack)[:2] - (-1.0, 2.0)) > (2.4, 3.4)).any()
            with pytest.raises(Refusal, match=r"Set COM_OF_LOSS_T to 0\.3"):
                stack.arm()
