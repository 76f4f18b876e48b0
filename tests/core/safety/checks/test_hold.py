"""What is held neither slides out nor pivots, and nothing else is taken along."""

import math

import pytest

from mcp_robot.model.geometry.transforms import to_matrix
from mcp_robot.model.prediction import with_robot
from mcp_robot.safety.verifier.verify import verify_chunk
from tests.core.safety.checks.support import TABLE, margin, only, turned
from tests.support.core import READY, after_tasks, bodies_of, grip_chunk, move_chunk, plan_of, snapshot_of, thing
from tests.support.objects import CUBE, at, refused, to_pose
from tests.support.physics import Table

BAR = thing("bar", "box", (0.24, 0.025, 0.025), (0.52, -0.4, 0.0125), graspable=True, mass=0.3, friction=0.8)


def holding(panda, item=CUBE, grip=3.0):
    x, y, z = snapshot_of(panda).robot.tool_pose.position
    return with_robot(snapshot_of(panda, [at(item, x, y, z)], width=0.04, held=item.name), grip_force=grip)


def swing(panda, seconds):
    return move_chunk(panda, [0.0, seconds], [READY, turned(j1=0.5)])


def test_a_grip_must_be_twice_what_would_just_hold(panda):
    just = 0.1 * 9.81 / (2 * 0.8)
    assert margin(verify_chunk(panda, holding(panda), swing(panda, 20.0)), "hold").value == pytest.approx(
        3.0 - 2 * just, abs=0.01
    )
    assert (
        "slip" in only(verify_chunk(panda, holding(panda, grip=1.9 * just), swing(panda, 20.0)), "force_limit").message
    )


def test_a_swing_that_would_throw_it_says_how_much_slower_will_do(panda):
    snapshot = holding(panda, grip=1.3)
    violation = only(verify_chunk(panda, snapshot, swing(panda, 0.5)), "force_limit")
    assert not verify_chunk(panda, snapshot, swing(panda, 0.5 * violation.slow_by)).violations


def test_the_grip_is_not_eased_in_mid_air(panda):
    assert not verify_chunk(panda, holding(panda), grip_chunk(0.0, 2.0)).violations
    only(verify_chunk(panda, holding(panda), grip_chunk(0.0, 0.5)), "force_limit")


def test_a_bar_that_is_gripped_far_off_centre_is_not_lifted():
    table = Table([TABLE, BAR])
    table.move(0.42, -0.4, 0.0125)
    table.do({"skill": "grip", "force": 20.0})
    violation = refused(table.move, 0.42, -0.4, 0.15)
    assert violation.code == "force_limit" and "pivot" in violation.message


def test_the_weakest_grip_that_may_lift_a_bar_off_centre_keeps_it_level():
    table = Table([TABLE, BAR])
    table.move(0.49, -0.4, 0.0125)
    table.do({"skill": "grip", "force": 5.0})
    needed = refused(table.do, to_pose(0.49, -0.4, 0.1, linear=True), 0.02).value
    table.do({"skill": "grip", "force": 1.1 * needed})
    table.do(to_pose(0.49, -0.4, 0.1, linear=True))
    table.do("wait 2 seconds")
    assert table.position("bar")[2] == pytest.approx(0.1, abs=0.002)
    assert math.acos(to_matrix(table.simulation.object_pose("bar"))[2, 2]) < 0.05


def test_fingers_that_squeeze_something_unknown_must_open_before_they_move(panda):
    squeezing = with_robot(snapshot_of(panda, width=0.04), squeezing=True, supported=True, grip_force=5.0)
    assert refused(plan_of, panda, squeezing, to_pose(0.4, 0.0, 0.5)).code == "grasp_failed"
    assert refused(after_tasks, panda, squeezing, "close the gripper", to_pose(0.4, 0.0, 0.5)).code == "grasp_failed"
    assert after_tasks(panda, squeezing, "open the gripper", to_pose(0.4, 0.0, 0.5))


def test_the_bottom_of_a_stack_is_not_lifted(panda):
    tall, coin = at(CUBE.but(size=(0.2, 0.04, 0.04)), 0.5, 0.0), at(CUBE.but(name="die"), 0.58, 0.0, 0.06)
    violation = refused(plan_of, panda, snapshot_of(panda, [TABLE, tall, coin]), "pick up the cube")
    assert (violation.code, violation.bodies) == ("unsupported", ("cube", "die"))
    gripped = after_tasks(panda, snapshot_of(panda, [TABLE, tall]), to_pose(0.47, 0.0, 0.02), "close the gripper")
    loaded = gripped.but(objects=(*gripped.objects, coin))
    assert refused(plan_of, panda, loaded, to_pose(0.47, 0.0, 0.1)).bodies == ("cube", "die")


def test_no_grasp_is_planned_that_would_close_on_air(panda):
    plank, lamp = at(CUBE.but(size=(0.2, 0.04, 0.04)), 0.5, 0.0), thing("lamp", "box", (0.04,) * 3, (0.58, 0.0, 0.066))
    assert (
        refused(plan_of, panda, snapshot_of(panda, [TABLE, plank, lamp]), "pick up the cube").code == "scene_collision"
    )


def test_what_the_agent_declared_is_weighed_before_it_is_carried():
    panda = bodies_of()
    declared = CUBE.but(added_by_agent=True, pushable=False)
    plan = plan_of(panda, snapshot_of(panda, [TABLE, declared]), "pick up the cube")
    assert [chunk.action.summary for chunk in plan.chunks[-3:]] == [
        "weigh cube",
        "grip cube for its weight",
        "lift cube",
    ]
    assert (
        "weighed" in only(verify_chunk(panda, holding(panda, declared, 20.0), swing(panda, 5.0)), "force_limit").message
    )
    assert not verify_chunk(panda, holding(panda, declared.but(weighed=True), 20.0), swing(panda, 5.0)).violations


def test_the_agent_cannot_declare_a_friction_that_loosens_the_hold(panda):
    def spare(friction):
        declared = CUBE.but(added_by_agent=True, weighed=True, friction=friction)
        return margin(verify_chunk(panda, holding(panda, declared), swing(panda, 20.0)), "hold").value

    assert spare(0.4) < spare(0.5) == spare(2.0)
