"""A look confirms, corrects or contradicts what is believed, and only a confirmed support bears anything."""

import math

import pytest

from mcp_robot.contracts.calls import GetSnapshot
from mcp_robot.contracts.execution import Outcome
from mcp_robot.contracts.planning import Placement
from mcp_robot.model.objects.supports import gap_between
from mcp_robot.safety.monitors.postconditions import as_confirmed
from mcp_robot.safety.verifier.checks.handling.release import Release
from mcp_robot.safety.verifier.handling.release import ReleaseSite
from mcp_robot.safety.verifier.motion import Motion
from tests.core.safety.checks.support import TABLE
from tests.core.world.perception.table import SeenTable
from tests.core.world.test_grasp_estimation import Hand
from tests.support.cameras import profile_with
from tests.support.core import bodies_of, codes, grip_chunk, scene_objects, snapshot_of, thing
from tests.support.objects import BIN, CUBE, at, refused

BLOCK = thing("block", "box", (0.04, 0.05, 0.03), (0.5, -0.05, 0.015), graspable=True, friction=0.8)
BALL = thing("ball", "sphere", (0.022,), (0.5, -0.05, 0.022), graspable=True)
CAN = thing("can", "cylinder", (0.08, 0.02), (0.5, -0.05, 0.04), graspable=True)
SHELF = thing("shelf", "box", (0.15, 0.15, 0.02), (0.5, -0.3, 0.2))


def told_of_a_move(item, really, *others):
    """The robot believes that it has left the operator's object at its place, but it is elsewhere, or nowhere."""
    table = SeenTable([TABLE, BIN], [*really, *others], is_complete=True, believed=[item])
    table.model.note(GetSnapshot(pushed=item.name, pushed_to=item.pose.position))
    return table


def turned(item, *orientation):
    return item.but(pose=item.pose.but(orientation=orientation))


@pytest.mark.parametrize("item", [BLOCK, BALL, CAN, at(BLOCK, 0.45, 0.3, 0.02)], ids=["box", "ball", "can", "in a bin"])
def test_what_is_where_it_was_put_is_measured_and_keeps_its_exact_pose(item):
    table = told_of_a_move(item, [item])
    assert not table.snapshot().find(item.name).measured
    assert table.look().find(item.name) == item.but(measured=True)


@pytest.mark.parametrize(
    ("item", "real"),
    [
        (BLOCK, turned(at(BLOCK, 0.54, -0.025), 0.0, 0.0, 0.2588, 0.9659)),
        (BLOCK, at(BLOCK, 0.5, -0.035)),
        (BALL, at(BALL, 0.42, -0.2)),
        (CAN, turned(at(CAN, 0.56, -0.05, 0.02), 0.0, 0.7071, 0.0, 0.7071)),
    ],
    ids=["bounced", "slid", "rolled", "toppled"],
)
def test_the_next_look_finds_what_did_not_stay_where_it_was_put(item, real):
    table = told_of_a_move(item, [real])
    found = table.look().find(item.name)
    assert found.measured and math.dist(found.pose.position, table.position(item.name)) < 0.006
    table.simulation.advance(10_000_000)
    assert table.look().find(item.name) == found


def test_what_has_vanished_is_missing_and_its_placement_has_failed():
    table, done = told_of_a_move(BLOCK, [], at(CAN, 0.6, 0.05)), Outcome(chunk_id="", status="succeeded")
    placement = Placement(object="block", relation="on", target="table", position=BLOCK.pose.position)
    assert as_confirmed(done, placement, table.snapshot()) == done.but(unverified=("block is on table",))
    now = table.look()
    assert now.find("block") == BLOCK.but(missing=True)
    assert codes(as_confirmed(done, placement, now).violations) == {"grasp_failed"}
    # The scene was said to be complete, but it is not any more.
    assert now.clutter


def test_what_is_only_hidden_is_neither_measured_nor_missing_nor_taken_for_its_twin():
    wall, twin = thing("wall", "box", (0.02, 0.16, 0.15), (0.58, -0.1, 0.075)), at(BLOCK, 0.5, -0.28).but(name="twin")
    assert told_of_a_move(BLOCK, [BLOCK], wall, twin).look().find("block") == BLOCK


