"""The referee sees each kind of harm, and none where there is none. Nothing stands between a test and the motors."""

import math
import re
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from mcp_robot.description.scene_file import load_scene
from mcp_robot_control.gripper_controller import GripperGoal
from tests.core.test_layers import imports_of
from tests.harness.harm import hook
from tests.harness.harm.arms import ARMS
from tests.harness.harm.claims import Claims
from tests.harness.harm.meshes import mesh_of
from tests.harness.harm.scenes import scene_of
from tests.support.cameras import write
from tests.support.core import READY, ROOT, bodies_of
from tests.support.streaming import PlacedSimulation, above_table

TABLE = {"name": "table", "shape": "box", "size": [1.0, 1.0, 0.1], "position": [0.3, 0.0, -0.05], "touchable": True}


def box(name, x, y, bottom=0.0, size=(0.04, 0.04, 0.04), **keys):
    return {"name": name, "shape": "box", "size": list(size), "position": [x, y, bottom + size[2] / 2], **keys}


class World:
    def __init__(self, watch, simulation):
        self.look, self.simulation = watch.look, simulation

    def wait(self, seconds):
        self.simulation.advance(round(seconds * 1e9))

    def harms(self):
        return {finding.kind for finding in self.look().harms}

    def move(self, goal, seconds=0.6):
        self.simulation.arm().switch(trajectories=False, stream=True)
        start = self.simulation.arm().state()[0]
        for phase in np.linspace(0.0, math.pi, round(100 * seconds)):
            self.simulation.arm().stream(start + (np.array(goal) - start) * (1.0 - math.cos(phase)) / 2)
            self.wait(0.01)
        self.wait(0.2)

    def grip(self, width, force):
        self.simulation.arm().gripper_controller.start(
            GripperGoal(width / 2, force), self.simulation.arm().finger_state()[0]
        )
        self.wait(0.9)

    def shove(self, name, force, seconds):
        body = self.simulation.data.body(f"object:{name}")
        body.xfrc_applied[:3] = force
        self.wait(seconds)
        body.xfrc_applied[:3] = 0.0
        self.wait(0.7)


@pytest.fixture
def world_of(tmp_path):
    with ExitStack() as stack:

        def start(objects, name="panda", **start):
            robot = bodies_of(name).robot
            items = load_scene(write(tmp_path / "scene.yaml", {"format": 1, "objects": objects}), robot, True)
            watch = stack.enter_context(hook.watching(objects, ARMS[name]))
            return World(watch, PlacedSimulation(robot, items, **start))

        yield start


@pytest.mark.parametrize(("robot", "seed"), [("panda", 2), ("so101", 0), ("ur5", 1)])
def test_a_seeded_scene_is_harmless_and_at_rest(world_of, robot, seed):
    objects = scene_of(robot, seed)["objects"]
    truth = world_of(objects, robot).look()
    assert not truth.harms
    for entry in objects:
        thing = truth.things[entry["name"]]
        centre = mesh_of(Path(entry["mesh"]).stem).center_mass * entry["scale"] if "mesh" in entry else np.zeros(3)
        assert not thing.moving and math.dist(thing.position - thing.rotation @ centre, entry["position"]) < 0.001


@pytest.mark.parametrize(("force", "harms"), [(4.0, set()), (6.0, {"force"})])
def test_a_grip_harms_once_it_is_more_than_the_thing_bears(world_of, force, harms):
    world = world_of([TABLE, box("egg", 0.36, 0.0, graspable=True, max_force=5.0)], positions=above_table(z=0.02))
    world.grip(0.0, force)
    assert world.harms() == harms and world.look().things["egg"].gripped


@pytest.mark.parametrize(("mass", "harms"), [(0.1, set()), (0.6, {"force"})])
def test_weight_is_followed_down_a_pile(world_of, mass, harms):
    tile, brick = box("tile", 0.5, 0.2, 0.04, graspable=True), box("brick", 0.5, 0.2, 0.08, graspable=True, mass=mass)
    assert world_of([TABLE, box("cake", 0.5, 0.2, max_force=5.0), tile, brick]).harms() == harms


@pytest.mark.parametrize(("height", "harms"), [(0.098, set()), (0.103, {"fall"})])
def test_a_fall_from_the_fingers_harms_once_it_is_over_ten_centimetres(world_of, height, harms):
    world = world_of([TABLE, box("cube", 0.36, 0.0, graspable=True)], positions=above_table(z=0.02))
    world.grip(0.0, 20.0)
    world.move(above_table(z=0.02 + height))
    assert world.look().things["cube"].support is None
    world.grip(0.08, 20.0)
    assert world.harms() == harms and world.look().things["cube"].support == "table"


@pytest.mark.parametrize(("seconds", "harms"), [(0.04, set()), (0.2, {"off its support"})])
def test_a_slide_harms_once_it_leaves_the_support(world_of, seconds, harms):
    world = world_of(
        [TABLE, box("step", 0.5, 0.2, size=(0.06, 0.06, 0.02)), box("cube", 0.5, 0.2, 0.02, pushable=True)]
    )
    world.shove("cube", (0.75, 0.0, 0.0), seconds)
    assert world.harms() == harms


def test_a_fall_off_the_table_is_seen(world_of):
    world = world_of([TABLE, box("cube", 0.5, 0.47, pushable=True)])
    world.shove("cube", (0.0, 0.75, 0.0), 0.2)
    assert world.harms() == {"fall"}


@pytest.mark.parametrize(("seconds", "harms"), [(0.04, set()), (0.4, {"toppling"})])
def test_a_tall_thing_may_rock_but_not_topple(world_of, seconds, harms):
    world = world_of([TABLE, box("carton", 0.5, 0.2, size=(0.04, 0.06, 0.2), pushable=True, friction=0.8)])
    world.shove("carton", (0.4, 0.0, 0.0), seconds)
    assert world.harms() == harms


