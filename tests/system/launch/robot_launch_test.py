"""For launch_testing's own runner. The robot is ros2_control's mock hardware where that is installed, else the twin."""

import os
import sys
import unittest
from pathlib import Path

import launch
import launch_testing.actions
from action_msgs.msg import GoalStatusArray
from ament_index_python import get_package_share_path
from launch.launch_description_sources import PythonLaunchDescriptionSource

from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot_nodes.drivers.ros2_control.stop_signals import LATCHED
from tests.support.core import CONFIG
from tests.support.needs import is_installed
from tests.support.stack import codes_of, command, eventually, running
from tests.support.streaming import constant
from tests.system.launch.mock_hardware import mock_hardware

HOME, DOMAIN, JOINT = Path(os.environ["MCP_ROBOT_HOME"]), "59", "shoulder_pan_joint"
DRIVER = "format: 1\narm: {controller: arm/follow_joint_trajectory, streaming: {controller: stream}}\n"


def generate_test_description():
    os.environ.update(ROS_DOMAIN_ID=DOMAIN, ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
    (driver := HOME / "driver.yaml").write_text(DRIVER)
    options = {"robot": "ur5", "driver": str(driver), "scene": "empty", "timeout": "1"}
    if is_installed("controller_manager"):
        robot = mock_hardware(LoadedRobot(CONFIG / "robots" / "ur5.yaml", driver=driver), HOME)
    else:
        words = [f"--{name}={value}" for name, value in (options | {"domain": DOMAIN}).items()]
        robot = [launch.actions.ExecuteProcess(cmd=[sys.executable, "-m", "mcp_robot_bringup", "twin", *words])]
    file = get_package_share_path("mcp_robot_bringup") / "launch" / "robot.launch.py"
    stack = launch.actions.IncludeLaunchDescription(
        PythonLaunchDescriptionSource(str(file)), launch_arguments=options.items()
    )
    return launch.LaunchDescription([*robot, stack, launch_testing.actions.ReadyToTest()])


class TestTheLaunchedStack(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        stack = cls.enterClassContext(running(HOME, "--attach"))
        cls.agent, cls.goals = stack.agent, set()
        cls.before_arming = cls.agent("move_to_joints", positions={JOINT: 0.1})
        eventually(lambda: command(HOME, "arm").returncode == 0, "the driver to be ready")

        def note(message):
            cls.goals.update(bytes(status.goal_info.goal_id.uuid) for status in message.status_list)

        stack.ros.create_subscription(GoalStatusArray, "/arm/follow_joint_trajectory/_action/status", note, LATCHED)

    def test_it_came_up_disarmed_with_every_node_active(self):
        assert codes_of(self.before_arming) == {"disarmed"}
        assert [node["state"] for node in self.agent("get_status")["nodes"]] == ["active"] * 12

    def test_a_certified_move_sends_one_goal_and_a_refusal_none(self):
        self.agent.do("move_to_joints", positions={JOINT: 0.1})
        eventually(lambda: self.goals, "the controller's status")
        assert codes_of(self.agent("move_to_joints", positions={JOINT: 99})) == {"position_limit"}
        self.agent.do("move_to_joints", positions={JOINT: 0.3})
        assert abs(self.agent.joints()[0] - 0.3) < 1e-3 and len(self.goals) == 2

    def test_a_stop_brakes(self):
        run = self.agent("move_to_joints", positions={JOINT: -2.5}, speed=0.1, wait=0)
        eventually(lambda: self.agent.joints()[0] < -0.05, "the arm to move")
        self.agent("stop")
        assert self.agent("wait_for", id=run["id"])["outcomes"][0]["stop_method"] == "braked"

    def test_a_wasm_controller(self):
        before = self.agent.joints()[0]
        result = self.agent("deploy_controller", code=constant([0.1]), max_duration=1, wait=60)
        assert result["stop_reason"] == "max_duration" and abs(self.agent.joints()[0] - before - 0.1) < 1e-3


@launch_testing.post_shutdown_test()
class TestTheEnd(unittest.TestCase):
    def test_every_node_exits_cleanly(self, proc_info):
        ours = [info for info in proc_info if "mcp_robot" in " ".join(info.cmd[:6])]
        assert len(ours) >= 10 and {info.returncode for info in ours} == {0}
