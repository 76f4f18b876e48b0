"""For launch_testing's own runner, which test_launch.py starts."""

import os
import signal
import unittest
from pathlib import Path

import launch
import launch_testing.actions
from ament_index_python import get_package_share_path
from launch.launch_description_sources import PythonLaunchDescriptionSource

from tests.support.stack import codes_of, command, eventually, running
from tests.support.streaming import constant

HOME = Path(os.environ["MCP_ROBOT_HOME"])
KILLED = "encoder"


def generate_test_description():
    source = PythonLaunchDescriptionSource(
        str(get_package_share_path("mcp_robot_bringup") / "launch" / "sim.launch.py")
    )
    stack = launch.actions.IncludeLaunchDescription(
        source, launch_arguments={"pace": "0", "namespace": "bench"}.items()
    )
    return launch.LaunchDescription([stack, launch_testing.actions.ReadyToTest()])


class TestTheLaunchedStack(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.stack = cls.enterClassContext(running(HOME, "--attach"))

    def nodes(self):
        return {node["name"]: node for node in self.stack.agent("get_status")["nodes"]}

    def test_every_node_is_active_in_the_namespace_and_the_operator_reaches_them(self):
        assert len(self.nodes()) == 13 and {node["state"] for node in self.nodes().values()} == {"active"}
        assert "namespace: /bench" in command(HOME, "status").stdout

    def test_a_certified_move(self):
        self.stack.agent.do("move_to_joints", positions={"panda_joint1": 0.3})
        assert abs(self.stack.twin().positions[0] - 0.3) < 1e-3

    def test_a_refusal_sends_no_goal(self):
        goals = self.stack.twin().goals
        assert codes_of(self.stack.agent("move_to_joints", positions={"panda_joint1": 99})) == {"position_limit"}
        assert self.stack.twin().goals == goals

    def test_a_wasm_controller(self):
        before = self.stack.twin().positions[0]
        result = self.stack.agent("deploy_controller", code=constant([0.1]), max_duration=1, wait=60)
        assert result["stop_reason"] == "max_duration" and abs(self.stack.twin().positions[0] - before - 0.1) < 1e-3

    def test_a_killed_node_comes_back_and_the_robot_is_disarmed(self):
        pid = self.nodes()[KILLED]["pid"]
        os.kill(pid, signal.SIGKILL)
        eventually(lambda: (node := self.nodes()[KILLED])["pid"] != pid and node["state"] == "active", "a new one")
        assert self.stack.agent("get_status")["state"] == "disarmed"
        assert command(HOME, "arm").returncode == 0


@launch_testing.post_shutdown_test()
class TestTheEnd(unittest.TestCase):
    def test_every_node_but_the_killed_one_exits_cleanly(self, proc_info):
        assert sorted(info.returncode for info in proc_info) == [-signal.SIGKILL] + [0] * 12
