"""The planners that we compare with. They run in an environment and a process of their own, and time themselves."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

from mcp_robot.description.packages import locate
from tests.support.environments import python_of, variables_without_ours


@contextmanager
def roboplan(group):
    """Yields a function that calls a method of roboplan_side.Peer."""
    command = [python_of("peers"), "-P", Path(__file__).with_name("roboplan_side.py")]
    environment = variables_without_ours()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment) as peer:

        def ask(method, *arguments):
            print(json.dumps([method, *arguments]), file=peer.stdin, flush=True)
            return json.loads(peer.stdout.readline())

        robot = group.robot
        urdf = ElementTree.tostring(robot.urdf.resolved(), encoding="unicode")
        srdf = locate(robot.profile.srdf, robot.path).read_text(encoding="utf-8")
        print("peers:", ask("load", urdf, srdf, group.joint_names, group.tool_frame), flush=True)
        yield ask
