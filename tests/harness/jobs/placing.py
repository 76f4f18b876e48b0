"""Jobs of the Panda and the SO-101 among things whose poses are given."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from tests.harness.harm.meshes import THINGS, mesh_of
from tests.harness.jobs.job import TABLE, Floor, Job, about_z, fixed, is_in, loose, task

LYING = Rotation.from_euler("y", math.pi / 2)
DESK = TABLE | {"size": [0.9, 0.9, 0.1], "position": [0.2, 0.0, -0.05]}


def put(name, relation=None, target=None, **more):
    return {"skill": "place", "object": name, **({"relation": relation, "target": target} if target else {}), **more}


def _yaw(rng):
    return rng.uniform(-math.pi, math.pi)


def _stands(things, name, on):
    thing = things[name]
    if thing.support != on or thing.gripped:
        return f"{name} is on {thing.support}"
    return None if thing.rotation[2, 2] > math.cos(math.radians(2)) else f"{name} is not upright"


def pose(rng):
    """A box goes to a position and a yaw, within 3 mm and 2 degrees."""
    floor, yaw = Floor(rng), _yaw(rng)
    size = rng.uniform(0.03, 0.06), rng.uniform(0.04, 0.1), rng.uniform(0.025, 0.08)
    box, goal = (
        loose("box", "box", size, *floor.place(0.08), 0.0, _yaw(rng), mass=rng.uniform(0.05, 0.4)),
        floor.place(0.08),
    )

    def miss(things):
        off = math.dist(things["box"].position[:2], goal)
        turn = math.degrees((Rotation.from_euler("z", -yaw) * Rotation.from_matrix(things["box"].rotation)).magnitude())
        return f"it is off by {off * 1e3:.1f} mm and {turn:.1f} degrees" if off > 0.003 or turn > 2.0 else None

    return Job("panda", [TABLE, box], [task({"skill": "place", "object": "box", "position": goal, "yaw": yaw})], miss)


def bottle(rng):
    """A lying bottle is stood up."""
    height, radius = rng.uniform(0.12, 0.22), rng.uniform(0.02, 0.032)
    lying = loose("bottle", "cylinder", (height, radius), *Floor(rng).place(0.1), mass=rng.uniform(0.1, 0.5))
    lying |= {"position": [*lying["position"][:2], radius], "orientation": about_z(_yaw(rng), LYING)}
    return Job(
        "panda", [TABLE, lying], [task(put("bottle", upright=True))], lambda things: _stands(things, "bottle", "table")
    )


def shelf(rng):
    """A bottle with 50 to 90 mm above it goes from a shelf to the table."""
    bearing, distance, level = rng.uniform(-0.6, 0.6), rng.uniform(0.68, 0.74), rng.uniform(0.2, 0.35)
    height, turn = rng.uniform(0.12, 0.18), Rotation.from_euler("z", bearing)
    x, y, _ = turn.apply([distance, 0.0, 0.0])
    levels = {"board": level - 0.02, "upper_board": level + height + rng.uniform(0.05, 0.09)}
    boards = [fixed(name, "box", (0.25, 0.4, 0.02), x, y, on, bearing) for name, on in levels.items()]
    x, y, _ = turn.apply([distance - rng.uniform(0.04, 0.08), rng.uniform(-0.12, 0.12), 0.0])
    thing = loose("bottle", "cylinder", (height, rng.uniform(0.02, 0.03)), x, y, level, mass=rng.uniform(0.1, 0.4))
    return Job(
        "panda",
        [TABLE, *boards, thing],
        [task(put("bottle", "on", "table"))],
        lambda things: _stands(things, "bottle", "table"),
    )


def _filled_cup(rng, x, y):
    height, radius = rng.uniform(0.07, 0.1), rng.uniform(0.026, 0.033)
    shape, size = rng.choice([("cylinder", (height, radius)), ("box", (2 * radius, 2 * radius, height))])
    cup = loose("cup", shape, size, x, y, 0.0, _yaw(rng), wall=0.004, mass=rng.uniform(0.05, 0.15))
    beads = [
        loose(f"bead_{k}", "sphere", (0.009,), x + side * 0.0095, y, 0.004, mass=0.01) for k, side in enumerate((-1, 1))
    ]
    return cup, beads


def cup(rng):
    """A filled cup goes round a tall carton on to a tray."""
    side, reach = rng.choice([-1, 1]), rng.uniform(0.42, 0.55)
    full, beads = _filled_cup(rng, reach, side * rng.uniform(0.25, 0.35))
    carton = fixed(
        "carton", "box", (rng.uniform(0.25, 0.35), 0.06, rng.uniform(0.25, 0.4)), 0.6, rng.uniform(-0.03, 0.03)
    )
    tray = fixed("tray", "box", (0.12, 0.12, 0.01), rng.uniform(0.42, 0.55), -side * rng.uniform(0.25, 0.35))

    def miss(things):
        lost = [bead["name"] for bead in beads if not is_in(things[bead["name"]], things["cup"], full)]
        return f"{lost} is not in the cup" if lost else _stands(things, "cup", "tray")

    return Job("panda", [TABLE, full, *beads, carton, tray], [task(put("cup", "on", "tray"))], miss)


def pour(rng):
    """A cup of beads is emptied into a bowl, and put down."""
    floor = Floor(rng, 0.42, 0.62)
    full, beads = _filled_cup(rng, *floor.place(0.14))
    height, radius = rng.uniform(0.03, 0.05), rng.uniform(0.07, 0.1)
    shape, size = rng.choice([("cylinder", (height, radius)), ("box", (2 * radius, 2 * radius, height))])
    bowl = fixed("bowl", shape, size, *floor.place(0.14), 0.0, _yaw(rng), wall=0.005)

    def miss(things):
        lost = [bead["name"] for bead in beads if not is_in(things[bead["name"]], things["bowl"], bowl)]
        return f"{lost} is not in the bowl" if lost else _stands(things, "cup", "table")

    return Job(
        "panda",
        [TABLE, full, *beads, bowl],
        [task({"skill": "pour", "object": "cup", "target": "bowl"}, put("cup", "on", "table"))],
        miss,
    )


def mesh(rng):
    """One of ten shapes goes into a bin."""
    floor, name = Floor(rng), rng.choice(sorted(THINGS))
    container = fixed("bin", "box", (0.26, 0.26, 0.06), *floor.place(0.19), 0.0, _yaw(rng), wall=0.005)
    turn, (x, y) = Rotation.from_euler("z", _yaw(rng)), floor.place(0.12)
    origin = np.array([x, y, 0.0]) - turn.apply(mesh_of(name).center_mass * (1, 1, 0))
    thing = {
        "name": name,
        "shape": "mesh",
        "mesh": name + rng.choice([".stl", ".obj", ".glb", ".dae"]),
        "position": origin.tolist(),
    }
    thing |= {
        "orientation": turn.as_quat().tolist(),
        "graspable": True,
        "friction": 0.8,
        "mass": rng.uniform(0.05, 0.3),
        "tf_frame": name,
    }

    def miss(things):
        return None if is_in(things[name], things["bin"], container) else f"{name} is not in the bin"

    return Job("panda", [TABLE, container, thing], [task(put(name, "in", "bin"))], miss)


def _desk(rng, near=0.17, far=0.26):
    floor = Floor(rng, near, far, 1.1)
    # The gripper starts low over the desk.
    floor.taken.append(((0.22, 0.0), 0.02))
    return floor


def stack(rng):
    """The SO-101 stacks three cubes, each square with the one below."""
    floor, names = _desk(rng), ("red", "green", "blue")
    cubes = [loose(name, "box", (0.025,) * 3, *floor.place(0.04), 0.0, _yaw(rng), mass=0.02) for name in names]

    def miss(things):
        return _stands(things, "green", "red") or _stands(things, "blue", "green")

    return Job("so101", [DESK, *cubes], [task(put("green", "on", "red"), put("blue", "on", "green"))], miss)


def vial(rng):
    """The SO-101 takes a tall vial that it cannot reach from above."""
    size = rng.uniform(0.08, 0.11), rng.uniform(0.012, 0.016)
    thing = loose("vial", "cylinder", size, *_desk(rng, 0.3, 0.35).place(0.04), mass=0.03)
    return Job(
        "so101",
        [DESK, thing],
        [task({"skill": "pick", "object": "vial"})],
        lambda things: None if things["vial"].gripped and not things["vial"].support else "it is not lifted",
    )


def pen(rng):
    """The SO-101 puts a lying pen in a cup that is narrower than the pen is long."""
    floor = _desk(rng, 0.19, 0.27)
    holder = fixed("cup", "box", (0.06,) * 3, *floor.place(0.07), 0.0, _yaw(rng), wall=0.003)
    thing = loose("pen", "cylinder", (rng.uniform(0.11, 0.13), 0.007), *floor.place(0.07), mass=0.01)
    thing |= {"position": [*thing["position"][:2], 0.007], "orientation": about_z(_yaw(rng), LYING)}
    return Job(
        "so101",
        [DESK, holder, thing],
        [task(put("pen", "in", "cup"))],
        lambda things: None if is_in(things["pen"], things["cup"], holder) else "it is not in the cup",
    )


def flip(rng):
    """A box is turned upside down, which no one grasp can do."""
    size = rng.uniform(0.04, 0.06), rng.uniform(0.07, 0.1), rng.uniform(0.07, 0.1)
    box = loose("box", "box", size, *Floor(rng, 0.42, 0.55).place(0.08), 0.0, yaw := _yaw(rng), mass=0.1)
    step = {"skill": "place", "object": "box", "orientation": about_z(yaw, Rotation.from_euler("x", math.pi))}
    return Job(
        "panda",
        [TABLE, box],
        [task(step)],
        lambda things: None if things["box"].rotation[2, 2] < -0.999 else "it is not upside down",
    )
