"""Things that can break, fall, topple or pivot, and a way to have a task refused."""

import pytest

from mcp_robot.contracts.violations import Refusal
from tests.support.core import thing

CUBE = thing("cube", "box", (0.04,) * 3, (0.5, -0.05, 0.02), graspable=True, pushable=True, friction=0.8)
EGG = thing("egg", "sphere", (0.022,), (0.42, -0.25, 0.022), graspable=True, mass=0.06, friction=0.6, max_force=5.0)
BIN = thing("bin", "box", (0.2, 0.2, 0.05), (0.45, 0.3, 0.025), wall=0.005)


def at(item, x, y, z=None):
    """The same thing somewhere else, and as high up as before unless `z` is given."""
    return item.but(pose=item.pose.but(position=(x, y, item.pose.position[2] if z is None else z)))


def to_pose(x, y, z, **details):
    return {"skill": "move_to_pose", "position": (x, y, z), **details}


def refused(function, *arguments, **keywords):
    """The first violation of a call that must be refused."""
    with pytest.raises(Refusal) as refusal:
        function(*arguments, **keywords)
    return refusal.value.violations[0]
