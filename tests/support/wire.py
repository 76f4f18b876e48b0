"""An MCP client that writes each request itself. When `send` returns, the request is in the server's pipe."""

import itertools
import json
import subprocess
import threading
from concurrent.futures import Future
from contextlib import contextmanager

import numpy as np

from tests.support.stack import RUN, environment
from tests.support.streaming import module, setting, wave

PATIENCE = 120
KINDS = ("move", "trajectory", "task", "controller")


class Wire:
    def __init__(self, process):
        self.process, self._ids, self._open = process, itertools.count(), {}
        threading.Thread(target=self._read, daemon=True).start()
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "wire", "version": "1"}}
        self._request("initialize", hello).result(PATIENCE)
        self.notify("initialized")

    def _read(self):
        for message in map(json.loads, self.process.stdout):
            if reply := self._open.pop(message.get("id"), None):
                reply.set_result(message.get("result", {}).get("structuredContent", message))

    def _write(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def _request(self, method, params):
        reply = Future()
        reply.id = next(self._ids)
        self._open[reply.id] = reply
        self._write(id=reply.id, method=method, params=params)
        return reply

    def notify(self, what, **params):
        self._write(method=f"notifications/{what}", params=params)

    def send(self, tool, arguments=None):
        """A future of the result. The arguments may be anything that JSON, or Python's extension of it, can hold."""
        return self._request("tools/call", {"name": tool, "arguments": arguments})

    def __call__(self, tool, **arguments):
        return self.send(tool, arguments).result(PATIENCE)


@contextmanager
def wired(home, *words):
    """By default, it joins the home's stack."""
    words = words or (RUN, "mcp", "--attach")
    with subprocess.Popen(words, env=environment(home), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            wire = Wire(process)
            assert "nodes" in (status := wire("get_status")), status
            yield wire
        finally:
            process.stdin.close()
            process.wait(PATIENCE)


def long_motion(kind, positions):
    """A tool and its arguments, for a Panda near its ready posture. Each runs over 20 s, and returns as it begins."""
    if kind == "move":
        goal = {"panda_joint1": -2.0 if positions[0] > 0 else 2.0}
        return "move_to_joints", {"positions": goal, "speed": 0.03, "wait": 0}
    if kind == "task":
        return "submit_task", {"instruction": "pick up the cube", "execute": True, "speed": 0.02, "wait": 0}
    if kind == "controller":
        return "deploy_controller", {"code": module(setting(0, wave(0.1, 3.0))), "rehearsal_duration": 1}
    times = np.linspace(0.0, 40.0, 2000)
    turns = positions[0] + 0.5 * np.sin(times * np.pi / 40.0) ** 2
    points = [
        {"positions": [turn, *positions[1:7]], "time_from_start": time}
        for time, turn in zip(times.tolist(), turns.tolist(), strict=True)
    ]
    names = [f"panda_joint{number}" for number in range(1, 8)]
    return "follow_trajectory", {"joint_names": names, "points": points, "wait": 0}
