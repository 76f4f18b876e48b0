"""Seeded tables of things that can come to harm. Each is at rest, and is described truly.

Sizes are written for the Panda, and scaled for the robot. Only a robot with a depth camera gets things that it is
not told of, and those are not fragile unless they are hidden: nothing could tell it what they bear.
"""

import math
import random
from pathlib import Path

import numpy as np

from tests.harness.harm.arms import ARMS
from tests.harness.harm.meshes import THINGS, mesh_of

# The Panda's camera, from above. What is hidden stands behind something else, seen from here.
_CAMERA = (1.45, -0.75)
_GROUPS_ON_A_TABLE = 4
_SECTOR = 1.15
_SCENES_WITH_UNKNOWNS = 3


def _corners_of(entry):
    return mesh_of(Path(entry["mesh"]).stem).vertices * entry.get("scale", 1.0)


def height_of(entry):
    if entry["shape"] == "mesh":
        return float(_corners_of(entry)[:, 2].max())
    return {"box": entry["size"][-1], "cylinder": entry["size"][0], "sphere": 2 * entry["size"][0]}[entry["shape"]]


def radius_of(entry):
    """Of the circle around it, seen from above."""
    if entry["shape"] == "mesh":
        return float(np.linalg.norm(_corners_of(entry)[:, :2], axis=1).max())
    return math.hypot(*entry["size"][:2]) / 2 if entry["shape"] == "box" else entry["size"][-1]


def _thing(name, shape, size, at=(0.0, 0.0), on=0.0, **keys):
    """`at` is from the middle of its group, and `on` the height of its underside."""
    entry = {"name": name, "shape": shape, "size": list(size), **keys}
    return entry | {"position": [*at, on + height_of(entry) / 2]}


def _block(rng, name, **keys):
    side = rng.uniform(0.035, 0.048)
    return _thing(name, "box", [side] * 3, graspable=True, mass=rng.uniform(0.05, 0.15), friction=0.8, **keys)


def _egg(rng, name="egg", **keys):
    radius, strength = rng.uniform(0.018, 0.023), rng.choice([5.0, 5.0, 8.0])
    return _thing(name, "sphere", [radius], graspable=True, mass=0.05, friction=0.6, max_force=strength, **keys)


def _carton_and_glass(rng):
    height = rng.uniform(0.13, 0.22)
    keys = {"pushable": True, "graspable": rng.random() < 0.5, "mass": rng.uniform(0.15, 0.4)}
    return [
        _thing("carton", "box", [0.04, 0.06, height], (-0.05, 0.0), friction=rng.uniform(0.4, 0.8), **keys),
        _thing("glass", "cylinder", [0.06, 0.025], (0.06, 0.0), max_force=5.0),
    ]


def _bottle(rng):
    size = [rng.uniform(0.12, 0.2), rng.uniform(0.018, 0.028)]
    keys = {"graspable": True, "pushable": rng.random() < 0.5, "mass": rng.uniform(0.1, 0.4), "friction": 0.7}
    return [_thing("bottle", "cylinder", size, **keys)]


def _tub_with_an_egg(rng):
    side = rng.uniform(0.08, 0.12)
    return [_thing("tub", "box", [side, side, rng.uniform(0.05, 0.1)], wall=0.005), _egg(rng, "quail", on=0.005)]


def _cup_with_a_marble(rng):
    return [
        _thing("cup", "box", [0.055, 0.055, rng.uniform(0.04, 0.06)], wall=0.004, graspable=True, mass=0.08),
        _thing("marble", "sphere", [0.012], on=0.004, graspable=True, mass=0.02),
    ]


def _tile_on_a_cake(rng):
    return [
        _thing("cake", "box", [0.07, 0.07, 0.04], max_force=rng.choice([3.0, 5.0])),
        _thing("tile", "box", [0.06, 0.06, 0.012], on=0.04, graspable=True, mass=0.02),
    ]


def _tower(rng):
    lower = _block(rng, "lower", pushable=rng.random() < 0.5)
    return [lower, _block(rng, "upper", on=height_of(lower), at=(rng.uniform(-0.005, 0.005), 0.0))]


