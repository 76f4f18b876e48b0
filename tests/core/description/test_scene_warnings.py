"""`doctor` tells of loose objects that could not stand as a scene has them."""

import pytest

from mcp_robot_bringup.doctor.scene import check_scene
from tests.core.safety.checks.support import TABLE
from tests.support.core import bodies_of, scene_objects
from tests.support.objects import CUBE, EGG, at


@pytest.mark.parametrize(
    ("item", "problem"),
    [
        (at(CUBE, 0.5, 0.0, 0.0), "cube is partly inside table."),
        (at(CUBE, 0.5, 0.0, 0.1), "cube rests on nothing."),
        (EGG.but(mass=60.0), "egg has more weight to bear than its max_force of 5 N."),
    ],
)
def test_a_mistake_is_named(item, problem):
    assert [finding.problem for finding in check_scene([TABLE, item])] == [problem]


@pytest.mark.parametrize(("robot", "scene"), [("panda", "tabletop"), ("so101", "desktop"), ("tiago", "room")])
def test_the_bundled_scenes_have_none(robot, scene):
    assert not list(check_scene(scene_objects(bodies_of(robot), scene)))
