"""A camera policy on the emulated servo bus: record, export, train, and run it where the cube has never been."""

import math
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.report import row
from mcp_robot.contracts.calls import Control
from mcp_robot.stack import endpoints
from tests.support.core import bodies_of
from tests.support.learning import finished, watching
from tests.support.servos import emulated, joints_of, let_time_pass, on_the_bus, put_down, small_webcam

COUNT = 60
_STEPS, _BATCH, _RUNS = 1200, 16, 20
# The tool points down, in which posture it reaches 0.27 m.
_PLACES = np.array([[0.15, -0.13], [0.23, 0.05]])
_HEIGHT, _NEAR = 0.06, 0.02


def _each_place(emulator, agent, seed, count):
    for place in np.random.default_rng(seed).uniform(*_PLACES, (count, 2)).round(3).tolist():
        agent.do("move_to_named_target", target_name="ready", speed=1.0)
        put_down(emulator, "cube", place)
        # Until the webcam shows it.
        let_time_pass(emulator, 0.5)
        yield [*place, _HEIGHT]


def run(count):
    kinematics = bodies_of("so101").kinematics
    with (
        tempfile.TemporaryDirectory() as name,
        emulated(Path(name) / "arm", small_webcam(Path(name))) as emulator,
        on_the_bus(Path(name) / "home", emulator, "--record-cameras") as stack,
    ):
        stack.ros.call(endpoints.ARM, Control(), 60)
        (agent := stack.agent)("get_camera_image")
        steps = (
            [{"skill": "move_to_pose", "position": goal}, {"skill": "wait", "seconds": 0.4}]
            for goal in _each_place(emulator, agent, 0, count)
        )
        episodes = [agent.do("submit_task", steps=task, execute=True)["id"] for task in steps]
        began = time.monotonic()
        finished(agent, agent("export_dataset", root="data", episodes=episodes, fps=10))
        finished(agent, agent("lerobot_run_command", **watching("data", "act", _STEPS, _BATCH)))
        checked = agent.do("check_policy", policy="act")
        assert checked["cameras"] == ["front"] and not checked["takes_goal"]
        row(f"{count} episodes; export and training", f"{time.monotonic() - began:.0f} s")
        stack.ros.call(endpoints.ARM, Control(), 60)
        distances, goals, endings = [], [], Counter()
        for goal in _each_place(emulator, agent, 1, _RUNS):
            result = agent("run_policy", policy="act", max_duration=4)
            endings[result.get("policy", {}).get("stop_reason", result["status"])] += 1
            distances.append(math.dist(kinematics.tool_at(np.array(joints_of(emulator)[:-1]))[:3, 3], goal))
            goals.append(goal)
    near = sum(distance <= _NEAR for distance in distances)
    blind = np.linalg.norm(np.array(goals)[:, :2] - _PLACES.mean(axis=0), axis=1)
    row("within 2 cm of the spot above the cube", f"{near} of {_RUNS}, median {np.median(distances) * 1e3:.1f} mm")
    row(
        "peer: always the middle of the area",
        f"{(blind <= _NEAR).sum()} of {_RUNS}, median {np.median(blind) * 1e3:.1f} mm",
    )
    row("how the runs ended", ", ".join(f"{reason}: {number}" for reason, number in endings.items()))
    return near > (blind <= _NEAR).sum()