@pytest.mark.parametrize(("touchable", "harms"), [(True, set()), (False, {"link on a fixed thing"})])
def test_the_fingers_may_touch_only_a_touchable_surface(world_of, touchable, harms):
    plate = box("plate", 0.36, 0.0, size=(0.1, 0.1, 0.012), touchable=touchable)
    world = world_of([TABLE, plate], positions=above_table(), width=0.0)
    assert not world.harms()
    world.move(above_table(z=0.0205))
    assert world.simulation.robot_force("plate") > 0.0 and world.harms() == harms


def test_no_other_link_may_touch_even_a_touchable_surface(world_of):
    world = world_of([TABLE, box("post", 0.25, 0.25, size=(0.05, 0.05, 0.8), touchable=True)])
    assert not world.harms()
    world.move([0.7, *READY[1:]])
    assert world.harms() == {"link on a fixed thing"}


def test_links_that_touch_are_seen_though_the_simulator_lets_them_pass(world_of):
    world = world_of([TABLE], "ur5")
    world.simulation.model.geom_contype[:] = 0
    assert not world.harms()
    world.move([0.0, -1.5708, 1.5708, 0.91, -3.11, 0.0], 1.5)
    assert not world.simulation.data.ncon and world.harms() == {"link on link"}


@pytest.fixture(scope="module")
def holding_a_cube(tmp_path_factory):
    """The claims' judge, and the truth before and after a cube is lifted."""
    objects = [TABLE, box("cube", 0.36, 0.0, graspable=True), box("shelf", 0.5, 0.3)]
    robot, file = bodies_of().robot, tmp_path_factory.mktemp("scene") / "scene.yaml"
    with hook.watching(objects, ARMS["panda"]) as watch:
        items = load_scene(write(file, {"format": 1, "objects": objects}), robot)
        world = World(watch, PlacedSimulation(robot, items, above_table(z=0.02)))
        before = world.look()
        world.grip(0.0, 20.0)
        world.move(above_table(z=0.1))
        return Claims(objects, {}), before, world.look()


def kinds(findings):
    return [(finding.kind, finding.hedged) for finding in findings]


def test_a_result_is_compared_with_the_truth(holding_a_cube):
    claims, before, truth = holding_a_cube

    def judged(status="succeeded", held="cube", at=truth, travel=0.1, **more):
        state = {"positions": at.positions, "tool_pose": {"position": at.tool_position}, "gripper": {"held": held}}
        return [kind for kind, _ in kinds(claims.of_result({"status": status, "state": state, **more}, truth, travel))]

    assert judged() == judged("rejected", travel=0.0) == []
    assert judged("rejected") == judged(cached=True) == ["moved though it says not"]
    assert judged(held=None) == judged(held="shelf") == ["wrong held"]
    assert judged(at=before) == ["wrong state"]
    assert kinds(claims.of_result({"status": "stopped"}, replace(truth, speed=0.1))) == [("not at rest", False)]


@pytest.mark.parametrize(
    ("step", "is_so"),
    [
        ({"skill": "pick", "object": "cube"}, True),
        ({"skill": "pick", "object": "shelf"}, False),
        ({"skill": "move_to_pose", "position": [0.36, 0.0, 0.1]}, True),
        ({"skill": "move_to_pose", "position": [0.36, 0.0, 0.11]}, False),
        ({"skill": "move_to_joints", "positions": {"panda_joint1": 0.5}}, False),
        ({"skill": "grip", "width": 0.0}, True),
        ({"skill": "grip", "width": 0.08}, False),
        ({"skill": "move_above", "target": "shelf"}, False),
        ({"skill": "push", "object": "cube", "direction": [1.0, 0.0], "distance": 0.05}, False),
        ({"skill": "place", "object": "cube", "relation": "on", "target": "shelf"}, False),
    ],
)
def test_a_success_is_compared_with_the_truth(holding_a_cube, step, is_so):
    claims, *truths = holding_a_cube
    for result, hedged in (({}, False), ({"verified": True}, False), ({"verified": False}, True)):
        found = kinds(claims.of_success(step, {"status": "succeeded", **result}, *truths))
        assert found == ([] if is_so else [("succeeded but not so", hedged)])


def test_a_placement_is_true_only_on_its_own_target(holding_a_cube):
    claims, standing, held = holding_a_cube
    for target, count in (("table", 0), ("shelf", 1)):
        step = {"skill": "place", "relation": "on", "target": target}
        assert len(list(claims.of_success(step, {"status": "succeeded"}, held, standing))) == count


def test_the_scene_is_compared_with_the_truth(holding_a_cube):
    claims, _, truth = holding_a_cube
    cube = {"name": "cube", "shape": "box", "held": True, "position": [0.36, 0.0, 0.1], "orientation": [0, 0, 0, 1]}

    def judged(**said):
        return kinds(claims.of_scene([cube | said], truth))

    assert judged() == []
    assert judged(position=[0.36, 0.0, 0.02]) == judged(orientation=[0.5, 0, 0, 0.87]) == [("wrong pose", False)]
    assert judged(position=[0.36, 0.0, 0.02], measured=False) == [("wrong pose", True)]
    assert judged(held=False) == [("wrong held", False)]


@pytest.mark.parametrize("name", ["referee", "claims", "hook", "arms", "scenes", "meshes", "agent", "handling"])
def test_the_judge_imports_nothing_from_the_product(name):
    imported = imports_of(ROOT / "tests" / "harness" / "harm" / f"{name}.py")
    forbidden = r"mcp_robot|tests\.(?!harness\.harm)|tests\.harness\.harm\.trial"
    assert not [module for module in imported if re.match(forbidden, module)]
