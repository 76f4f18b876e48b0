"""What depth adds to a snapshot, and what the gate makes of it."""

import itertools

import numpy as np
import pytest

from mcp_robot.contracts.violations import Refusal
from mcp_robot.contracts.world import Clutter
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.description.scene_file import is_complete
from mcp_robot.errors import ConfigError
from mcp_robot.model.collision_scene import CollisionScene
from mcp_robot.model.geometry.transforms import to_matrix
from mcp_robot.safety.authority.state_staleness import changes
from mcp_robot.safety.verifier.allowed_collisions import AllowedCollisions
from mcp_robot.safety.verifier.verify import verify
from mcp_robot.world.bounding_boxes import enclosing
from mcp_robot.world.perception.detecting import detect
from mcp_robot.world.world_model import WorldModel
from tests.core.world.perception.support import PANDA, Watched
from tests.support.cameras import write
from tests.support.core import after_plan, codes, plan_of, thing

BLOCK = thing("block", "box", (0.04, 0.04, 0.04), (0.5, -0.05, 0.02), (0.0, 0.0, 0.2588, 0.9659), graspable=True)
TOWER = thing("tower", "box", (0.1, 0.06, 0.25), (0.5, 0.08, 0.125), (0.0, 0.0, 0.3827, 0.9239))
LAMP = thing("lamp", "box", (0.1, 0.1, 0.02), (0.65, -0.1, 0.3))


@pytest.fixture
def world():
    return Watched()


def test_the_robot_and_the_operators_objects_are_not_clutter():
    (world := Watched("tabletop")).scan()
    assert world.snapshot().clutter == ()


def test_a_thing_is_covered_with_its_hidden_side_and_little_more(world):
    world.scan(TOWER, LAMP)
    frame = to_matrix(TOWER.pose)
    for corner in itertools.product((-0.05, 0.0, 0.05), (-0.03, 0.0, 0.03), (-0.115, 0.0, 0.125)):
        assert world.covers((frame @ (*corner, 1))[:3])
    assert not any(world.covers((frame @ (*beside, 1))[:3]) for beside in ((0.08, 0, 0), (0, -0.06, 0), (0, 0, 0.15)))
    assert world.covers(LAMP.pose.position) and not world.covers((0.65, -0.1, 0.12))


def test_what_hangs_is_an_obstacle_but_does_not_stand_on_the_table(world):
    ((found, _),) = detect(world.scan(BLOCK, LAMP), np.zeros((180, 240, 3), np.uint8))
    assert (found.color, found.object.pose.position) == ("black", pytest.approx(BLOCK.pose.position, abs=0.003))


def test_noise_does_not_change_a_snapshot_and_only_seeing_through_clears_it(world):
    world.scan(BLOCK, TOWER)
    first = world.snapshot()
    for _ in range(3):
        world.scan(BLOCK, TOWER)
    assert world.snapshot().id == first.id
    world.scan(covered=np.s_[:, :])
    assert world.snapshot().id == first.id
    world.scan(TOWER)
    assert world.covers(TOWER.pose.position) and not world.covers(BLOCK.pose.position)
    assert codes(changes(PANDA.group, first, world.snapshot())) == {"stale_state"}
    world.scan()
    assert world.snapshot().clutter == ()


def test_however_few_the_boxes_they_hold_every_point():
    cloud = np.column_stack([np.random.default_rng(0).uniform(-1, 1, (5000, 3)), np.full(5000, 0.01)])
    boxes = enclosing(cloud, 7).reshape(-1, 2, 3)
    inside = (boxes[:, None, 0] <= cloud[:, :3] - 0.01) & (cloud[:, :3] + 0.01 <= boxes[:, None, 1])
    assert len(boxes) == 7 and inside.all(axis=2).any(axis=0).all()


def test_the_verifier_refuses_a_plan_that_was_made_without_looking(world):
    plan = plan_of(PANDA, world.snapshot(), {"skill": "move_to_pose", "position": (0.5, 0.08, 0.2)})
    world.scan(TOWER)
    assert codes(verify(PANDA, world.snapshot(), plan.chunks).violations) == {"scene_collision"}


def test_only_the_fingers_may_enter_what_is_seen_of_a_declared_object_and_nothing_once_it_is_removed(world):
    def may_touch():
        collision_scene = CollisionScene(PANDA, world.snapshot())
        pairs = [pair for pair in collision_scene.everything if " at [" in collision_scene.names(pair)[1]]
        assert pairs
        return {
            collision_scene.names(pair)[0]
            for pair in np.array(pairs)[AllowedCollisions(collision_scene).may_touch[pairs]]
        }

    world.scan(BLOCK)
    world.model.add(BLOCK)
    assert [group.under for group in world.snapshot().clutter] == ["block"]
    assert may_touch() == {"panda_leftfinger", "panda_rightfinger"}
    plan = plan_of(PANDA, world.snapshot(), "pick up the block")
    assert after_plan(PANDA, plan).clutter == ()
    world.model.remove("block", "")
    assert may_touch() == set() and codes(verify(PANDA, world.snapshot(), plan.chunks).violations) == {
        "scene_collision"
    }


