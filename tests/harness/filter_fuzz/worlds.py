"""Where the controllers start: a posture, a grip, and obstacles close by."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from mcp_robot.model.collision_scene import CollisionScene, separation
from mcp_robot.model.geometry.transforms import to_pose
from tests.support.core import READY, bodies_of, scene_objects, snapshot_of, thing
from tests.support.streaming import PlacedSimulation, above_table, items_of

_OBSTACLES = (
    ("cylinder", (0.5, 0.001)),
    ("box", (0.25, 0.25, 0.002)),
    ("box", (0.1, 0.15, 0.2)),
    ("sphere", (0.04,)),
    ("sphere", (0.003,)),
)
_FREE_AT_START = 0.015


@dataclass(frozen=True)
class World:
    robot: str
    simulation: PlacedSimulation
    held: str | None = None

    @property
    def bodies(self):
        return bodies_of(self.robot)


def _is_free(bodies, objects, positions, width):
    collision_scene = CollisionScene(bodies, snapshot_of(bodies, objects, positions, width))
    return (
        collision_scene.distances(collision_scene.place(collision_scene.start), collision_scene.everything, 1.0).min()
        >= _FREE_AT_START
    )


def _is_clear_of_the_robot(bodies, item, positions, width):
    """Of the links that never move, too."""
    frames, (solid,) = (
        bodies.kinematics.joint_frames(bodies.group.coordinates(positions, width)),
        bodies.of_object(item),
    )
    gaps = (separation(link, frames[link.joint] @ link.placement, solid, solid.placement)[0] for link in bodies.links)
    return min(gaps) >= 2 * _FREE_AT_START


def _obstacles(rng, bodies, positions, width, count):
    tool, found = bodies.kinematics.tool_at(positions)[:3, 3], []
    while len(found) < count:
        shape, size = _OBSTACLES[rng.integers(len(_OBSTACLES))]
        turn = rng.normal(size=4)
        # Some may be touched, and some of those are fragile.
        touch = (
            rng.choice([{}, {}, {"touchable": True}, {"touchable": True, "max_force": 12.0}]) if shape == "box" else {}
        )
        item = thing(
            f"obstacle{len(found)}", shape, size, tool + rng.normal(0, 0.17, 3), turn / np.linalg.norm(turn), **touch
        )
        found += [item] if _is_clear_of_the_robot(bodies, item, positions, width) else []
    return found


@cache
def open_world(robot, height=None):
    """Nothing is near the arm. With a height, the closed gripper points down at the table from there."""
    bodies = bodies_of(robot)
    items = items_of(bodies, bodies.robot.profile.default_scene)
    start = (above_table(z=height), 0.0) if height else ()
    return World(robot, PlacedSimulation(bodies.robot, items, *start))


@cache
def cluttered_world(number):
    rng = np.random.default_rng([1, number])
    kind = ("ready", "low", "random", "carrying", "low", "random", "ready", "talos")[number % 8]
    robot = "talos" if kind == "talos" else "panda"
    bodies, width = bodies_of(robot), 0.04 if kind == "carrying" else float(rng.choice([0.0, 0.08]))
    scene, positions = bodies.robot.profile.default_scene, READY
    if kind == "talos":
        positions, width = np.array(bodies.group.named_targets["ready"]), 0.0
    if kind == "low":
        positions = np.array(above_table(round(rng.uniform(0.3, 0.65), 3), 0.08, round(rng.uniform(0.03, 0.1), 3)))
    while kind == "random":
        positions = rng.uniform(bodies.group.lower, bodies.group.upper)
        if _is_free(bodies, scene_objects(bodies), positions, width):
            break
    extra = _obstacles(rng, bodies, positions, width, 4)
    if kind != "carrying":
        start = (positions, width if bodies.group.gripper else None)
        return World(robot, PlacedSimulation(bodies.robot, items_of(bodies, scene, extra), *start))
    pose = to_pose(bodies.kinematics.tool_at(positions))
    mass = float(rng.uniform(0.05, 1.0))
    load = thing(
        "load", "box", (0.04, 0.04, 0.06), pose.position, pose.orientation, graspable=True, mass=mass, friction=0.8
    )
    # As the planner would grip it.
    force = 3 * mass * (9.81 + 4.0) / (2 * 0.8)
    items = items_of(bodies, scene, [*extra, load])
    return World(robot, PlacedSimulation(bodies.robot, items, positions, width, force), "load")