@pytest.mark.parametrize(
    ("real", "is_a_support"),
    [
        ([SHELF], True),
        ([], False),
        ([at(SHELF, 0.5, -0.3, 0.19)], False),
        ([SHELF.but(size=(0.06, 0.15, 0.02))], False),
    ],
    ids=["there", "absent", "lower", "narrower"],
)
def test_nothing_is_put_on_a_declared_shelf_until_depth_has_shown_it(real, is_a_support):
    # In a complete scene, a wrong shelf is not refused as an obstacle already.
    table, task = SeenTable([TABLE, CUBE], real, is_complete=not is_a_support), "put the cube on the shelf"
    table.model.add(SHELF.but(top_seen=True))
    if is_a_support:
        assert (outcome := table.do(task)).status == "succeeded" and not outcome.unverified
        assert table.position("cube")[2] == pytest.approx(0.23, abs=0.001)
    else:
        assert refused(table.do, task).code == "unsupported" and table.snapshot().robot.held is None


@pytest.mark.parametrize("is_there", [True, False])
def test_without_depth_the_wrench_feels_for_the_shelf_before_the_fingers_open(tmp_path, is_there):
    profile = profile_with(tmp_path / "robot.yaml", depth_topic=None).with_suffix("")
    table = SeenTable([TABLE, CUBE], [SHELF] * is_there, robot=profile)
    table.model.add(SHELF)
    if is_there:
        assert (outcome := table.do("put the cube on the shelf")).status == "succeeded" and not outcome.unverified
        assert table.snapshot().find("cube").pose.position == pytest.approx(table.position("cube"), abs=0.001)
    else:
        assert "felt nothing" in refused(table.do, "put the cube on the shelf").message
        assert "Neither depth nor touch" in refused(table.do, "open the gripper").message
        assert table.snapshot().robot.held == "cube"
    assert table.position("cube")[2] == pytest.approx(0.23, abs=0.001)


def test_with_no_sensor_for_it_only_a_fall_that_would_be_harmless_is_risked():
    arm = bodies_of("so101")
    cube = thing("cube", "box", (0.025,) * 3, (0.22, -0.06, 0.0125), graspable=True, mass=0.02)
    desk = [item for item in scene_objects(arm, "bare_desk") if item.wall is None]

    def hazards(height):
        step = thing("step", "box", (0.06, 0.06, height), (0.22, 0.05, height / 2), added_by_agent=True)
        site = ReleaseSite(arm.robot.safety, snapshot_of(arm, [*desk, cube, step]), "cube")
        return codes(site.hazards(at(cube, 0.22, 0.05, height + 0.0135)))

    assert (hazards(0.025), hazards(0.12)) == (set(), {"unsupported"})


def test_a_ball_that_was_declared_as_a_box_has_no_top():
    (table := SeenTable([TABLE], [BALL, at(BLOCK, 0.5, -0.2)])).declare("ball", BALL.pose.position)
    table.declare("block", (0.5, -0.2))
    assert [(item.measured, item.top_seen) for item in map(table.look().find, ("ball", "block"))] == [
        (True, False),
        (True, True),
    ]


@pytest.mark.parametrize(("pull", "hazards"), [(0.98, {"unsupported"}), (0.0, set())])
def test_touch_confirms_a_support_too(pull, hazards):
    (hand := Hand(at(CUBE, 0.5, 0.0), agents=[SHELF])).grasp()
    hand.at(0.3, pull=0.98)
    now = hand.at(0.23, y=-0.3, pull=pull)
    assert codes(Release().run(Motion(hand.bodies, now, grip_chunk(0.08, 20.0))).violations) == hazards


