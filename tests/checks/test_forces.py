"""Grip force, contact force and pushing."""

import pytest

from mcp_robot.safety.verifier import verify_chunk
from tests.checks.support import TABLE, judge, margin, only, posture_at
from tests.support.core import after_plan, grip_chunk, plan_of, snapshot_of, thing

TIPS_BELOW_TOOL = 0.0095


def test_the_grip_is_limited_to_100_newtons(panda):
    assert margin(verify_chunk(panda, snapshot_of(panda), grip_chunk(0.0, 100.0)), "grip_force").value == 0.0
    violation = only(verify_chunk(panda, snapshot_of(panda), grip_chunk(0.0, 100.001)), "force_limit")
    assert (violation.value, violation.limit, violation.unit) == (100.001, 100.0, "N")


def test_a_fragile_object_is_found_between_the_fingers_by_geometry_alone(panda):
    tool = snapshot_of(panda).robot.tool_pose.position
    egg = thing("egg", "sphere", (0.022,), (tool[0], tool[1] + 0.005, tool[2]), graspable=True, max_force=5.0)
    assert only(verify_chunk(panda, snapshot_of(panda, [egg]), grip_chunk(0.0, 5.1)), "force_limit").limit == 5.0
    assert not verify_chunk(panda, snapshot_of(panda, [egg]), grip_chunk(0.0, 5.0)).violations
    assert not verify_chunk(panda, snapshot_of(panda, [egg]), grip_chunk(0.06, 50.0)).violations
    held = snapshot_of(panda, [egg], width=0.044, held="egg")
    only(verify_chunk(panda, held, grip_chunk(0.044, 50.0)), "force_limit")


@pytest.mark.parametrize(("surface", "depth", "limit"), [(TABLE, 0.001, 40.0), (TABLE.but(max_force=8.0), 0.0002, 8.0)])
def test_pressing_on_a_surface_is_limited_by_force(panda, surface, depth, limit):
    def pressed(by):
        return judge(
            panda, [0, 2], [posture_at(panda, 0.5, 0.0, z) for z in (0.02, TIPS_BELOW_TOOL - by)], objects=[surface]
        )

    assert not pressed(depth - 0.0001).violations
    violation = only(pressed(depth + 0.0001), "force_limit")
    assert (violation.value, violation.limit) == (pytest.approx(limit + 4.0, abs=0.5), limit)


class TestPushing:
    CUBE = thing("cube", "box", (0.04, 0.04, 0.04), (0.5, 0.0, 0.02), pushable=True)

    def push(self, panda, *objects, faster=1.0):
        plan = plan_of(panda, snapshot_of(panda, [TABLE, self.CUBE]), "push the cube 10 cm forward")
        ordinal = [chunk.action.effect for chunk in plan.chunks].index("push")
        chunk, path = plan.chunks[ordinal], plan.chunks[ordinal].trajectory
        path = path.but(
            times=tuple(time / faster for time in path.times),
            velocities=tuple(value * faster for value in path.velocities),
            accelerations=tuple(value * faster**2 for value in path.accelerations),
        )
        return verify_chunk(
            panda, after_plan(panda, plan, ordinal).but(objects=(TABLE, *objects)), chunk.but(trajectory=path)
        )

    def test_only_a_pushable_object_gives_way_and_only_slowly(self, panda):
        assert not self.push(panda, self.CUBE).violations
        only(self.push(panda, self.CUBE.but(pushable=False)), "scene_collision")
        only(self.push(panda, self.CUBE, faster=1.75), "scene_collision")

    def test_it_may_not_be_pushed_into_anything(self, panda):
        egg = thing("egg", "sphere", (0.01,), (0.625, 0.0, 0.01), graspable=True)
        assert only(self.push(panda, self.CUBE, egg), "scene_collision").bodies == ("cube", "egg")

    def test_it_must_yield_to_a_small_force(self, panda):
        assert only(self.push(panda, self.CUBE.but(mass=10.0)), "force_limit").value == pytest.approx(0.5 * 10 * 9.81)
