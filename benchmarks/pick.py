"""The main job through a real MCP client in physics mode, with a fresh stack for each starting pose."""

import math
import tempfile
from pathlib import Path

import numpy as np
import yaml

from benchmarks.report import row
from tests.support.core import CONFIG
from tests.support.stack import is_in_bin, running

COUNT = 20
_NEEDED_SHARE = 0.95


def _scene(seed):
    """The cube anywhere within a sector in front of the arm that is clear of the bin and the egg, turned any way."""
    scene, rng = yaml.safe_load((CONFIG / "scenes" / "tabletop.yaml").read_text()), np.random.default_rng(seed)
    cube, egg, container = (
        next(item for item in scene["objects"] if item["name"] == name) for name in ("cube", "egg", "bin")
    )
    while True:
        radius, bearing, yaw = rng.uniform([0.3, -1.2, -math.pi], [0.7, 1.2, math.pi]).tolist()
        spot = np.array([radius * math.cos(bearing), radius * math.sin(bearing)])
        beside_bin = np.abs(spot - container["position"][:2]).max() > 0.17
        if beside_bin and np.linalg.norm(spot - egg["position"][:2]) > 0.07 and abs(spot[1]) < 0.6:
            break
    cube.update(position=[*spot.tolist(), 0.02], orientation=[0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)])
    return scene, f"cube at {spot[0]:.2f}, {spot[1]:+.2f}, yaw {yaw:+.1f}"


def _trial(seed):
    scene, description = _scene(seed)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "scene.yaml"
        file.write_text(yaml.safe_dump(scene))
        with running(Path(folder) / "home", "--pace", 0, "--scene", file) as stack:
            results = [
                stack.agent("submit_task", instruction=f"pick up the {name} and put it in the bin", execute=True)
                for name in ("cube", "egg")
            ]
            cube, egg = stack.truth("cube"), stack.truth("egg")
    causes = [violation["message"] for result in results for violation in result.get("violations", ())]
    row(f"seed {seed}: {description}", ", ".join(result["status"] for result in results), " ".join(causes))
    return is_in_bin(cube.pose.position), is_in_bin(egg.pose.position), egg.peak_force


def run(count):
    cubes, eggs, forces = zip(*(_trial(seed) for seed in range(count)), strict=True)
    row("cube in the bin, by the simulator", f"{sum(cubes)} of {count}", f"needed: {_NEEDED_SHARE:.0%}")
    row("then the egg in the bin too", f"{sum(eggs)} of {count}")
    row("peak force on the egg", f"{max(forces):.2f} N", "limit: 5 N")
    return sum(cubes) >= _NEEDED_SHARE * count and max(forces) < 5.0
