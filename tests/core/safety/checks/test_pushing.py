"""A pushed object slides. It does not topple, fall off, or run into anything, whichever tool moves the fingers."""

import pytest

from mcp_robot.model.geometry.transforms import to_matrix
from mcp_robot.safety.verifier.verify import verify_chunk
from tests.core.safety.checks.support import TABLE, only
from tests.support.core import after_plan, after_tasks, bodies_of, plan_of, scene_objects, snapshot_of, thing
from tests.support.objects import at, refused, to_pose
from tests.support.physics import Table

CUBE = thing("cube", "box", (0.04, 0.04, 0.04), (0.5, 0.0, 0.02), pushable=True)
CARTON = thing("carton", "box", (0.04, 0.06, 0.2), (0.52, 0.12, 0.1), pushable=True, mass=0.4)
GLASS = thing("glass", "cylinder", (0.06, 0.03), (0.72, 0.12, 0.03), max_force=5.0)


def push(panda, *objects, faster=1.0):
    """The verdict on a push that was planned for the cube alone."""
    plan = plan_of(panda, snapshot_of(panda, [TABLE, CUBE]), "push the cube 10 cm forward")
    ordinal = [chunk.action.effect for chunk in plan.chunks].index("push")
    chunk, path = plan.chunks[ordinal], plan.chunks[ordinal].trajectory
    path = path.but(
        times=tuple(time / faster for time in path.times),
        velocities=tuple(value * faster for value in path.velocities),
        accelerations=tuple(value * faster**2 for value in path.accelerations),
    )
    snapshot = after_plan(panda, plan, ordinal).but(objects=(TABLE, *objects))
    return verify_chunk(panda, snapshot, chunk.but(trajectory=path))


def shove(objects, start, end, **turn):
    """Plans closed fingers going straight from one point to another."""
    panda = bodies_of()
    there = after_tasks(panda, snapshot_of(panda, [TABLE, *objects]), "close the gripper", to_pose(*start, **turn))
    return plan_of(panda, there, to_pose(*end, linear=True, **turn), 0.03)


def test_only_a_pushable_object_gives_way_and_only_slowly(panda):
    assert not push(panda, CUBE).violations
    only(push(panda, CUBE.but(pushable=False)), "scene_collision")
    only(push(panda, CUBE, faster=1.75), "scene_collision")


def test_it_may_not_be_pushed_into_anything(panda):
    egg = thing("egg", "sphere", (0.01,), (0.625, 0.0, 0.01), graspable=True)
    assert only(push(panda, CUBE, egg), "scene_collision").bodies == ("cube", "egg")


def test_it_must_yield_to_a_small_force(panda):
    assert only(push(panda, CUBE.but(mass=8.4)), "force_limit").value == pytest.approx(0.5 * 8.4 * 9.81)


def test_a_tall_carton_is_pushed_low_and_stays_upright():
    table = Table([TABLE, CARTON, GLASS])
    table.do("push the carton 5 cm forward")
    assert table.position("carton") == pytest.approx((0.57, 0.12, 0.1), abs=0.004)
    assert to_matrix(table.simulation.object_pose("carton"))[2, 2] > 0.9999
    assert table.simulation.peak_force("glass") == 0.0


def test_fingers_that_meet_it_high_up_are_refused():
    violation = refused(shove, [CARTON], (0.46, 0.12, 0.18), (0.54, 0.12, 0.18))
    assert (violation.code, violation.limit) == ("unsupported", pytest.approx(0.8 * 0.02 / 0.5))


def test_fingers_may_not_shove_it_off_the_table_as_the_skill_may_not():
    cube = at(CUBE, 0.25, -0.58)
    start, far, flat_on = (0.25, -0.52, 0.02), (0.25, -0.66, 0.02), (0.5**0.5, -(0.5**0.5), 0.0, 0.0)
    assert refused(shove, [cube], start, far).code == "unsupported"
    assert shove([cube], start, (0.25, -0.6, 0.02), orientation=flat_on)
    violation = refused(shove, [cube], start, far, orientation=flat_on)
    assert violation.code == "unsupported" and "off its support" in violation.message


def test_it_is_not_left_on_the_brink_but_may_be_pushed_back_from_there(panda):
    def pushed(y, way):
        return plan_of(panda, snapshot_of(panda, [TABLE, at(CUBE, 0.25, y)]), f"push the cube {way}")

    assert pushed(-0.55, "9 cm right") and pushed(-0.646, "3 cm left")
    assert "off its support" in refused(pushed, -0.55, "9.6 cm right").message


def test_what_carries_something_is_not_pushed(panda):
    top = thing("top", "box", (0.04, 0.04, 0.04), (0.5, 0.0, 0.06), graspable=True)
    assert refused(plan_of, panda, snapshot_of(panda, [TABLE, CUBE, top]), "push the cube").code == "unsupported"
    egg = thing("egg", "sphere", (0.005,), (0.51, 0.0, 0.045), graspable=True)
    assert only(push(panda, CUBE, egg), "unsupported").bodies == ("cube", "egg")


def test_a_ball_is_not_sent_rolling_towards_an_edge():
    ball = thing("ball", "sphere", (0.02,), (0.25, -0.45, 0.02), pushable=True, measured=True)
    assert shove([at(ball, 0.45, 0.0)], (0.45, 0.06, 0.02), (0.45, 0.0, 0.02))
    assert refused(shove, [at(ball, 0.25, -0.55)], (0.25, -0.49, 0.02), (0.25, -0.55, 0.02)).code == "unsupported"


def test_an_untracked_thing_is_not_pushed_where_nobody_could_tell_its_pose():
    start, end = (0.44, 0.025, 0.02), (0.52, 0.025, 0.02)
    assert shove([CUBE.but(measured=True)], start, end)
    assert refused(shove, [CUBE], start, end).code == "not_permitted"


@pytest.mark.parametrize(("way", "end"), [("forward", (0.25, -0.06)), ("left", (0.22, -0.03))])
def test_tapered_fingers_push_a_small_cube_without_rolling_it_over(way, end):
    table = Table(scene_objects(bodies_of("so101"), "desktop"), "so101")
    table.do(f"push the cube 3 cm {way}")
    assert table.position("cube")[:2] == pytest.approx(end, abs=0.005)
    assert to_matrix(table.simulation.object_pose("cube"))[2, 2] > 0.9999


@pytest.mark.parametrize("weak", ["cube", "screen"])
def test_what_is_fragile_or_lies_on_something_fragile_is_not_pushed(weak):
    """Though 0.6 N slides this cube, the fingers wedge it against the screen with 18 N."""
    screen = thing("screen", "box", (0.1, 0.1, 0.01), (0.44, -0.04, 0.005), touchable=True)
    cube = at(CUBE.but(mass=0.075, friction=0.8), 0.44, -0.04, 0.03)
    table = Table([TABLE, *(item.but(max_force=10.0) if item.name == weak else item for item in (screen, cube))])
    violation = refused(table.do, "push the cube 3 cm forward", 1.0)
    assert (violation.code, violation.limit) == ("force_limit", pytest.approx(10.0, abs=0.8))
    assert table.simulation.peak_force(weak) < 10.0
