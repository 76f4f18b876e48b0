"""Space that no camera has seen into is avoided, or entered slowly."""

import numpy as np
import pytest

from mcp_robot.safety.filters.arm.collision_constraint import CollisionConstraint
from mcp_robot.safety.verifier.handling.release import ReleaseSite
from mcp_robot.safety.verifier.verify import verify
from mcp_robot.world.occupancy import within
from mcp_robot.world.perception.scan import Scan
from mcp_robot.world.perception.survey import survey
from tests.core.safety.checks.support import TABLE, posture_at
from tests.core.world.perception.table import SeenTable
from tests.support.core import codes, plan_of, snapshot_of, thing
from tests.support.objects import BIN, CUBE, at, refused, to_pose

BOTTLE = thing("bottle", "cylinder", (0.22, 0.03), (0.5, 0.1, 0.11), graspable=True, mass=0.4)
VASE = thing("vase", "cylinder", (0.06, 0.015), (0.299, 0.28, 0.03))
DOWN = {"orientation": (1.0, 0.0, 0.0, 0.0)}
# On the table, and nearer to the camera than its picture begins.
OUT_OF_VIEW = 0.68, -0.4, 0.02


@pytest.fixture(scope="module")
def shaded():
    (table := SeenTable([TABLE, BIN], [BOTTLE, VASE])).look()
    return table


def kind_at(snapshot, *point):
    unseen = [group for group in snapshot.clutter if group.unseen and within(np.array([point]), [group])[0]]
    return "seen" if not unseen else "slow" if all(group.may_be_entered for group in unseen) else "obstacle"


def test_the_hand_keeps_out_of_a_shadow_whatever_is_declared_in_it(shaded):
    shaded.model.add(at(CUBE, 0.27, 0.24).but(name="ghost"))
    now = shaded.look()
    assert not within(np.array([VASE.pose.position]), [group for group in now.clutter if not group.unseen])[0]
    closed = now.but(robot=now.robot.but(gripper_width=0.0))
    for z in (0.04, 0.06):
        violation = refused(plan_of, shaded.bodies, closed, to_pose(0.299, 0.28, z, **DOWN))
        assert violation.code == "scene_collision" and violation.bodies[1].startswith("space that no camera has seen")
    assert plan_of(shaded.bodies, closed, to_pose(0.5, -0.1, 0.02, **DOWN)).chunks[0].duration < 3.0
    shaded.model.remove("ghost", "")


def test_nothing_is_dropped_into_a_shadow(shaded):
    site = ReleaseSite(shaded.bodies.robot.safety, shaded.snapshot(), "cube")
    assert codes(site.hazards(at(CUBE, 0.29, 0.27, 0.115))) == {"unsupported"}
    assert not site.hazards(at(CUBE, 0.5, -0.1, 0.05))


def test_what_is_outside_the_picture_is_entered_slowly_and_left_straight_up_at_any_speed(shaded):
    bodies, now = shaded.bodies, shaded.snapshot()
    assert kind_at(now, *OUT_OF_VIEW) == "slow"
    above = snapshot_of(bodies, now.objects, posture_at(bodies, *OUT_OF_VIEW[:2], 0.2))
    task, blind = to_pose(*OUT_OF_VIEW, linear=True), above.but(clutter=now.clutter)
    (hasty,), (careful,) = (plan_of(bodies, world, task).chunks for world in (above, blind))
    (violation,) = verify(bodies, blind, [hasty]).violations
    assert (violation.code, violation.limit) == ("scene_collision", bodies.robot.safety.unseen_speed)
    assert violation.slow_by * hasty.duration > careful.duration > 2 * hasty.duration
    inside = snapshot_of(bodies, now.objects, posture_at(bodies, *OUT_OF_VIEW)).but(clutter=now.clutter)
    rising, leaning = (plan_of(bodies, inside, to_pose(x, -0.4, 0.2, linear=True)).chunks[0] for x in (0.68, 0.67))
    assert leaning.duration > 2 * rising.duration


def test_a_controller_takes_all_of_it_for_an_obstacle(shaded):
    now = shaded.snapshot()
    slow = tuple(group for group in now.clutter if group.may_be_entered)
    pairs = [len(CollisionConstraint(shaded.bodies, now.but(clutter=clutter))._pairs) for clutter in (slow, ())]
    assert pairs[0] > pairs[1]


def test_a_new_thing_casts_a_shadow_where_all_was_seen_and_takes_it_along():
    empty, laid = SeenTable([TABLE]), SeenTable([TABLE], [BOTTLE])

    def kind_after(shown):
        survey(Scan(empty.bodies, empty.snapshot(), shown.view()), empty.model, is_complete=False)
        return kind_at(empty.snapshot(), *VASE.pose.position)

    assert [kind_after(table) for table in (empty, laid, empty)] == ["seen", "obstacle", "seen"]


def test_noise_does_not_change_it():
    table = SeenTable([TABLE, BIN], [BOTTLE, CUBE])
    first = table.look().clutter
    for _ in range(4):
        table.simulation.advance(10_000_000)
        assert table.look().clutter == first


def test_a_complete_scene_has_none():
    assert SeenTable([TABLE, BIN, BOTTLE], is_complete=True).look().clutter == ()
