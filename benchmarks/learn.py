"""The learning loop through one MCP client, judged by the simulator at goals that no episode had."""

import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.report import row
from tests.support.core import bodies_of
from tests.support.learning import finished, goals, reach, training
from tests.support.stack import running

COUNT = 200
_STEPS, _BATCH, _GOALS = 4000, 64, 50
_NEAR, _NEEDED_SHARE = 0.03, 0.8
# Each reach begins where the last one ended, but after so many the arm starts afresh.
_CHAIN = 4


def _cut_short(stack, goal, rng):
    """Stops it once the simulator has run for a random time, which is less than any reach takes."""
    until_ns = stack.twin().stamp_ns + rng.uniform(0.2, 0.6) * 1e9
    run = reach(stack.agent, goal, wait=0)
    while run["status"] == "running" and stack.twin().stamp_ns < until_ns:
        pass
    stack.agent("stop")
    return stack.agent("wait_for", id=run["id"])


def _record(stack, count, cut_every_other):
    rng, runs = np.random.default_rng(2), []
    for index, goal in enumerate(goals(0, count)):
        if index % _CHAIN == 0:
            stack.agent.do("reset_scene")
        is_cut = cut_every_other and (index + index // _CHAIN) % 2
        runs.append(_cut_short(stack, goal, rng) if is_cut else reach(stack.agent, goal))
    stopped = sum(run["status"] == "stopped" for run in runs)
    row("episodes recorded", f"{len(runs)}, of which {stopped} stopped")
    return [run["id"] for run in runs]


def _distances(stack, policy):
    kinematics, distances, reports = bodies_of().kinematics, [], []
    for goal in goals(1, _GOALS):
        stack.agent.do("reset_scene")
        reports.append(stack.agent("run_policy", policy=policy, goal=goal, max_duration=4))
        tool = kinematics.tool_at(np.array(stack.twin().positions))[:3, 3]
        distances.append(np.linalg.norm(tool - goal))
    return np.array(distances), [report["policy"] for report in reports if "policy" in report]


def _learn(stack, name, what, needed="", **selection):
    agent, began = stack.agent, time.monotonic()
    exported = agent("export_dataset", root=f"{name}-data", **selection)
    finished(agent, exported)
    finished(agent, agent("lerobot_run_command", **training(f"{name}-data", name, _STEPS, _BATCH)))
    assert agent.do("check_policy", policy=name)["undetermined"] == []
    seconds, (distances, reports) = time.monotonic() - began, _distances(stack, name)
    near = int((distances <= _NEAR).sum())
    row(f"{what}: within 3 cm", f"{near} of {_GOALS}, median {np.median(distances) * 1e3:.1f} mm", needed)
    chunks, joined = (sum(report[key] for report in reports) for key in ("chunks", "joined"))
    row(
        f"  {exported['episodes']} episodes; export and training",
        f"{seconds:.0f} s",
        f"{joined} of {chunks} chunks joined",
    )
    return near


def run(count):
    with tempfile.TemporaryDirectory() as folder, running(Path(folder), "--pace", 0) as stack:
        whole = _record(stack, count, cut_every_other=False)
        near = _learn(stack, "whole", "whole runs", f"needed: {_NEEDED_SHARE:.0%}", episodes=whole)
        mixed = _record(stack, count, cut_every_other=True)
        listed = stack.agent("list_episodes", limit=1000, status="succeeded")["episodes"]
        succeeded = [episode["id"] for episode in listed if episode["id"] in mixed]
        _learn(stack, "hindsight", "half cut short, with hindsight", episodes=mixed)
        _learn(stack, "own-labels", "half cut short, with their own labels", episodes=mixed, hindsight=False)
        _learn(stack, "left-out", "half cut short, and left out", episodes=succeeded, hindsight=False)
    return near >= _NEEDED_SHARE * _GOALS
