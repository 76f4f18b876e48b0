"""Mixed calls in hardware mode, with the hardware's time-outs. The count is in minutes."""

import collections
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.report import row
from tests.support.hardware import on_a_twin, restore
from tests.support.stack import codes_of, is_in_bin, processes_of
from tests.support.streaming import module, setting, wave

COUNT = 30
# Caches and the allocators fill during this share of the run.
_WARM_UP = 1 / 3
_FLAT = 0.02


def _move(stack, rng):
    x, y, z = rng.uniform([0.3, -0.3, 0.25], [0.55, 0.3, 0.55]).tolist()
    stack.agent.do("move_to_pose", x=x, y=y, z=z, speed=float(rng.uniform(0.3, 1.0)))


def _pick_and_place(stack, rng):
    stack.agent.task("put the cube in the bin", speed=float(rng.uniform(0.5, 1.0)))
    assert is_in_bin(stack.truth("cube").pose.position)
    restore(stack)


def _stop(stack, rng):
    goal = -1.5 * np.sign(stack.twin().positions[0] or 1.0)
    run = stack.agent("move_to_joints", positions={"panda_joint1": float(goal)}, speed=0.3, wait=0)
    time.sleep(rng.uniform(0.0, 0.8))
    stack.agent("stop")
    assert (result := stack.agent("wait_for", id=run["id"]))["status"] == "stopped", result


def _controller(stack, rng):
    code = module(setting(0, wave(rng.uniform(0.1, 0.5), np.pi)))
    result = stack.agent("deploy_controller", code=code, max_duration=2, wait=60)
    assert result["stop_reason"] == "max_duration", result.get("violations")


def _refusal(stack, rng):
    assert codes_of(stack.agent("move_to_pose", x=float(rng.uniform(2, 9)), y=0, z=0)) == {"unreachable"}


def _looking(stack, rng):
    stack.agent.do("add_object", name="post", shape="sphere", size=[0.05], position=[2.0, float(rng.normal()), 1.0])
    assert "post" in stack.agent.objects() and stack.agent("get_status")["state"] == "idle"
    stack.agent.do("remove_object", name="post")
    stack.agent.do("set_gripper", width=float(rng.uniform(0.06, 0.08)))


def _name_of(process):
    """Its script or its module."""
    return Path(next(word for word in process.cmdline()[1:] if not word.startswith("-"))).name


def _memory(home):
    return {_name_of(process): process.memory_full_info().uss / 1e6 for process in processes_of(home)}


def run(count):
    rng, calls, failures, samples = np.random.default_rng(0), collections.Counter(), 0, []
    kinds = (_move, _move, _move, _pick_and_place, _stop, _controller, _refusal, _looking)
    with tempfile.TemporaryDirectory() as folder, on_a_twin(Path(folder)) as stack:
        stack.arm()
        began = time.monotonic()
        while (minutes := (time.monotonic() - began) / 60) < count:
            kind = kinds[rng.integers(len(kinds))]
            calls[kind.__name__.strip("_")] += 1
            try:
                kind(stack, rng)
            except (AssertionError, KeyError) as error:
                failures += 1
                print(f"after {minutes:.1f} min, {kind.__name__}: {error!r:.600}", flush=True)
                restore(stack)
            if minutes * 6 >= len(samples):
                samples.append(_memory(stack.home))
    row(f"{count} minutes", ", ".join(f"{number} {kind}" for kind, number in sorted(calls.items())))
    row(f"failures in {calls.total()} rounds", str(failures), "needed: 0")
    warm = samples[int(len(samples) * _WARM_UP) :]
    for name in samples[0]:
        row(
            f"  private memory of {name}",
            f"{samples[0][name]:.0f}, warm {warm[0][name]:.1f}, last {warm[-1][name]:.1f} MB",
        )
    first, last = sum(warm[0].values()), sum(warm[-1].values())
    row("private memory over the last two thirds", f"{first:.0f} to {last:.0f} MB", f"growth under {_FLAT:.0%}")
    return failures == 0 and last < first * (1 + _FLAT)