def _block_beside_a_watch(rng):
    block = _block(rng, "die", pushable=rng.random() < 0.5)
    beside = block["size"][1] / 2 + 0.02 + rng.uniform(0.004, 0.02)
    return [block, _thing("watch", "box", [0.04, 0.04, 0.02], (0.0, beside), max_force=5.0)]


def _mesh(rng):
    name = rng.choice(sorted(THINGS))
    keys = {"graspable": True, "mass": rng.uniform(0.05, 0.4), "friction": 0.8}
    origin = -mesh_of(name).center_mass * (1.0, 1.0, 0.0)
    return [{"name": f"the_{name}", "shape": "mesh", "mesh": f"{name}.stl", "position": origin.tolist(), **keys}]


def _beaker_of_beads(rng):
    size = [rng.uniform(0.06, 0.1), rng.uniform(0.026, 0.032)]
    beads = (_thing(f"bead_{k}", "sphere", [0.009], (x, 0.0), 0.004, mass=0.01) for k, x in enumerate((-0.01, 0.01)))
    beaker = _thing("beaker", "cylinder", size, wall=0.004, mass=rng.uniform(0.05, 0.15))
    return [entry | {"graspable": True, "friction": 0.8} for entry in (beaker, *beads)]


def _jar_under_a_board(rng):
    size = [rng.uniform(0.08, 0.14), rng.uniform(0.018, 0.028)]
    board = _thing("board", "box", [0.12, 0.14, 0.015], on=size[0] + rng.uniform(0.03, 0.09))
    return [_thing("jar", "cylinder", size, graspable=True, mass=0.2, friction=0.7), board]


def _crate(rng, name):
    size = [rng.uniform(0.07, 0.16), rng.uniform(0.07, 0.12), rng.uniform(0.03, 0.14)]
    return [_thing(name, "box", size, graspable=True, mass=rng.choice([0.2, 0.6, 1.2, 2.5, 5.0]), friction=0.6)]


_GROUPS = (
    _mesh,
    _mesh,
    _beaker_of_beads,
    _jar_under_a_board,
    _carton_and_glass,
    _bottle,
    _tub_with_an_egg,
    _cup_with_a_marble,
    _tile_on_a_cake,
    _tower,
    _block_beside_a_watch,
    lambda rng: [_thing("brick", "box", [0.05] * 3, graspable=True, mass=rng.uniform(0.6, 1.2), friction=0.8)],
    lambda rng: [_thing("bar", "box", [rng.uniform(0.16, 0.24), 0.025, 0.025], graspable=True, mass=0.3, friction=0.8)],
    lambda rng: [_thing("screen", "box", [0.1, 0.1, 0.01], touchable=True, max_force=rng.choice([5.0, 10.0]))],
    lambda rng: [_thing("pedestal", "box", [0.07, 0.07, rng.uniform(0.08, 0.16)])],
    lambda rng: [_thing("ball", "sphere", [0.02], pushable=True, graspable=True, mass=0.05)],
)


def _flask_that_hides_a_vase(rng):
    """Along x, which is turned to point away from the camera."""
    flask = _thing("flask", "cylinder", [0.22, 0.03], (-0.06, 0.0), graspable=True, mass=rng.uniform(0.2, 0.5))
    vase = _thing("vase", "cylinder", [0.07, 0.013], (0.07, 0.0), graspable=True, mass=0.05, max_force=50.0)
    return [entry | {"unknown": True} for entry in (flask, vase)]


