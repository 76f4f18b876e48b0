"""How fast and how hard a motion is."""

import numpy as np
import pytest

from mcp_robot.safety.authority.intensity import intensity_of
from tests.core.safety.checks.support import TABLE, posture_at, turned
from tests.support.core import READY, bodies_of, move_chunk, plan_of, scene_objects, snapshot_of


def test_the_speed_is_that_of_the_fastest_part():
    panda = bodies_of(exact=True)
    whirl = move_chunk(panda, [0, 1], [READY, turned(j7=1.0)])
    # A cubic peaks at 1.5 rad/s, and the hand reaches some 10 cm from the joint's axis.
    assert 1.5 * 0.1 < intensity_of(panda, snapshot_of(panda), [whirl]).speed < 1.5 * 0.125


def test_the_force_is_that_of_a_grip_or_a_press():
    panda = bodies_of(exact=True)
    plan = plan_of(panda, snapshot_of(panda, scene_objects(panda)), "pick up the cube with 23 N")
    found = intensity_of(panda, plan.snapshot, plan.chunks)
    assert found.grip == 23 and found.press < 1

    above, lower = (posture_at(panda, 0.5, 0.0, z) for z in (0.05, 0.04))
    forces = []
    for depth in (0.0, 0.0005):
        raised = TABLE.but(pose=TABLE.pose.but(position=(0.35, 0.0, -0.018 + depth)))
        press = move_chunk(panda, [0, 2], np.array([above, lower]))
        forces.append(intensity_of(panda, snapshot_of(panda, [raised], above), [press]).press)
    assert forces[0] > 0 and forces[1] - forces[0] == pytest.approx(0.0005 * 40_000, rel=0.01)
