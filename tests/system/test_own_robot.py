"""init, and then the whole stack on the profile that it drafted."""

import math
import subprocess
import sys
from pathlib import Path

import pytest

from mcp_robot.description.packages import locate
from mcp_robot.description.robot_loader import LoadedRobot
from tests.support.hardware import PATIENT, on_a_twin
from tests.support.robots import URDFS
from tests.support.small_arms import arm, written
from tests.support.stack import codes_of, command, environment, running
from tests.support.streaming import constant

pytestmark = pytest.mark.long
_PUBLISHER = """
import sys, rclpy, rclpy.qos, std_msgs.msg
rclpy.init()
latched = rclpy.qos.QoSProfile(depth=1, durability=rclpy.qos.DurabilityPolicy.TRANSIENT_LOCAL)
node = rclpy.create_node("robot_state_publisher")
publisher = node.create_publisher(std_msgs.msg.String, sys.argv[1], latched)
publisher.publish(std_msgs.msg.String(data=open(sys.argv[2]).read()))
print("published", flush=True)
sys.stdin.read()
"""


def test_a_drafted_arm_moves_through_the_wrap_of_its_continuous_joint(tmp_path):
    profile = tmp_path / "my arm.yaml"
    assert command(tmp_path, "init", URDFS["kinova"], "--output", str(profile)).returncode == 0
    with running(tmp_path, "--robot", profile, "--pace", 0) as stack:
        agent, wrist = stack.agent, "j2s6s200_joint_6"
        start = stack.twin().positions[-1]
        assert -math.pi < start < -2.0
        stack.inject("wrapped")
        moved = agent.do("move_to_joints", positions={wrist: 3.0})
        assert moved["state"]["positions"][wrist] == pytest.approx(3.0, abs=1e-3)
        assert stack.twin().positions[-1] == pytest.approx(3.0 - math.tau, abs=1e-3)
        back = agent("deploy_controller", code=constant([0, 0, 0, 0, 0, 0.3]), max_duration=1, wait=60)
        assert back["stop_reason"] == "max_duration"
        assert stack.twin().positions[-1] == pytest.approx(3.3 - math.tau, abs=0.01)
        agent.do("move_to_joints", positions={wrist: 3.0})
        agent.do("stabilize")
        assert stack.twin().positions[-1] == pytest.approx(start, abs=1e-3)


@pytest.mark.wall_clock
def test_the_other_arm_of_a_real_robot_counts_where_its_driver_reports_it(tmp_path):
    arms = arm("left", 0.2), arm("right", -0.2)
    real, believed = (written(tmp_path, *arms, name=f"at_{yaw}", posture={"right_yaw": yaw}) for yaw in (0.6, 0.0))
    with on_a_twin(tmp_path, twin=("--robot", real), stack=("--robot", believed, *PATIENT)) as stack:
        stack.arm()
        refused = stack.agent("move_to_joints", positions={"left_yaw": -0.3})
        assert (refused["status"], codes_of(refused)) == ("rejected", {"self_collision"})
        stack.agent.do("move_to_joints", positions={"left_yaw": 0.3})


def test_init_takes_the_description_that_a_robot_publishes(tmp_path):
    network, topic = {"ROS_DOMAIN_ID": "58"}, f"{tmp_path.name}/robot_description"
    arguments = [sys.executable, "-c", _PUBLISHER, topic, str(locate(URDFS["xarm7"], Path()))]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(arguments, env=environment(tmp_path, **network), **pipes) as publisher:
        assert publisher.stdout.readline() == b"published\n"
        result = command(tmp_path, "init", "--live", topic, "--output", str(tmp_path / "live.yaml"), **network)
    assert result.returncode == 0, result.stderr
    assert LoadedRobot(tmp_path / "live.yaml").urdf.path == tmp_path / "live.urdf"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "either a URDF"),
        (("missing.urdf",), "cannot find missing.urdf"),
        ((URDFS["z1"], "prefix"), "NAME:=VALUE"),
        ((URDFS["z1"], "prefix:=a"), "takes no arguments"),
    ],
)
def test_init_names_what_is_wrong_and_writes_nothing(tmp_path, arguments, cause):
    result = command(tmp_path, "init", *arguments, "--output", str(tmp_path / "out.yaml"))
    assert result.returncode == 2 and cause in result.stderr and not (tmp_path / "out.yaml").exists()


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "mine.yaml").write_text("# tuned for weeks")
    assert command(tmp_path, "init", URDFS["z1"], "--output", str(tmp_path / "mine.yaml")).returncode == 2
    assert (tmp_path / "mine.yaml").read_text() == "# tuned for weeks"