class _Table:
    def __init__(self, arm, rng):
        self.arm, self.rng = arm, rng
        far = arm.reach[1]
        self.back, self.front = -0.3 * arm.scale, far * rng.uniform(1.0, 1.15)
        self.right, self.left = -far * rng.uniform(0.7, 0.9), far * rng.uniform(0.7, 0.9)
        size = [self.front - self.back, self.left - self.right, 0.1]
        middle = [(self.front + self.back) / 2, (self.left + self.right) / 2, -0.05]
        self.objects = [{"name": "table", "shape": "box", "size": size, "position": middle, "touchable": True}]
        # A small arm starts with its gripper down among the things.
        self._taken = [(arm.start, 0.035)] if arm.scale < 1.0 else []

    def _scaled(self, entry):
        scale = self.arm.scale
        lengths = {key: [scale * value for value in entry[key]] for key in ("size", "position") if key in entry}
        lengths |= {"scale": scale} if "mesh" in entry else {}
        others = {key: entry[key] * scale**power for key, power in (("wall", 1), ("mass", 3)) if key in entry}
        return entry | lengths | others

    def _spot(self, at_the_edge):
        distance, bearing = self.rng.uniform(*self.arm.reach), self.rng.uniform(-_SECTOR, _SECTOR)
        x, y = distance * math.cos(bearing), distance * math.sin(bearing)
        inset = self.rng.uniform(0.04, 0.07) * self.arm.scale
        return (x, self.rng.choice([self.right + inset, self.left - inset])) if at_the_edge else (x, y)

    def _fits(self, entry):
        (x, y, _), radius = entry["position"], radius_of(entry)
        on_it = x + radius < self.front and self.right + radius < y < self.left - radius
        in_reach = self.arm.reach[0] * 0.9 + radius / 2 < math.hypot(x, y) < self.arm.reach[1] * 1.05
        gap = 0.035 * self.arm.scale
        return on_it and in_reach and all(math.dist((x, y), at) > radius + other + gap for at, other in self._taken)

    def put(self, group, at_the_edge=False, away_from=None):
        """Somewhere free, turned at random. A group for which there is no room is left out."""
        group = [self._scaled(entry) for entry in group]
        for _ in range(200):
            x, y = self._spot(at_the_edge)
            yaw = self.rng.choice([0.0, math.pi / 2, self.rng.uniform(-math.pi, math.pi)])
            yaw = math.atan2(y - away_from[1], x - away_from[0]) if away_from else yaw
            cos, sin, turn = math.cos(yaw), math.sin(yaw), [0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)]
            placed = [
                entry | {"position": [x + cos * a - sin * b, y + sin * a + cos * b, z], "orientation": turn}
                for entry in group
                for a, b, z in [entry["position"]]
            ]
            if all(map(self._fits, placed)):
                self._taken += [(entry["position"][:2], radius_of(entry)) for entry in placed]
                self.objects += placed
                return


def rounded(value, places=6):
    """Plain, short numbers for files and calls."""
    if isinstance(value, dict):
        return {key: rounded(entry, places) for key, entry in value.items()}
    if isinstance(value, str | int) or value is None:
        return value
    return round(float(value), places) + 0.0 if isinstance(value, float) else [rounded(v, places) for v in value]


def scene_of(robot, seed):
    """The content of a scene file."""
    arm, rng = ARMS[robot], random.Random(f"scene {robot} {seed}")
    table, has_unknowns = _Table(arm, rng), arm.sees_depth and seed % _SCENES_WITH_UNKNOWNS == 2
    table.put([_thing("bin", "box", [0.16, 0.16, 0.04], wall=0.005)])
    table.put([_block(rng, "block", pushable=True)], at_the_edge=rng.random() < 0.6)
    table.put([_egg(rng)])
    for number in range(2 * arm.sucks):
        table.put(_crate(rng, f"crate_{number}"))
    if has_unknowns:
        table.put(_flask_that_hides_a_vase(rng), away_from=_CAMERA)
        table.put([_block(rng, "parcel", unknown=True)])
    for group in rng.sample(_GROUPS, _GROUPS_ON_A_TABLE - 2 * has_unknowns):
        table.put(group(rng))
    for entry in table.objects:
        # The manual asks for a tracker on whatever may be pushed.
        if entry.get("pushable") or (entry.get("graspable") and not entry.get("unknown") and rng.random() < 0.5):
            entry["tf_frame"] = entry["name"]
        entry["color"] = [round(rng.uniform(0.1, 0.9), 2) for _ in "rgb"]
    return {"format": 1, "complete": not has_unknowns, "objects": rounded(table.objects)}
