"""What the stack costs to start and to keep, and how long a call takes beside a bare one."""

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import rclpy.action
from mcp import StdioServerParameters

from benchmarks.report import quantiles, row, spread
from control_msgs.action import GripperCommand
from mcp_robot_ros.clients import Goal
from tests.support.stack import connect, eventually, mcp_server, processes_of, running

COUNT = 50
_STARTS = 5
_IDLE_SECONDS = 5.0


def _timed(work):
    began = time.monotonic()
    work()
    return time.monotonic() - began


def _start_up(home):
    began = time.monotonic()
    with connect(mcp_server(home)) as agent:
        greeted = time.monotonic() - began
        assert agent("get_status")["state"] == "idle"
        ready, left = time.monotonic() - began, time.monotonic()
    eventually(lambda: not processes_of(home), "the stack to end")
    return greeted, ready, time.monotonic() - left


def _memory(home):
    usage = [process.memory_full_info() for process in processes_of(home)]
    return f"PSS {sum(u.pss for u in usage) / 1e9:.2f} GB, RSS {sum(u.rss for u in usage) / 1e9:.2f} GB"


def _idle_load(home):
    def used():
        return sum(sum(process.cpu_times()[:2]) for process in processes_of(home))

    before = used()
    time.sleep(_IDLE_SECONDS)
    return (used() - before) / _IDLE_SECONDS


@contextmanager
def _bare_calls(stack):
    """Yields a function that times a bare MCP call and a bare ROS action."""
    bare = [sys.executable, "-m", "benchmarks.bare"]
    action = rclpy.action.ActionClient(stack.ros, GripperCommand, "/bare")
    server = subprocess.Popen([*bare, "action"])
    try:
        with connect(StdioServerParameters(command=bare[0], args=[*bare[1:], "mcp"], env=dict(os.environ))) as peer:
            eventually(action.server_is_ready, "the bare action server")
            yield lambda: (
                _timed(lambda: peer.raw("nothing")),
                _timed(lambda: Goal(stack.ros, action, GripperCommand.Goal()).ended.result(10)),
            )
    finally:
        server.kill()
        server.wait()


def _move(stack, rng):
    x, y, z = rng.uniform([0.3, -0.3, 0.25], [0.6, 0.3, 0.6]).tolist()
    began = time.monotonic()
    stack.agent.do("move_to_pose", x=x, y=y, z=z)
    return stack.twin().last_goal_at - began


def _stop(stack, rng):
    """At any moment of the adapter's period, while the arm is moving."""
    turned = {"panda_joint1": -1.0 if stack.agent.joints()[0] > 0 else 1.0}
    with ThreadPoolExecutor(1) as pool:
        moving = pool.submit(stack.agent, "move_to_joints", positions=turned, speed=0.2)
        time.sleep(rng.uniform(0.4, 0.5))
        began = time.monotonic()
        stack.agent("stop")
        assert moving.result()["status"] == "stopped", moving.result()
    seconds = stack.twin().last_goal_at - began
    assert seconds > 0
    return seconds


def _plan(stack, _):
    began = time.monotonic()
    assert stack.agent("submit_task", instruction="pick up the cube and put it in the bin")["status"] == "planned"
    return time.monotonic() - began


def _latencies(stack, count):
    rng = np.random.default_rng(0)
    with _bare_calls(stack) as bare:
        times = [(*bare(), *(measure(stack, rng) for measure in (_move, _plan, _stop))) for _ in range(count)]
    mcp, action, move, plan, stop = np.transpose(times)
    row("peer: a bare MCP call", quantiles(mcp))
    row("peer: a bare ROS action, goal to result", quantiles(action))
    ratios = np.median([move, stop], axis=1) / (np.median(mcp) + np.median(action))
    row("move_to_pose call to the controller's goal", quantiles(move), f"{ratios[0]:.1f} x both peers; at most 20")
    row("stop call to the braking command", quantiles(stop), f"{ratios[1]:.1f} x both peers; at most 4")
    row("pick and place planned and certified", quantiles(plan), "aim: 1 s")
    return ratios[0] <= 20 and ratios[1] <= 4


def _sizes(agent):
    """Of what a model has to read."""
    tools = agent.portal.call(agent.client.list_tools).tools
    for family in ([t for t in tools if t.name.startswith("lerobot_") == theirs] for theirs in (False, True)):
        listed = [tool.model_dump(include={"name", "description", "input_schema"}) for tool in family]
        size = len(json.dumps(listed, separators=(",", ":")))
        row(f"names, descriptions and input schemas of {len(family)} tools", f"{size / 1000:.1f} kB")
    task = {"instruction": "pick up the cube and put it in the bin", "execute": True}
    calls = {
        "describe_robot": {},
        "get_scene": {},
        "move_to_named_target": {"target_name": "ready"},
        "submit_task": task,
    }
    for name, arguments in calls.items():
        row(f"result of {name}", f"{len(agent.raw(name, **arguments).content[-1].text) / 1000:.1f} kB")


def run(count):
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        greetings, starts, ends = zip(*(_start_up(home) for _ in range(_STARTS)), strict=True)
        row("./run mcp to the answer to its greeting", spread(greetings, "s"))
        row(f"./run mcp to the first tool result ({_STARTS} starts)", spread(starts, "s"), "aim: 10 s")
        row("last client leaving to no process left", spread(ends, "s"))
        with running(home) as stack:
            row("idle, share of one core", f"{_idle_load(home):.0%}")
            is_prompt = _latencies(stack, count)
            row(
                f"memory of {len(processes_of(home))} processes after {count} moves and plans",
                _memory(home),
                "aim: 1.5 GB",
            )
            stack.agent("get_camera_image")
            row("  with the camera's renderer running", _memory(home))
            _sizes(stack.agent)
    return is_prompt
