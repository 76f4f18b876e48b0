"""What an agent calls for each of robosuite's tasks, and how that is judged."""

import sys
import tempfile
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from mcp_robot.runtime.worker_process import WorkerProcess
from tests.harness.harm.agent import call
from tests.harness.harm.trial import Trial
from tests.harness.jobs.job import Outcome, task
from tests.support.hardware import LOOPBACK, PATIENT, restore
from tests.support.stack import environment, running

# Each loose thing of a task has its colour here, by which an agent would know it in a picture.
TASKS = {"Lift": {"cube": "red"}, "Stack": {"cubea": "red", "cubeb": "green"}, "PickPlaceCan": {"can": "red"}}
# A wall hides the floor of the can's bin up to its middle, so the can goes this far (m) from there.
_IN_SIGHT = (-0.03, 0.01)
_DECLARED = ("name", "shape", "size", "position", "orientation", "mass")


def _step(name, things, ask):
    match name:
        case "Lift":
            return {"skill": "pick", "object": things["cube"]}
        case "Stack":
            return {"skill": "place", "object": things["cubea"], "relation": "on", "target": things["cubeb"]}
    return {
        "skill": "place",
        "object": things["can"],
        "position": np.add(ask("drop_point"), _IN_SIGHT).tolist(),
    }


def _calls(name, by_camera, ask):
    """Yields the calls, and is sent their results. It returns the reason if it cannot go on."""
    things = {}
    if by_camera:
        seen = (yield call("detect_objects"))["objects"]
        for thing, colour in TASKS[name].items():
            if not (alike := [said for said in seen if said["color"] == colour]):
                return f"nothing {colour} is among {[said['name'] for said in seen]}"
            things[thing] = alike[0]["name"]
    else:
        for entry in (entry for entry in ask("entries") if entry["unknown"]):
            things[entry["name"]] = f"the_{entry['name']}"
            declared = {key: entry[key] for key in _DECLARED} | {"name": things[entry["name"]]}
            yield call("add_object", **declared, graspable=True)
    yield task(_step(name, things, ask))
    return ""


def outcome_of(name, by_camera, agent, ask):
    """Plays the scene that is loaded. `ask` puts a question to robosuite's `Simulator`."""
    trial = Trial(ask("entries"), agent, SimpleNamespace(look=partial(ask, "look"), steps=lambda: 0))
    calls, result, faults, miss = _calls(name, by_camera, ask), None, [], ""
    try:
        while not miss:
            result, turn = trial.play(calls.send(result))
            faults += [": ".join(fault) for fault in (*turn["harms"], *turn["untruths"])]
            if result.get("status", "succeeded") != "succeeded":
                miss = f"{result['status']}: {'; '.join(turn['calls'][0]['why'])}"
    except StopIteration as end:
        miss = end.value
    miss = miss or ("" if ask("has_succeeded") else "robosuite says that it is not done")
    return Outcome(miss, faults, float(not miss))


@contextmanager
def stage_of(name, by_camera):
    """Starts the task and a stack in hardware mode. Yields a function that gives a seed's outcome."""
    with ExitStack() as scope:
        folder = Path(scope.enter_context(tempfile.TemporaryDirectory()))
        command = [sys.executable, "-m", "tests.harness.robosuite.served", name, str(folder)]
        served = scope.enter_context(closing(WorkerProcess(name, command, environment(folder / "served"))))
        scope.callback(served.call, "close")
        joining = "--mode", "hardware", "--domain", served.call("domain"), *PATIENT
        files = "--robot", folder / "panda.yaml", "--scene", folder / ("seen.yaml" if by_camera else "given.yaml")
        stack = scope.enter_context(running(folder / "stack", *joining, *files, "--disk-limit", 0, **LOOPBACK))

        def play(seed):
            stack.operator("disarm")
            served.call("load", seed)
            restore(stack)
            return outcome_of(name, by_camera, stack.agent, partial(served.call, "ask"))

        yield play
