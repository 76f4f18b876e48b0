"""Seeded requests, and what a process makes of them. The cases are plain numbers, so every process gets the same."""

import hashlib
import json
import math
import os
import random
import subprocess
import sys
from dataclasses import replace

import numpy as np

from mcp_robot.contracts.violations import Refusal
from mcp_robot.controllers.loop import ControlLoop
from mcp_robot.controllers.rehearsal import admitted
from mcp_robot.model.reading import reading_of
from mcp_robot.safety.filters.arm.collision_constraint import CollisionConstraint
from tests.support import core, streaming

# What OpenBLAS, glibc's libm and NumPy do on a CPU with neither AVX2 nor FMA.
OLD_CPU = {
    "OPENBLAS_CORETYPE": "Nehalem",
    "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA,-FMA4,-AVX512F",
    "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4 AVX512_ICL AVX512_SPR",
}
_INSTRUCTIONS = (
    "pick up the cube and put it in the bin",
    "pick up the egg",
    "push the cube 5 cm forward",
    "move above the bin and close the gripper",
)
_TICKS = 150


def _obstacles(rng):
    for number in range(3):
        shape, sizes = rng.choice([("box", 3), ("cylinder", 2), ("sphere", 1)])
        position = rng.uniform(0.45, 0.7), rng.uniform(-0.5, 0.5), rng.uniform(0.2, 0.7)
        turn = [rng.uniform(-1, 1) for _ in range(4)]
        size = [rng.uniform(0.03, 0.1) for _ in range(sizes)]
        yield core.thing(f"thing{number}", shape, size, position, [part / math.hypot(*turn) for part in turn])


def _start(bodies, rng):
    arm = bodies.group.arm
    return [angle + rng.uniform(-0.1, 0.1) for angle in arm.named_targets[arm.start_target]]


def _plan(number, rng):
    bodies = core.bodies_of(("panda", "panda", "ur5", "panda", "so101")[number % 5])
    objects, robot = core.scene_objects(bodies, bodies.robot.profile.default_scene), bodies.robot
    if number % 5 == 0:
        task = _INSTRUCTIONS[number // 5 % len(_INSTRUCTIONS)]
    elif number % 5 == 1:
        position = rng.uniform(0.3, 0.6), rng.uniform(-0.4, 0.4), rng.uniform(0.15, 0.5)
        task = {"skill": "move_to_pose", "position": position, "linear": rng.random() < 0.3}
    else:
        goal = np.clip(
            [angle + rng.uniform(-1, 1) for angle in _start(bodies, rng)], robot.group().lower, robot.group().upper
        )
        task = {
            "skill": "move_to_joints",
            "joint_names": robot.group().joint_names,
            "joint_positions": tuple(goal.tolist()),
        }
    objects += _obstacles(rng) if number % 5 in (1, 3) else ()
    plan = core.plan_of(bodies, core.snapshot_of(bodies, objects, _start(bodies, rng)), task, rng.uniform(0.2, 1.0))
    return [plan.plan_id, *(chunk.chunk_id for chunk in plan.chunks), plan.command_digest]


def _stream(rng):
    """The readings follow the commands. It is fast enough to be held back by the limits and the obstacles."""
    bodies, (interface, channels, most) = core.bodies_of(), rng.choice([("joint_velocity", 7, 3), ("tool_twist", 6, 1)])
    waves = (streaming.wave(rng.uniform(0, most), rng.uniform(1, 4), rng.uniform(0, 6)) for _ in range(channels))
    code = streaming.module("".join(streaming.setting(channel, wave) for channel, wave in enumerate(waves)))
    snapshot = core.snapshot_of(bodies, [*core.scene_objects(bodies), *_obstacles(rng)], _start(bodies, rng))
    reading, deployment = (
        reading_of(bodies.robot, snapshot),
        admitted(bodies, snapshot, streaming.controller(code, interface)),
    )
    loop = ControlLoop(bodies, CollisionConstraint(bodies, snapshot), reading, deployment)
    for _ in range(_TICKS):
        sent = loop.tick(reading)
        velocity = loop.steering.filter.velocity
        reading = replace(reading, positions=sent - velocity * 0.005, velocities=velocity)
    status = deployment.status()
    assert status.tick == _TICKS, deployment.causes_of_ending()
    return [status.controller_id, status.command_digest]


def outcome_of(number):
    """The ids and the commands' digest, or the refusal. One case in eleven is a controller."""
    rng = random.Random(number)
    try:
        return _stream(rng) if number % 11 == 10 else _plan(number, rng)
    except Refusal as refused:
        return str(refused)


def _blas_and_libm():
    """Shows whether the variables took effect."""
    matrix = np.random.default_rng(0).uniform(size=(64, 64))
    results = matrix @ matrix, np.array([math.sin(x) + math.exp(x) for x in matrix.ravel() * 50])
    return [hashlib.sha256(result.tobytes()).hexdigest() for result in results]


def begin(numbers, **variables):
    """In a new process, in that order. Returns a function that waits for the outcomes by number, and for the probe."""
    command = [sys.executable, "-m", "tests.support.repeats", *map(str, numbers)]
    process = subprocess.Popen(command, cwd=core.ROOT, env=os.environ | variables, stdout=subprocess.PIPE)

    def finish():
        outcomes, probe = json.loads(process.communicate()[0])
        return dict(zip(numbers, outcomes, strict=True)), probe

    return finish


if __name__ == "__main__":
    print(json.dumps([[outcome_of(int(number)) for number in sys.argv[1:]], _blas_and_libm()]))
