"""Jobs of an arm with a suction cup."""

import itertools
import math

from scipy.spatial.transform import Rotation

from tests.harness.jobs.job import TABLE, Floor, Job, fixed, loose, task


def pallet(rng):
    """Five cartons go on to a pallet, four in a layer with 10 mm between them and one across those."""
    size, side = (rng.uniform(0.09, 0.13), rng.uniform(0.12, 0.16), rng.uniform(0.05, 0.1)), rng.choice([-1, 1])
    middle, floor = (rng.uniform(0.42, 0.5), side * rng.uniform(0.25, 0.33)), Floor(rng, 0.36, 0.72, 1.9)
    floor.taken.append((middle, 0.27))
    cartons = [
        loose(f"carton_{k}", "box", size, *floor.place(0.11), 0.0, rng.uniform(-3, 3), mass=rng.uniform(0.2, 1.5))
        for k in range(5)
    ]
    corners = itertools.product(
        *((at - length / 2 - 0.005, at + length / 2 + 0.005) for at, length in zip(middle, size[:2], strict=True))
    )
    goals = [*((corner, 0.0, 0.5) for corner in corners), (middle, math.pi / 2, 1.5)]

    def miss(things):
        for carton, (at, yaw, layers) in zip(cartons, goals, strict=True):
            thing = things[carton["name"]]
            off = math.dist(thing.position, (*at, 0.03 + layers * size[2]))
            turn = math.degrees((Rotation.from_euler("z", -yaw) * Rotation.from_matrix(thing.rotation)).magnitude())
            if off > 0.003 or turn > 2.0 or thing.gripped:
                return f"{carton['name']} is off by {off * 1e3:.1f} mm and {turn:.1f} degrees"
        return None

    steps = (
        {"skill": "place", "object": carton["name"], "position": at, "yaw": yaw}
        for carton, (at, yaw, _) in zip(cartons, goals, strict=True)
    )
    board = fixed("pallet", "box", (0.32, 0.38, 0.03), *middle)
    return Job("ur5_suction", [TABLE | {"position": [0.2, 0.0, -0.05]}, board, *cartons], [task(*steps)], miss)
