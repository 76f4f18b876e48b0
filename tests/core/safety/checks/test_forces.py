"""Grip force, contact force, and what contact adds to torque."""

import numpy as np
import pytest

from mcp_robot.contracts.violations import Refusal
from mcp_robot.model.reading import Reading
from mcp_robot.safety.monitors.tracking import TrajectoryMonitor
from mcp_robot.safety.verifier.motion import Motion
from mcp_robot.safety.verifier.verify import verify_chunk
from tests.core.safety.checks.support import TABLE, judge, margin, only, posture_at, turned
from tests.support.core import READY, bodies_of, grip_chunk, move_chunk, scene_objects, snapshot_of, thing
from tests.support.objects import CUBE, EGG, at, to_pose
from tests.support.physics import Table

TIPS_BELOW_TOOL = 0.0095


def test_the_grip_is_limited_to_100_newtons(panda):
    assert margin(verify_chunk(panda, snapshot_of(panda), grip_chunk(0.0, 100.0)), "grip_force").value == 0.0
    violation = only(verify_chunk(panda, snapshot_of(panda), grip_chunk(0.0, 100.001)), "force_limit")
    assert (violation.value, violation.limit, violation.unit) == (100.001, 100.0, "N")


def test_a_fragile_object_is_found_between_the_fingers_by_geometry_alone(panda):
    tool = snapshot_of(panda).robot.tool_pose.position
    egg = thing("egg", "sphere", (0.022,), (tool[0], tool[1] + 0.005, tool[2]), graspable=True, max_force=5.0)
    assert only(verify_chunk(panda, snapshot_of(panda, [egg]), grip_chunk(0.0, 4.1)), "force_limit").limit == 4.0
    assert not verify_chunk(panda, snapshot_of(panda, [egg]), grip_chunk(0.0, 4.0)).violations
    assert not verify_chunk(panda, snapshot_of(panda, [egg]), grip_chunk(0.06, 50.0)).violations
    held = snapshot_of(panda, [egg], width=0.044, held="egg")
    only(verify_chunk(panda, held, grip_chunk(0.0, 50.0)), "force_limit")


@pytest.mark.parametrize(("surface", "depth", "limit"), [(TABLE, 0.001, 40.0), (TABLE.but(max_force=8.0), 0.0002, 8.0)])
def test_pressing_on_a_surface_is_limited_by_force(panda, surface, depth, limit):
    def pressed(by):
        return judge(
            panda, [0, 2], [posture_at(panda, 0.5, 0.0, z) for z in (0.02, TIPS_BELOW_TOOL - by)], objects=[surface]
        )

    assert not pressed(depth - 0.0001).violations
    violation = only(pressed(depth + 0.0001), "force_limit")
    assert (violation.value, violation.limit) == (pytest.approx(limit + 4.0, abs=0.5), limit)


SCREEN = thing("screen", "box", (0.12, 0.12, 0.01), (0.3, 0.35, 0.005), touchable=True, max_force=5.0)


def press_in_steps(table, x, y, start, step):
    """Goes down until it is refused, and gives that refusal."""
    table.do("close the gripper")
    table.move(x, y, start)
    with pytest.raises(Refusal) as refusal:
        for count in range(1, 60):
            table.do(to_pose(x, y, start - count * step, linear=True), 0.02)
    return refusal.value.violations[0]


@pytest.mark.parametrize(("item", "top"), [(EGG, 0.044), (SCREEN, 0.01)], ids=["egg", "screen"])
def test_small_steps_get_no_fresh_allowance(item, top):
    table = Table([TABLE, item])
    violation = press_in_steps(table, *item.pose.position[:2], top + TIPS_BELOW_TOOL + 0.0008, 0.00015)
    assert item.name in violation.bodies
    assert table.snapshot().robot.tool_pose.position[2] < top + TIPS_BELOW_TOOL + 0.0004
    assert table.simulation.peak_force(item.name) < 5.0


def test_pressing_counts_towards_the_torque_of_a_weak_arm():
    so101 = bodies_of("so101")
    table = Table(scene_objects(so101, "desktop")[:1], "so101")
    assert press_in_steps(table, 0.25, 0.0, 0.009, 0.0001).code == "torque_limit"
    assert table.simulation.peak_force("table") > 1.0
    assert np.abs(table.simulation.efforts[:5]).max() < 1.5


def felt(panda, snapshot, force):
    """What the monitor makes of a force on a slowly moving arm that began without one."""
    start = np.array(snapshot.robot.positions)
    motion = Motion(panda, snapshot, move_chunk(panda, [0.0, 9.0], [start, turned(start, j7=0.01)]))

    def reading(newtons):
        wrench, frame = np.array([newtons, 0, 0, 0, 0, 0.0]), panda.robot.group().tool_frame
        return Reading(0, start, 0 * start, snapshot.robot.gripper_width, wrench=wrench, wrench_frame=frame)

    return TrajectoryMonitor(motion, reading(0.0)).check(0.0, reading(force))


def test_the_monitor_goes_by_the_weakest_body_that_the_tool_touches(panda):
    touching = snapshot_of(panda, [TABLE, SCREEN], posture_at(panda, 0.3, 0.35, 0.01 + TIPS_BELOW_TOOL), width=0.0)
    assert not felt(panda, touching, 4.9)
    assert [(violation.code, violation.limit) for violation in felt(panda, touching, 5.1)] == [("force_limit", 5.0)]


def test_a_declared_mass_does_not_hide_a_bump(panda):
    def holding(**properties):
        cube = at(CUBE.but(mass=2.0, **properties), *snapshot_of(panda).robot.tool_pose.position)
        return snapshot_of(panda, [cube], READY, width=0.04, held="cube")

    assert not felt(panda, holding(), 30.0)
    assert [violation.limit for violation in felt(panda, holding(added_by_agent=True), 30.0)] == [15.0]
