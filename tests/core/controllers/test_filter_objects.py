"""The filter keeps a controller from the harm to objects that the verifier keeps a plan from."""

import numpy as np
import pytest

from mcp_robot.controllers.interfaces import ToolTwist
from mcp_robot.controllers.loop import ControlLoop
from mcp_robot.controllers.rehearsal import admitted
from mcp_robot.model.geometry.transforms import angle_between, to_matrix
from mcp_robot.model.prediction import with_robot
from mcp_robot.model.reading import reading_of
from mcp_robot.safety.filters.arm.collision_constraint import CollisionConstraint
from mcp_robot.safety.filters.arm.safety_filter import SafetyFilter
from tests.core.controllers.test_filter import PANDA, drive, filter_at, gap_to, twist
from tests.core.safety.checks.support import TABLE
from tests.support.core import after_tasks, bodies_of, scene_objects, snapshot_of, thing
from tests.support.objects import CUBE, at, refused, to_pose
from tests.support.physics import Table
from tests.support.streaming import above_table, begin, constant, controller, module, setting, ticks, wave


def test_a_loose_object_is_not_touched_even_if_it_is_called_touchable():
    safety = filter_at(above_table(z=0.1), [TABLE, at(CUBE, 0.36, 0.0).but(touchable=True)], width=0.0)
    twist(safety, 200, 0, 0, -1.0)
    assert gap_to("cube", safety) > 0.002


def test_pressing_on_a_tile_is_limited_by_the_cake_under_it():
    cake = thing("cake", "box", (0.07, 0.07, 0.04), (0.36, 0.0, 0.02), max_force=5.0)
    tile = thing("tile", "box", (0.06, 0.06, 0.01), (0.36, 0.0, 0.045), touchable=True, mass=0.02)
    safety = filter_at(above_table(z=0.1), [TABLE, cake, tile], width=0.0)
    twist(safety, 300, 0, 0, -1.0)
    assert 1.0 < -gap_to("tile", safety) * 40_000 < 5.0 - 0.02 * 9.81


def test_a_weak_arm_presses_no_harder_than_its_motors_bear():
    so101 = bodies_of("so101")
    table = snapshot_of(so101, scene_objects(so101, "desktop")[:1], width=0.0)
    low = after_tasks(so101, table, to_pose(0.25, 0.0, 0.02))
    start = np.array(low.robot.positions)
    safety = SafetyFilter(so101, CollisionConstraint(so101, low), start, 0.0 * start)
    _, causes = drive(safety, 600, [0, 0, -0.05, 0, 0, 0], ToolTwist(so101.kinematics))
    force = np.linalg.norm(safety.constraint.spring_force(safety.position))
    assert "contact_force" in causes and 0.5 < force < 1.5 / 0.18


def test_shaking_does_not_turn_a_bar_that_is_held_off_centre():
    bar = thing("bar", "box", (0.24, 0.025, 0.025), (0.52, -0.2, 0.0125), graspable=True, mass=0.3, friction=0.8)
    table = Table([TABLE, bar])
    table.move(0.49, -0.2, 0.0125)
    table.do({"skill": "grip", "force": 22.0})
    table.do(to_pose(0.49, -0.2, 0.3, linear=True))
    simulation, shake = table.simulation, controller(module(setting(2, wave(1.0, 12.0))), "tool_twist", seconds=1.5)
    before, loop = to_matrix(simulation.object_pose("bar")), begin(table.bodies, simulation, shake)
    heights = [table.position("bar")[2] for _ in ticks(loop, simulation)]
    assert np.ptp(heights) > 0.01 and loop.deployment.stop_reason == "max_duration"
    assert angle_between(before, to_matrix(simulation.object_pose("bar"))) < 0.05


@pytest.mark.parametrize(
    ("state", "code"),
    [
        ({"squeezing": True, "supported": True}, "grasp_failed"),
        ({"squeezing": True}, "unsupported"),
        ({"held": "cube", "grip_force": 20.0}, "force_limit"),
    ],
)
def test_no_controller_starts_with_something_unknown_or_unweighed_in_the_hand(state, code):
    declared = at(CUBE, *snapshot_of(PANDA).robot.tool_pose.position).but(added_by_agent=True)
    snapshot = with_robot(snapshot_of(PANDA, [declared], width=0.04), **state)

    def start():
        wanted = admitted(PANDA, snapshot, controller(constant([0.1])))
        return ControlLoop(PANDA, CollisionConstraint(PANDA, snapshot), reading_of(PANDA.robot, snapshot), wanted)

    assert refused(start).code == code
