"""Closing fingers crush nothing, and ram nothing into anything."""

import pytest

from tests.core.safety.checks.support import TABLE
from tests.support.core import after_tasks, bodies_of, plan_of, snapshot_of, thing
from tests.support.objects import EGG, refused, to_pose
from tests.support.physics import Table

BLOCK = thing("block", "box", (0.04, 0.04, 0.05), (0.5, 0.15, 0.025), graspable=True, friction=0.8)
WATCH = thing("watch", "box", (0.04, 0.04, 0.025), (0.5, 0.195, 0.0125), max_force=5.0)


def close_at(objects, position, **details):
    panda = bodies_of()
    there = after_tasks(panda, snapshot_of(panda, [TABLE, *objects]), to_pose(*position))
    return plan_of(panda, there, {"skill": "close", **details})


def test_the_hardest_grip_that_an_egg_is_allowed_does_not_break_it():
    table = Table([TABLE, EGG])
    table.move(*EGG.pose.position)
    assert refused(table.do, {"skill": "grip", "force": 5.0}).limit == 4.0
    table.do({"skill": "grip", "force": 4.0})
    assert 3.9 < table.simulation.peak_force("egg") < 5.0


def test_a_declared_lid_does_not_shield_the_egg_under_it():
    lid = thing("lid", "box", (0.05, 0.05, 0.01), (0.42, -0.25, 0.05), graspable=True, mass=0.3, added_by_agent=True)
    violation = refused(close_at, [EGG, lid], (0.42, -0.25, 0.04))
    assert (violation.code, violation.limit) == ("force_limit", 4.0) and "egg" in violation.bodies


def test_a_declared_thing_is_no_stop_for_fingers_that_would_close_on_the_operators():
    vase = thing("vase", "cylinder", (0.03, 0.012), (0.5, 0.0, 0.015))
    lid = thing("lid", "box", (0.05, 0.05, 0.01), (0.5, 0.0, 0.04), graspable=True, added_by_agent=True)
    violation = refused(close_at, [vase, lid], (0.5, 0.0, 0.025))
    assert violation.code == "scene_collision" and "not where it was declared" in violation.message


def test_closing_off_centre_is_judged_as_a_push():
    assert close_at([BLOCK], (0.5, 0.166, 0.042))
    assert close_at([BLOCK, WATCH], (0.5, 0.15, 0.042))
    violation = refused(close_at, [BLOCK, WATCH], (0.5, 0.166, 0.042))
    assert (violation.code, violation.bodies) == ("scene_collision", ("block", "watch"))


def test_a_ball_is_not_squeezed_out_by_the_edges_of_the_pads():
    assert refused(close_at, [EGG], (0.42, -0.25, 0.0445)).code in ("unsupported", "scene_collision")
    assert close_at([EGG], (0.42, -0.25, 0.03)).chunks[0].action.object == "egg"


@pytest.mark.parametrize("turn", [0.15, 0.3])
def test_a_box_that_the_pads_would_turn_must_have_room_to(turn):
    askew = BLOCK.but(
        pose=BLOCK.pose.but(orientation=(0.0, 0.0, turn / 2, (1 - turn * turn / 4) ** 0.5)), measured=True
    )
    near = WATCH.but(pose=WATCH.pose.but(position=(0.549, 0.15, 0.0125)))
    assert close_at([askew], (0.5, 0.15, 0.04))
    assert refused(close_at, [askew, near], (0.5, 0.15, 0.04)).bodies == ("block", "watch")
