"""What the stack costs to start and to keep, and how long a call takes beside a bare one."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rclpy.action
from mcp import StdioServerParameters

from benchmarks.report import row, spread
from control_msgs.action import GripperCommand
from mcp_robot_nodes.common.clients import Goal
from tests.support.stack import connect, eventually, mcp_server, processes_of, running

COUNT = 30
_STARTS = 5
_IDLE_SECONDS = 5.0


def _timed(work):
    began = time.monotonic()
    work()
    return time.monotonic() - began


def _start_up(home):
    began = time.monotonic()
    with connect(mcp_server(home)) as agent:
        assert agent("get_status")["state"] == "idle"
        ready, left = time.monotonic() - began, time.monotonic()
    eventually(lambda: not processes_of(home), "the stack to end")
    return ready, time.monotonic() - left


def _memory(home):
    usage = [process.memory_full_info() for process in processes_of(home)]
    return f"PSS {sum(u.pss for u in usage) / 1e9:.2f} GB, RSS {sum(u.rss for u in usage) / 1e9:.2f} GB"


def _idle_load(home):
    def used():
        return sum(sum(process.cpu_times()[:2]) for process in processes_of(home))

    before = used()
    time.sleep(_IDLE_SECONDS)
    return (used() - before) / _IDLE_SECONDS


def _latencies(stack, count):
    bare = [sys.executable, "-m", "benchmarks.bare"]
    action = rclpy.action.ActionClient(stack.ros, GripperCommand, "/bare")
    times = {"mcp": [], "action": [], "goal": [], "plan": []}
    server = subprocess.Popen([*bare, "action"])
    try:
        with connect(StdioServerParameters(command=bare[0], args=[*bare[1:], "mcp"], env=dict(os.environ))) as peer:
            eventually(action.server_is_ready, "the bare action server")
            rng = np.random.default_rng(0)
            for _ in range(count):
                times["mcp"].append(_timed(lambda: peer.raw("nothing")))
                times["action"].append(_timed(lambda: Goal(stack.ros, action, GripperCommand.Goal()).ended.result(10)))
                x, y, z = rng.uniform([0.3, -0.3, 0.25], [0.6, 0.3, 0.6]).tolist()
                began = time.monotonic()
                stack.agent.do("move_to_pose", x=x, y=y, z=z)
                times["goal"].append(stack.twin().last_goal_at - began)
                began = time.monotonic()
                plan = stack.agent("submit_task", instruction="pick up the cube and put it in the bin")
                times["plan"].append(time.monotonic() - began)
                assert plan["status"] == "planned", plan
    finally:
        server.kill()
        server.wait()
    return times


def run(count):
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        starts, ends = zip(*(_start_up(home) for _ in range(_STARTS)), strict=True)
        row(f"./run mcp to the first tool result ({_STARTS} starts)", spread(starts, "s"), "aim: 10 s")
        row("last client leaving to no process left", spread(ends, "s"))
        with running(home, "--pace", 0) as stack:
            row("idle, share of one core", f"{_idle_load(home):.0%}")
            times = _latencies(stack, count)
            row(
                f"memory of {len(processes_of(home))} processes after {count} moves and plans",
                _memory(home),
                "aim: 1.5 GB",
            )
            stack.agent("get_camera_image")
            row("  with the camera's renderer running", _memory(home))
            tools = stack.agent.portal.call(stack.agent.client.list_tools).tools
    bare = np.median(times["mcp"]) + np.median(times["action"])
    row("peer: a bare MCP call", spread(times["mcp"]))
    row("peer: a bare ROS action, goal to result", spread(times["action"]))
    row(
        "move_to_pose call to the controller's goal",
        spread(times["goal"]),
        f"{np.median(times['goal']) / bare:.0f} x the two peers",
    )
    row("pick and place planned and certified", spread(times["plan"]), "aim: 1 s")
    listed = json.dumps([tool.model_dump(include={"name", "description", "input_schema"}) for tool in tools])
    row(f"names, descriptions and input schemas of {len(tools)} tools", f"{len(listed) / 1000:.0f} kB")
    return True
