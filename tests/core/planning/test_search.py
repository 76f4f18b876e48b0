"""The search for a path, where random steps alone are slow."""

import itertools

import numpy as np

from mcp_robot.model.collision_scene import CollisionScene
from mcp_robot.planning.motion_planning.clearance import Clearance
from mcp_robot.planning.motion_planning.search import connect
from mcp_robot.planning.motion_planning.shortening import shortened
from tests.support.core import READY, after_plan, bodies_of, plan_of, snapshot_of, thing

FORWARD = (0.0, 0.7071068, 0.0, 0.7071068)
SHELVES = [thing(f"shelf{z}", "box", (0.3, 0.8, 0.02), (0.7, 0.0, z)) for z in (0.3, 0.6, 0.9)]


def length_of(path):
    return np.linalg.norm(np.diff(path, axis=0), axis=1).sum()


def test_the_hand_goes_from_inside_one_shelf_to_inside_the_next():
    bodies = bodies_of()
    snapshot = snapshot_of(bodies, SHELVES)
    for height in (0.45, 0.75):
        plan = plan_of(
            bodies, snapshot, {"skill": "move_to_pose", "position": (0.72, 0.0, height), "orientation": FORWARD}
        )
        snapshot = after_plan(bodies, plan)
        np.testing.assert_allclose(snapshot.robot.tool_pose.position, (0.72, 0.0, height), atol=1e-4)


def test_a_found_path_is_free_and_shortening_keeps_it_so():
    bodies, goal = bodies_of(), READY + np.eye(7)[0] * 1.6
    wall = thing("wall", "box", (0.2, 0.2, 0.8), (0.3, 0.3, 0.4))
    clearance = Clearance(CollisionScene(bodies, snapshot_of(bodies, [wall])), 0.0)
    clearance.between(READY, goal, 1.0)
    assert not clearance.is_free(READY, goal)
    for seed in range(5):
        rng = np.random.default_rng(seed)
        found = connect(clearance, READY, goal, rng)
        short = shortened(found, clearance.is_free, rng)
        assert length_of(short) < length_of(found)
        assert (short[0] == READY).all() and (short[-1] == goal).all()
        for start, end in itertools.pairwise(short):
            assert not any(clearance.obstruction(posture, "there") for posture in np.linspace(start, end, 50))
