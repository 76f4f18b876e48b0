"""Jobs among things that touch, of which only the camera knows."""

import colorsys
import math

import numpy as np
from scipy.spatial.transform import Rotation

from tests.harness.harm.scenes import height_of
from tests.harness.jobs.job import TABLE, Job, fixed, is_in, task

_WALL, _TOUCHING = 0.005, 0.0003
_AROUND = np.array([(math.cos(angle), math.sin(angle)) for angle in np.arange(720) * math.tau / 720])


def _footprint(entry):
    """Points around it as seen from above, from its middle."""
    if entry["shape"] != "box":
        return _AROUND[::15] * entry["size"][-1]
    corners = np.array([(1, 1, 0), (1, -1, 0), (-1, -1, 0), (-1, 1, 0)]) * entry["size"] / 2
    return Rotation.from_quat(entry["orientation"]).apply(corners)[:, :2]


def _gap(first, second):
    ours, theirs = ((_footprint(entry) + entry["position"][:2]) @ _AROUND.T for entry in (first, second))
    return (ours.min(axis=0) - theirs.max(axis=0)).max()


def _thing(rng, name, on, most=0.05):
    shape = rng.choice(["box", "box", "cylinder", "sphere"][: 4 if most == 0.05 else 3])
    size = {
        "box": [rng.uniform(0.028, most) for _ in range(3)],
        "cylinder": [rng.uniform(0.03, most + 0.01), rng.uniform(0.014, most / 2)],
        "sphere": [rng.uniform(0.017, 0.024)],
    }[shape]
    color = colorsys.hsv_to_rgb(rng.random(), rng.uniform(0.6, 0.95), rng.uniform(0.6, 0.95))
    keys = {"unknown": True, "graspable": True, "friction": 0.8, "mass": rng.uniform(0.03, 0.15), "color": list(color)}
    return fixed(name, shape, size, 0.0, 0.0, on, rng.uniform(-math.pi, math.pi), **keys)


def _heap(rng, middle, count, room):
    """Each thing is slid in from a random side until it touches another. Up to two stand on others."""
    things = [_thing(rng, "thing_0", _WALL)]
    things[0]["position"][:2] = middle
    stacked = rng.choice([1, 2])
    while len(things) < count:
        broad = [e for e in things if e["shape"] == "box" and min(e["size"][:2]) > 0.036 and e["position"][2] < 0.032]
        broad = [entry for entry in broad if sum(_gap(entry, other) < 0.0 for other in things) == 1]
        if len(things) >= count - stacked and broad:
            under = rng.choice(broad)
            thing = _thing(rng, f"thing_{len(things)}", _WALL + height_of(under), 0.036)
            thing["position"][:2] = [at + rng.uniform(-0.006, 0.006) for at in under["position"][:2]]
            higher = (
                e for e in things if e is not under and e["position"][2] + height_of(e) / 2 > _WALL + height_of(under)
            )
            things += [thing] * all(_gap(thing, other) > 0.0 for other in higher)
            stacked -= rng.random() < 0.1
            continue
        thing, way = _thing(rng, f"thing_{len(things)}", _WALL), rng.choice(_AROUND)
        thing["position"][:2] = (middle + 0.3 * way).tolist()
        while (gap := min(_gap(thing, other) for other in things)) > _TOUCHING:
            thing["position"][:2] = (thing["position"][:2] - way * (gap - _TOUCHING / 2)).tolist()
        things += [thing] * bool(np.abs(_footprint(thing) + thing["position"][:2] - middle).max() < room)
    return things


def tote(rng, count=8):
    """A tote of things that touch is emptied into a bin. Their colours are random, so some are alike."""
    side = rng.choice([-1, 1])
    middle = np.array([rng.uniform(0.47, 0.55), side * rng.uniform(0.1, 0.2)])
    source = fixed("tote", "box", (0.32, 0.32, 0.06), *middle.tolist(), wall=_WALL, color=[0.4, 0.4, 0.4])
    target = fixed("bin", "box", (0.3, 0.3, 0.04), rng.uniform(0.4, 0.5), -side * 0.32, wall=_WALL)
    heap = _heap(rng, middle + [rng.uniform(-0.02, 0.02) for _ in range(2)], count, 0.11)

    def left(things):
        return [entry["name"] for entry in heap if not is_in(things[entry["name"]], things["bin"], target)]

    return Job(
        "panda",
        [TABLE, source, target, *heap],
        [task({"skill": "empty", "object": "tote", "target": "bin"})],
        lambda things: left(things) and f"{', '.join(left(things))} not in the bin",
        is_complete=False,
        share=lambda things: 1.0 - len(left(things)) / len(heap),
    )
