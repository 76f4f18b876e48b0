"""The supervisor's nodes are forks of it."""

import json
import subprocess
import sys

import pytest

from mcp_robot_bringup.description import StackDescription
from mcp_robot_bringup.home import Home
from mcp_robot_bringup.options import stack_options
from tests.core.test_plugins import EXAMPLES, profile_with


def test_what_the_verifier_inherits_has_no_planner_no_plug_in_and_no_running_ros(tmp_path):
    profile, home = profile_with(tmp_path, str(EXAMPLES / "shake.py")), Home(tmp_path / "home")
    StackDescription.from_arguments(stack_options().parse_args(["--robot", str(profile)]), home).write(home)
    program = """
import pathlib, sys, threading, rclpy
from mcp_robot_bringup import preloading, supervisor
preloading.preload(supervisor.Home(pathlib.Path(sys.argv[1])))
print(rclpy.ok(), threading.active_count(), [m for m in sys.modules if "mcp_robot.planning" in m or "shake" in m])
"""
    assert subprocess.check_output([sys.executable, "-c", program, home.path], text=True) == "False 1 []\n"


@pytest.mark.parametrize(("room", "is_a_copy"), [(2000, True), (0, False)])
def test_a_node_has_its_own_command_line_whether_or_not_there_is_room_for_it(tmp_path, room, is_a_copy):
    (script := tmp_path / "a nôde").write_text("""
import json, sys
shown = open("/proc/self/cmdline").read().rstrip("\\0").split("\\0")
print(json.dumps([shown, sys.argv, "mcp_robot_bringup" in sys.modules]), flush=True)
sys.exit(7)
""")
    program = """
import json, sys
from mcp_robot_bringup.forking import fork
(node := fork(json.loads(input()))).join()
sys.exit(node.exitcode)
"""
    command = [sys.executable, str(script), "long" * 200]
    words = [sys.executable, "-c", program, " " * room]
    done = subprocess.run(words, input=json.dumps(command), stdout=subprocess.PIPE, text=True, check=False)
    assert (done.returncode, json.loads(done.stdout)) == (7, [command, command[1:], is_a_copy])
