"""The planners that we compare with. They run in an environment and a process of their own, and time themselves."""

import hashlib
import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

from mcp_robot.description.packages import locate
from tests.support.core import ROOT

_FOLDER, _PINS = ROOT / ".workspace" / "peers", ROOT / "requirements" / "peers.txt"
_OURS = ("PYTHONPATH", "LD_LIBRARY_PATH", "VIRTUAL_ENV")


def _python(environment):
    python, stamp, pinned = _FOLDER / "bin" / "python", _FOLDER / "stamp", hashlib.sha256(_PINS.read_bytes()).digest()
    if not (stamp.is_file() and stamp.read_bytes() == pinned):
        print(f"installing the peers in {_FOLDER}", file=sys.stderr, flush=True)
        subprocess.run([sys.executable, "-m", "venv", "--clear", _FOLDER], env=environment, check=True)
        install = [python, "-m", "pip", "install", "--quiet", "--require-hashes", "--no-deps", "-r", _PINS]
        subprocess.run(install, env=environment, check=True)
        stamp.write_bytes(pinned)
    return python


@contextmanager
def roboplan(group):
    """Yields a function that calls a method of roboplan_side.Peer."""
    environment = {name: value for name, value in os.environ.items() if name not in _OURS}
    command = [_python(environment), "-P", Path(__file__).with_name("roboplan_side.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment) as peer:

        def ask(method, *arguments):
            print(json.dumps([method, *arguments]), file=peer.stdin, flush=True)
            return json.loads(peer.stdout.readline())

        robot = group.robot
        urdf = ElementTree.tostring(robot.urdf.resolved(), encoding="unicode")
        srdf = locate(robot.profile.srdf, robot.path).read_text(encoding="utf-8")
        print("peers:", ask("load", urdf, srdf, group.joint_names, group.tool_frame), flush=True)
        yield ask
