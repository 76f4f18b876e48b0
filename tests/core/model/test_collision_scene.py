"""The two bounds that the collision proof rests on."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcp_robot.model.collision_scene import CollisionScene
from tests.support.core import bodies_of, scene_objects, snapshot_of, thing

SEEDS = st.integers(0, 2**32)


def scene_and_posture(name, seed):
    bodies, rng = bodies_of(name), np.random.default_rng(seed)
    group, turn = bodies.group, rng.normal(size=4)
    x = group.coordinates(rng.uniform(group.lower, group.upper), rng.uniform(0, group.open_width))
    objects = [thing("rod", "cylinder", (0.5, 0.01), rng.uniform(-0.5, 0.5, 3), turn / np.linalg.norm(turn))]
    if group.gripper:
        objects += [
            *scene_objects(bodies),
            thing("stick", "box", (0.3, 0.02, 0.02), bodies.kinematics.tool_pose(x)[:3, 3]),
        ]
    return (
        CollisionScene(
            bodies,
            snapshot_of(bodies, objects, x[group.joint_columns], group.width_in(x), "stick" if group.gripper else None),
        ),
        x,
        rng,
    )


@pytest.mark.parametrize("robot", ["panda", "talos"])
@settings(max_examples=40)
@given(seed=SEEDS)
def test_the_cheap_bound_never_exceeds_the_distance(robot, seed):
    collision_scene, x, _ = scene_and_posture(robot, seed)
    frames, pairs = collision_scene.place(x), collision_scene.everything
    assert (
        collision_scene.distances(frames, pairs, 0.0) <= collision_scene.distances(frames, pairs, np.inf) + 2e-6
    ).all()


@pytest.mark.parametrize("robot", ["panda", "talos"])
@settings(max_examples=40)
@given(seed=SEEDS)
def test_no_distance_changes_faster_than_its_reach_allows(robot, seed):
    collision_scene, x, rng = scene_and_posture(robot, seed)
    step = np.eye(len(x))[rng.integers(len(x))] * rng.normal(scale=0.05)
    before, after = (
        collision_scene.distances(collision_scene.place(at), collision_scene.everything, np.inf) for at in (x, x + step)
    )
    apart = (before > 0) & (after > 0)
    assert (np.abs(after - before) <= collision_scene.reach @ np.abs(step) + 4e-6)[apart].all()


def test_a_distance_does_not_depend_on_earlier_queries():
    collision_scene, x, _ = scene_and_posture("panda", 1)
    first, _, again = (
        collision_scene.distances(collision_scene.place(at), collision_scene.everything, np.inf)
        for at in (x, x * 0.5, x)
    )
    assert first.tobytes() == again.tobytes()
