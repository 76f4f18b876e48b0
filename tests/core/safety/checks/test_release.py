"""What is let go must come to rest, and harm neither itself nor anything under it."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mcp_robot.model.geometry.transforms import to_matrix
from mcp_robot.model.objects.containers import is_inside
from mcp_robot.model.objects.supports import gap_between
from mcp_robot.safety.verifier.handling.release import ReleaseSite
from mcp_robot.safety.verifier.verify import verify_chunk
from tests.core.safety.checks.support import TABLE, margin, only
from tests.support.core import after_tasks, bodies_of, grip_chunk, plan_of, scene_objects, snapshot_of, thing
from tests.support.objects import BIN, CUBE, EGG, at, refused, to_pose
from tests.support.physics import Table

CAKE = thing("cake", "box", (0.07, 0.07, 0.04), (0.2, 0.45, 0.02), max_force=5.0)
TILE = thing("tile", "box", (0.06, 0.06, 0.01), (0.2, 0.45, 0.045), graspable=True, mass=0.02)


def opened(panda, item, *objects, width=0.08):
    """The verdict on opening fingers that hold an object just where it is."""
    snapshot = snapshot_of(panda, [item, *objects], width=0.04, held=item.name)
    return verify_chunk(panda, snapshot, grip_chunk(width, 30.0 * item.mass))


def under_the_hand(panda, item, drop):
    """The object in the ready hand, and a table that is so far below it."""
    x, y, z = snapshot_of(panda).robot.tool_pose.position
    half = item.size[0] if item.shape == "sphere" else item.size[2] / 2
    return at(item, x, y, z), thing("shelf", "box", (0.2, 0.2, 0.02), (x, y, z - half - drop - 0.01))


def test_a_lifted_egg_is_not_let_go_but_may_be_put_down():
    table = Table([TABLE, EGG])
    table.do("pick up the egg")
    violation = refused(table.do, "open the gripper")
    assert violation.code == "force_limit" and violation.value > 5.0 and "Put it down" in violation.message
    table.do("put it down")
    assert table.simulation.peak_force("egg") < 5.0
    assert table.position("egg")[2] == pytest.approx(0.022, abs=0.001)


@pytest.mark.parametrize("width", [0.08, 0.0405, 0.039])
def test_any_width_that_could_let_go_is_judged_as_a_release(panda, width):
    assert only(opened(panda, under_the_hand(panda, CUBE, 0.0)[0], width=width), "unsupported").bodies == ("cube",)


def test_a_sturdy_thing_may_fall_ten_centimetres_on_to_a_sturdy_one(panda):
    spare = margin(opened(panda, *under_the_hand(panda, CUBE, 0.099)), "release")
    assert spare.value == pytest.approx(0.001, abs=1e-4)
    violation = only(opened(panda, *under_the_hand(panda, CUBE, 0.102)), "unsupported")
    assert (violation.value, violation.limit) == (pytest.approx(0.102, abs=1e-4), 0.1)


def test_the_furthest_fall_that_an_egg_is_allowed_does_not_break_it(panda):
    def is_allowed(drop):
        return not opened(panda, *under_the_hand(panda, EGG, drop)).violations

    furthest = max(drop / 1e4 for drop in range(0, 60, 2) if is_allowed(drop / 1e4))
    table = Table([TABLE, EGG])
    table.simulation.data.qpos[-5] += furthest
    table.simulation.advance(200_000_000)
    assert furthest >= 0.001 and 0.06 * 9.81 < table.simulation.peak_force("egg") < 5.0


@pytest.mark.parametrize(
    ("place", "code"), [((0.42, -0.25, 0.12), "force_limit"), ((0.2, -0.68, 0.05), "unsupported")], ids=["egg", "edge"]
)
def test_a_cube_is_not_let_go_over_an_egg_or_beside_the_table(place, code):
    panda = bodies_of()
    there = after_tasks(panda, snapshot_of(panda, [TABLE, CUBE, EGG]), "pick up the cube", to_pose(*place))
    assert refused(plan_of, panda, there, "open the gripper").code == code


def test_it_is_not_let_go_with_its_centre_beyond_an_edge(panda):
    cube, shelf = under_the_hand(panda, CUBE, 0.001)
    x, y, _ = shelf.pose.position
    assert not opened(panda, cube, at(shelf, x + 0.09, y)).violations
    assert "fall off" in only(opened(panda, cube, at(shelf, x + 0.105, y)), "unsupported").message


def test_a_tall_thing_is_not_let_go_at_a_tilt(panda):
    tower, shelf = under_the_hand(panda, CUBE.but(size=(0.03, 0.04, 0.15)), 0.004)
    leaning = tower.but(pose=tower.pose.but(orientation=(0.0, math.sin(0.075), 0.0, math.cos(0.075))))
    assert not opened(panda, tower, shelf).violations
    assert "topple" in only(opened(panda, leaning, shelf), "unsupported").message


def overhanging(rng):
    """A box that is let go a little tilted, above a stand that is about as wide as itself, or narrower."""
    size, heading, tilt = rng.uniform(0.04, 0.18, 3), rng.uniform(0.0, math.tau), rng.uniform(0.02, 0.15)
    stand = thing("stand", "box", (*size[:2] * rng.uniform(0.3, 1.1, 2), 0.08), (1.5, 0.0, 0.04))
    place = 1.5 + rng.uniform(-0.25, 0.25) * stand.size[0], 0.0, 0.09 + size[2] / 2 + rng.uniform(0.0, 0.05)
    turn = Rotation.from_rotvec([tilt * math.cos(heading), tilt * math.sin(heading), 0.0]).as_quat()
    return thing("carton", "box", size, place, turn, graspable=True, mass=0.2, friction=1.0), stand


def test_what_may_be_let_go_above_a_narrow_stand_stays_on_it_in_mujoco(panda):
    rng, allowed = np.random.default_rng(0), 0
    for carton, stand in (overhanging(rng) for _ in range(300)):
        if not ReleaseSite(panda.robot.safety, snapshot_of(panda, [carton, stand]), "carton").hazards(carton):
            table, allowed = Table([carton, stand]), allowed + 1
            table.simulation.advance(800_000_000)
            assert table.position("carton")[2] == pytest.approx(0.08 + carton.size[2] / 2, abs=0.005), (carton, stand)
    assert allowed >= 25


def test_nothing_is_dropped_into_a_tub_in_which_an_egg_lies():
    panda, tub = bodies_of(), thing("tub", "box", (0.08, 0.08, 0.1), (0.45, 0.3, 0.05), wall=0.004)
    quail = thing("quail", "sphere", (0.015,), (0.45, 0.3, 0.019), graspable=True, mass=0.02, max_force=5.0)
    assert plan_of(panda, snapshot_of(panda, [TABLE, tub, CUBE]), "put the cube in the tub")
    violation = refused(plan_of, panda, snapshot_of(panda, [TABLE, tub, quail, CUBE]), "put the cube in the tub")
    assert (violation.code, violation.bodies) == ("force_limit", ("cube", "quail"))


def test_weight_goes_down_the_whole_chain_of_supports():
    brick = CUBE.but(name="brick", mass=1.0)
    violation = refused(Table([TABLE, CAKE, TILE, brick]).do, "put the brick on the tile")
    assert (violation.code, violation.bodies) == ("force_limit", ("brick", "cake"))
    assert violation.limit == pytest.approx(5.0 - 0.02 * 9.81)
    table = Table([TABLE, CAKE, TILE, CUBE])
    table.do("put the cube on the tile")
    assert table.position("cube")[2] == pytest.approx(0.07, abs=0.001) and table.simulation.peak_force("cake") < 5.0


def test_a_plank_is_not_loaded_beyond_what_it_lies_on(panda):
    cube, shelf = under_the_hand(panda, CUBE, 0.011)
    x, y, z = shelf.pose.position
    plank = thing("plank", "box", (0.3, 0.06, 0.01), (x - 0.12, y, z + 0.015), graspable=True, mass=0.02)
    assert not opened(panda, cube, plank, at(shelf, x - 0.08, y)).violations
    assert only(opened(panda, cube, plank, at(shelf, x - 0.15, y)), "unsupported").bodies == ("cube", "plank")


def test_each_thing_gets_a_free_spot_in_the_bin():
    panda, names = bodies_of(), ["red", "green", "blue", "white"]
    cubes = [at(CUBE, 0.5, -0.3 + 0.1 * index).but(name=name) for index, name in enumerate(names)]
    end = after_tasks(
        panda, snapshot_of(panda, [TABLE, BIN, *cubes]), *(f"put the {name} in the bin" for name in names)
    )
    assert [end.find(name).pose.position[2] for name in names] == pytest.approx([0.025] * 4, abs=1e-4)
    assert min(gap_between(end.find(a), end.find(b), 1.0) for a in names for b in names if a < b) > 0.002


def test_what_was_picked_up_may_be_let_go_again():
    table = Table([TABLE, CUBE])
    table.do("pick up the cube and open the gripper")
    assert table.position("cube") == pytest.approx(CUBE.pose.position, abs=0.005)


def test_a_block_is_lifted_off_the_loose_one_that_it_was_put_on():
    table = Table([TABLE, CUBE, at(CUBE, 0.5, 0.1).but(name="base", size=(0.06, 0.06, 0.04))])
    table.do("pick up the cube and move it 1 mm above the base and open the gripper")
    table.do("close the gripper")
    table.do("put the cube next to the base")
    assert table.position("cube")[2] == pytest.approx(0.02, abs=0.001)


@pytest.mark.parametrize("mass", [0.05, 0.38])
def test_a_fragile_surface_is_not_pressed_by_what_is_put_on_it(mass):
    screen = thing("screen", "box", (0.15, 0.15, 0.01), (0.5, 0.2, 0.005), touchable=True, max_force=5.0)
    table = Table([TABLE, screen, CUBE.but(mass=mass)])
    table.do("pick up the cube and move it above the screen")
    assert refused(table.move, 0.5, 0.2, 0.0301, linear=True).code in ("scene_collision", "force_limit")
    if mass < 0.1:
        table.do("put it down")
        assert mass * 9.81 <= table.simulation.peak_force("screen") < 5.0
    else:
        assert refused(table.do, "put it down").code == "force_limit"


def held_sideways():
    """Picks the cube up and rolls the hand on to its side, so that one finger is under the cube."""
    table = Table([thing("table", "box", (0.3, 0.3, 0.1), (0.5, 0.02, -0.05), touchable=True), CUBE])
    table.do("pick up the cube")
    table.move(0.5, 0.1, 0.11, orientation=(math.sqrt(0.5), 0.0, 0.0, math.sqrt(0.5)))
    assert abs(to_matrix(table.snapshot().robot.tool_pose)[2, 1]) > 0.99
    return table


def test_nothing_is_let_go_on_to_a_finger():
    violation = refused(held_sideways().do, "open the gripper")
    assert violation.code == "unsupported" and "finger" in violation.bodies[1]


def test_a_hand_that_lies_on_its_side_is_turned_down_to_place():
    table = held_sideways()
    table.do("put it on the table")
    assert table.position("cube")[2] == pytest.approx(0.02, abs=0.001)


def test_what_rests_on_the_rim_is_not_in_the_bin():
    assert is_inside(at(CUBE, 0.54, 0.39, 0.025), BIN)
    assert not is_inside(at(CUBE, 0.54, 0.39, 0.07 - 1e-4), BIN)


def test_the_refusal_to_drag_a_thing_down_from_its_support_says_what_to_do():
    table = Table(
        [
            TABLE,
            at(CUBE, 0.5, -0.05, 0.12),
            CUBE.but(name="carton", size=(0.08, 0.08, 0.1), pose=at(CUBE, 0.5, -0.05, 0.05).pose),
        ]
    )
    table.do({"skill": "move_to_pose", "position": (0.5, -0.05, 0.12)})
    table.do("close the gripper")
    assert "Lift it clear" in refused(table.move, 0.5, 0.15, 0.05).message
    table.move(0.5, -0.05, 0.14)
    assert table.move(0.5, 0.15, 0.05)


def test_what_would_not_stand_the_least_fall_is_kept_for_the_operator():
    table = Table([TABLE, CUBE.but(mass=0.15, max_force=5.0)])
    table.do("pick up the cube")
    violation = refused(table.do, "put it down")
    assert violation.code == "force_limit" and "ask the operator" in violation.message
    assert table.snapshot().robot.held == "cube" and table.simulation.peak_force("cube") < 5.0


@pytest.mark.parametrize("then", [["put it down"], ["go to ready", "put it in the bin"]])
def test_an_arm_that_cannot_level_a_leaning_tube_stands_it_as_it_is_held(then):
    tube = thing("tube", "cylinder", (0.06, 0.012), (0.16, -0.13, 0.03), graspable=True, mass=0.02)
    table = Table([*(item for item in scene_objects(bodies_of("so101"), "desktop") if not item.movable), tube], "so101")
    for task in ("pick up the tube", *then, "wait 1 second"):
        table.do(task)
    assert table.snapshot().robot.held is None
    assert to_matrix(table.simulation.object_pose("tube"))[2, 2] == pytest.approx(1.0, abs=1e-4)
