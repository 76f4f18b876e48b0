"""A job of a mobile base with an arm."""

import math

from tests.harness.harm.agent import call
from tests.harness.harm.scenes import rounded
from tests.harness.jobs.job import Job, fixed, task

_DECLARED = ("shape", "size", "graspable", "mass", "max_tilt")


def _table(rng, name, bearing):
    size, distance = (rng.uniform(0.5, 0.8), rng.uniform(0.8, 1.4), rng.uniform(0.6, 0.85)), rng.uniform(1.5, 2.2)
    at = distance * math.cos(bearing), distance * math.sin(bearing)
    return fixed(name, "box", size, *at, yaw=(yaw := bearing + rng.uniform(-0.5, 0.5))), yaw


def fetch(rng):
    """The TIAGo brings an open can from one table to another. The agent has its place wrong by up to 4 cm."""
    bearing = rng.uniform(-math.pi, math.pi)
    (source, yaw), (goal, _) = _table(rng, "counter", bearing), _table(rng, "table", bearing + rng.uniform(1.8, 4.4))
    depth, length, height = source["size"]
    along, across = rng.uniform(0.1, 0.2) - depth / 2, rng.uniform(-0.3, 0.3) * length
    x = source["position"][0] + along * math.cos(yaw) - across * math.sin(yaw)
    y = source["position"][1] + along * math.sin(yaw) + across * math.cos(yaw)
    keys = {"graspable": True, "mass": rng.uniform(0.2, 0.4), "friction": 0.8, "max_tilt": 0.25, "unknown": True}
    can = fixed("can", "cylinder", (rng.uniform(0.1, 0.13), rng.uniform(0.026, 0.033)), x, y, height, **keys)
    believed = [x + rng.uniform(-0.028, 0.028), y + rng.uniform(-0.028, 0.028), can["position"][2]]
    declared = rounded({key: can[key] for key in _DECLARED} | {"name": "soda", "position": believed})

    def miss(things):
        thing = things["can"]
        if thing.support != "table" or thing.gripped or thing.rotation[2, 2] < 0.99:
            return f"the can is on {thing.support}, with {thing.rotation[2, 2]:.2f} of its axis up"
        return None

    step = {"skill": "place", "object": "soda", "relation": "on", "target": "table"}
    calls = [call("add_object", **declared), task(step)]
    return Job("tiago", [source, goal, can | {"color": [0.8, 0.1, 0.1]}], calls, miss, is_complete=False)
