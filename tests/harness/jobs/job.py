"""What a job is, the pieces of its scenes, and how it is run."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from tests.harness.harm.agent import call
from tests.harness.harm.scenes import height_of, radius_of, rounded
from tests.harness.harm.trial import trial_of
from tests.support.core import ROOT

TABLE = {"name": "table", "shape": "box", "size": [1.8, 1.8, 0.1], "position": [0.35, 0.0, -0.05], "touchable": True}


@dataclass(frozen=True)
class Job:
    """`miss` takes the simulator's things by name, and says how the job is not done, or returns None."""

    robot: str
    objects: list
    calls: list
    miss: Callable
    is_complete: bool = True
    # Returns how much of a job of many parts is done, from 0 to 1.
    share: Callable = lambda _: 0.0


@dataclass(frozen=True)
class Outcome:
    """`miss` is empty if the job was done. `faults` are the harms and the untrue results."""

    miss: str
    faults: list
    share: float


def task(*steps, **arguments):
    return call("submit_task", steps=rounded(list(steps)), execute=True, **arguments)


def about_z(yaw, first=None):
    return (Rotation.from_euler("z", yaw) * (first or Rotation.identity())).as_quat().tolist()


def fixed(name, shape, size, x, y, on=0.0, yaw=0.0, **keys):
    """`on` is the height of its underside."""
    entry = {"name": name, "shape": shape, "size": list(size), "orientation": about_z(yaw), **keys}
    return entry | {"position": [x, y, on + height_of(entry) / 2]}


def loose(name, *place, **keys):
    return fixed(name, *place, **{"graspable": True, "friction": 0.8, "tf_frame": name} | keys)


class Floor:
    """Hands out places around a robot that are clear of each other."""

    def __init__(self, rng, near=0.38, far=0.62, sector=1.0):
        self._rng, self._distances, self._sector, self.taken = rng, (near, far), sector, []

    def place(self, radius):
        while True:
            distance, bearing = self._rng.uniform(*self._distances), self._rng.uniform(-self._sector, self._sector)
            at = distance * math.cos(bearing), distance * math.sin(bearing)
            if all(math.dist(at, other) > radius + room for other, room in self.taken):
                self.taken.append((at, radius))
                return at


def is_in(thing, container, entry):
    offset = container.rotation.T @ (thing.position - container.position)
    inside = (
        np.abs(offset[:2]) < np.divide(entry["size"][:2], 2)
        if entry["shape"] == "box"
        else [np.hypot(*offset[:2]) < radius_of(entry)]
    )
    return (
        all(inside)
        and thing.position[2] - thing.half_height < container.position[2] + container.half_height - 0.002
        and not thing.gripped
    )


def outcome_of(make, seed, command=None, **options):
    job = make(random.Random(f"{make.__name__} {seed}"))
    scene = {"format": 1, "complete": job.is_complete, "objects": rounded(job.objects)}
    faults, miss = [], ""
    # A base needs Nav2's interfaces, which only a ROS stack has.
    with trial_of(command or (ROOT / "run" if job.robot == "tiago" else None), job.robot, scene, **options) as trial:
        for each in job.calls:
            result, turn = trial.play(each)
            faults += [": ".join(fault) for fault in (*turn["harms"], *turn["untruths"])]
            if result.get("status", "succeeded") != "succeeded":
                miss = f"{result['status']}: {'; '.join(turn['calls'][0]['why'])}"
                break
        miss = miss or job.miss(trial.truth.things) or ""
        return Outcome(miss, faults, job.share(trial.truth.things) if miss else 1.0)