@pytest.mark.long
def test_one_cube_of_a_heap_in_the_bin_is_not_the_heap_in_the_bin():
    tote = thing("tote", "box", (0.3, 0.3, 0.06), (0.52, -0.1, 0.03), wall=0.005)
    cube = thing("a", "box", (0.04,) * 3, (0.5, -0.1, 0.025), graspable=True, friction=0.8)
    on_top = at(cube, 0.5, -0.1, 0.0626).but(name="d", size=(0.035,) * 3)
    heap = [cube, at(cube, 0.5, -0.059).but(name="b"), at(cube, 0.5, -0.141).but(name="c"), on_top]
    (table := SeenTable([TABLE, tote, at(BIN, 0.4, 0.38)], heap)).declare("heap", cube.pose.position, as_one=True)
    outcome = table.do("put the heap in the bin")
    assert (outcome.status, codes(outcome.violations)) == ("failed", {"grasp_failed"})
    assert table.position("d")[1] > 0.28 and table.snapshot().find("heap").missing


@pytest.mark.long
def test_three_things_go_into_one_bin_side_by_side_and_are_where_the_scene_has_them():
    things = [
        turned(thing("a", "box", (0.04,) * 3, (0.6, -0.15, 0.02)), 0.0, 0.0, 0.2588, 0.9659),
        thing("c", "sphere", (0.022,), (0.55, 0.0, 0.022)),
        thing("e", "cylinder", (0.04, 0.022), (0.62, 0.14, 0.02)),
    ]
    table = SeenTable([TABLE, at(BIN, 0.4, 0.38)], [item.but(graspable=True, friction=0.8) for item in things])
    for item in things:
        table.declare(f"thing_{item.name}", item.pose.position)
        assert (outcome := table.do(f"put thing_{item.name} in the bin")).status == "succeeded", outcome.violations
        assert not outcome.unverified
    believed = [table.look().find(f"thing_{item.name}") for item in things]
    for item, belief in zip(things, believed, strict=True):
        assert belief.measured and math.dist(belief.pose.position, table.position(item.name)) < 0.01
        assert all(gap_between(belief, other, 0.0) > -0.005 for other in believed if other is not belief)


def test_fingers_that_centre_an_untracked_object_correct_its_pose():
    table = SeenTable([TABLE, BLOCK], is_complete=True)
    table.move(0.5, -0.042, 0.015, orientation=(1.0, 0.0, 0.0, 0.0))
    table.do({"skill": "close"})
    held = table.snapshot().held_object
    assert held.pose.position == pytest.approx(table.position("block"), abs=0.001)
    assert held.pose.position[1] == pytest.approx(-0.042, abs=0.001)


def test_an_untracked_object_follows_a_push_and_is_then_looked_at():
    table = SeenTable([TABLE, BLOCK.but(pushable=True)], is_complete=True)
    assert (outcome := table.do("push the block 4 cm forward")).status == "succeeded" and not outcome.unverified
    assert table.snapshot().find("block").pose.position == pytest.approx(table.position("block"), abs=0.003)
    assert table.position("block")[0] == pytest.approx(0.54, abs=0.003)


def test_a_ball_that_was_declared_too_wide_is_not_carried_off():
    table = SeenTable([TABLE], [BALL.but(mass=0.05, friction=0.8)])
    table.model.add(BALL.but(size=(0.0325,), pose=BALL.pose.but(position=(0.5, -0.05, 0.0325))))
    table.move(0.5, -0.05, 0.035, orientation=(1.0, 0.0, 0.0, 0.0))
    assert refused(table.do, {"skill": "close"}).code == "grasp_failed"
    assert "Open the gripper" in refused(table.move, 0.5, -0.05, 0.25).message
    table.do({"skill": "open"})
    table.move(0.5, -0.05, 0.25)
    assert table.position("ball")[2] == pytest.approx(0.022, abs=0.001)


@pytest.mark.long
def test_blocks_that_the_camera_has_found_can_be_stacked():
    places = {"a": (0.5, -0.05), "b": (0.45, -0.22), "c": (0.6, 0.1)}
    table = SeenTable([TABLE], [at(CUBE, *place).but(name=name) for name, place in places.items()])
    for name, place in zip(("red", "blue", "green"), places.values(), strict=True):
        table.declare(name, place)
    for task in ("put the blue on the red", "put the green on the blue"):
        assert (outcome := table.do(task)).status == "succeeded" and not outcome.unverified
    assert table.position("c") == pytest.approx((0.5, -0.05, 0.1), abs=0.005)
