"""Short ways to write a motion and to ask the whole verifier about it."""

import numpy as np

from mcp_robot.safety.verifier.verify import verify_chunk
from tests.support.core import READY, after_plan, move_chunk, plan_of, snapshot_of, thing

TABLE = thing("table", "box", (1.3, 1.3, 0.1), (0.35, 0.0, -0.05), touchable=True)


def turned(base=READY, **joints):
    """A posture with some joints offset: turned(j1=0.5)."""
    offsets = np.zeros(len(base))
    for name, offset in joints.items():
        offsets[int(name[1:]) - 1] = offset
    return np.array(base) + offsets


def posture_at(bodies, x, y, z):
    plan = plan_of(bodies, snapshot_of(bodies), {"skill": "move_to_pose", "position": (x, y, z)})
    return np.array(after_plan(bodies, plan).robot.positions)


def judge(bodies, times, positions, velocities=None, accelerations=None, objects=(), start=None, **state):
    snapshot = snapshot_of(bodies, objects, positions[0] if start is None else start, **state)
    return verify_chunk(bodies, snapshot, move_chunk(bodies, times, positions, velocities, accelerations))


def only(verdict, code):
    """The first violation, when all have that code."""
    assert {violation.code for violation in verdict.violations} == {code}, verdict.violations
    return verdict.violations[0]


def margin(verdict, check):
    assert not verdict.violations, verdict.violations
    return next(entry for entry in verdict.margins if entry.check == check)