def test_declaring_a_part_of_something_large_does_not_let_the_hand_in(world):
    world.scan(TOWER)
    world.model.add(thing("crumb", "box", (0.03, 0.03, 0.03), (0.5, 0.08, 0.235), graspable=True))
    with pytest.raises(Refusal, match=r"scene_collision.*something undeclared"):
        plan_of(PANDA, world.snapshot(), "pick up the crumb")


def test_a_held_object_may_not_be_set_down_on_clutter(world):
    world.model.add(BLOCK)
    holding = after_plan(PANDA, plan_of(PANDA, world.snapshot(), "pick up the block"))
    lowering = plan_of(PANDA, holding, "put it down").chunks
    mat = Clutter(boxes=(0.4, -0.15, -0.01, 0.6, 0.05, 0.001))
    violations = verify(PANDA, holding.but(clutter=(mat,)), lowering).violations
    assert "block" in {violation.bodies[0] for violation in violations}


@pytest.mark.parametrize(("real", "is_held"), [(0.032, True), (0.049, True), (0.02, False), (0.0, False)])
def test_the_fingers_correct_a_declared_width_by_a_centimetre_at_most(world, real, is_held):
    world.scan(BLOCK)
    world.model.add(BLOCK)
    plan = plan_of(PANDA, world.snapshot(), "pick up the block")
    there = after_plan(PANDA, plan, len(plan.chunks) - 2).robot.positions
    assert world.snapshot(there, real or 0.045).robot.held is None
    now = world.snapshot(there, real, force=5.0)
    assert (now.robot.held == "block", now.clutter == ()) == (is_held, is_held)
    assert sorted(now.find("block").size) == pytest.approx(sorted([0.04, 0.04, real if is_held else 0.04]), abs=1e-4)


@pytest.mark.parametrize(
    ("position", "size", "other"),
    [((0.42, -0.25, 0.03), 0.06, "egg"), ((0.42, -0.25, 0.022), 0.01, "egg"), ((0.6, 0.1, 0.015), 0.04, "table")],
)
def test_something_graspable_may_not_overlap_the_operators_objects(position, size, other):
    world, item = Watched("tabletop"), thing("mine", "box", (size,) * 3, position)
    with pytest.raises(Refusal, match=f"not_permitted: mine would overlap the operator's {other}"):
        world.model.add(item.but(graspable=True))
    world.model.add(item)


@pytest.mark.parametrize(
    ("said", "hides", "latency", "expected"),
    [({}, False, 0.0, True), ({}, True, 0.0, False), ({}, False, 0.2, False), ({"complete": True}, False, 0.2, True)],
)
def test_when_depth_is_consulted(tmp_path, said, hides, latency, expected):
    robot = LoadedRobot(PANDA.robot.path, latency=latency)
    scene = {
        "format": 1,
        "objects": [{"name": "a", "shape": "sphere", "size": [1], "position": [3, 0, 0], "unknown": hides}],
    }
    assert is_complete(write(tmp_path / "scene.yaml", scene | said), robot) == expected
    if hides:
        with pytest.raises(ConfigError, match="'a' is unknown"):
            is_complete(write(tmp_path / "scene.yaml", scene | {"complete": True}), robot)


def test_a_thing_at_the_tables_edge_is_not_one_with_an_undeclared_floor():
    world = Watched()
    world.known = [thing("table", "box", (0.3, 0.3, 0.02), (0.5, 0.0, -0.01))]
    world.model = WorldModel(PANDA, world.known)
    floor = thing("floor", "box", (3.0, 3.0, 0.02), (0.0, 0.0, -0.2))
    scan = world.scan(floor, thing("die", "box", (0.04, 0.04, 0.04), (0.37, 0.0, 0.02)))
    ((seen, _),) = detect(scan, np.zeros((*scan.view.depth.shape, 3), np.uint8))
    assert seen.object.pose.position == pytest.approx((0.37, 0.0, 0.02), abs=0.004)


def test_things_on_two_levels_of_a_shelf_are_two():
    world = Watched()
    world.known = [*world.known, thing("board", "box", (0.08, 0.08, 0.02), (0.5, -0.1, 0.15))]
    world.model = WorldModel(PANDA, world.known)
    scan = world.scan(*(thing(f"die{z}", "box", (0.04, 0.04, 0.04), (0.5, -0.1, z)) for z in (0.02, 0.18)))
    found = detect(scan, np.zeros((*scan.view.depth.shape, 3), np.uint8))
    assert sorted(seen.object.pose.position[2] for seen, _ in found) == pytest.approx([0.02, 0.18], abs=0.004)
