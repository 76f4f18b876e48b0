"""What MoveIt is asked, and what becomes of its answer. Only the last test needs MoveIt itself."""

import contextlib
import itertools
import os
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pinocchio as pin
import pytest

from mcp_robot.contracts.planning import Request, Subgoal
from mcp_robot.contracts.violations import Refusal
from mcp_robot.description.collision_loader import load_collision_model
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.errors import ConfigError
from mcp_robot.model.collision_scene import CollisionScene
from mcp_robot.model.geometry.transforms import to_matrix
from mcp_robot.model.group_view import seen_by
from mcp_robot.model.reading import Reading
from mcp_robot.planning.local import local_pipeline
from mcp_robot.planning.mapper import map_motion
from mcp_robot.planning.motion_planning.clearance import Clearance
from mcp_robot.planning.motion_planning.search import find_path
from mcp_robot.runtime.determinism import DeterministicRNG
from mcp_robot.world.world_model import WorldModel
from mcp_robot_moveit.configuration import parameters
from mcp_robot_moveit.problem import describe
from mcp_robot_moveit.search import MoveItSearch, usable_corners
from tests.core.safety.checks.support import turned
from tests.support.core import CONFIG, READY, after_plan, bodies_of, codes, plan_of, scene_objects, snapshot_of, thing
from tests.support.needs import needs_package
from tests.support.two_arms import write_two_arms

WALL = thing("wall", "box", (0.3, 0.02, 0.7), (0.42, 0.2, 0.35))
GOAL = turned(j1=1.5)
REQUEST = Request(steps=(Subgoal(skill="move_to_joints", joint_names=("panda_joint1",), joint_positions=(1.5,)),))


def clearance_of(snapshot, goal=GOAL):
    clearance = Clearance(CollisionScene(bodies_of(), snapshot), np.inf)
    clearance.between(np.array(snapshot.robot.positions), goal, 1.0)
    return clearance


def plan_with(search):
    bodies = bodies_of()
    pipeline = replace(
        local_pipeline(bodies),
        map_motion=lambda call: map_motion(bodies, DeterministicRNG(), call, search),
        mapper="moveit",
    )
    return pipeline.plan(REQUEST, snapshot_of(bodies, [WALL]))


def test_another_planners_path_passes_the_verifier_and_is_marked():
    plan, own = plan_with(find_path), local_pipeline(bodies_of()).plan(REQUEST, snapshot_of(bodies_of(), [WALL]))
    assert (plan.reproducible, own.reproducible) == (False, True) and plan.plan_id != own.plan_id
    with pytest.raises(Refusal) as raised:
        plan_with(lambda _, start, goal, __: [start, goal])
    assert "scene_collision" in codes(raised.value.violations)


def test_a_dense_path_is_thinned_and_given_our_ends_and_a_blocked_one_is_dropped():
    snapshot = snapshot_of(bodies_of(), [WALL])
    corners = find_path(clearance_of(snapshot), READY, GOAL, np.random.default_rng(0))
    dense = np.vstack([np.linspace(a, b, 30, endpoint=False) for a, b in itertools.pairwise(corners)] + [GOAL + 1e-4])
    assert np.array(usable_corners(clearance_of(snapshot), READY, GOAL, dense.tolist())) == pytest.approx(
        np.array(corners)
    )
    assert usable_corners(clearance_of(snapshot), READY, GOAL, np.linspace(READY, GOAL, 30).tolist()) is None


def test_the_problem_has_the_scene_what_is_held_and_the_pairs_that_we_check():
    bodies = bodies_of()
    snapshot = after_plan(bodies, plan_of(bodies, snapshot_of(bodies, scene_objects(bodies)), "pick up the cube"))
    start = np.array(snapshot.robot.positions)
    problem = describe(clearance_of(snapshot, READY), start, READY)
    obstacles = {obstacle.name: obstacle.primitives for obstacle in problem.obstacles}
    assert {name: len(parts) for name, parts in obstacles.items()} == {"table": 1, "egg": 1, "bin": 5}
    assert 0.022 + 0.002 < obstacles["egg"][0].size[0] < 0.022 + 0.03
    held = to_matrix(snapshot.robot.tool_pose) @ to_matrix(problem.held.primitives[0].pose)
    assert held[:3, 3] == pytest.approx(snapshot.find("cube").pose.position, abs=1e-5)
    assert problem.start["panda_finger_joint2"] == pytest.approx(0.02, abs=1e-3)
    assert {("panda_hand", "table"), ("cube", "bin")} <= set(problem.checked_pairs)
    assert not {("panda_link0", "table"), ("cube", "panda_leftfinger")} & set(problem.checked_pairs)


def test_the_parameters_hold_the_profiles_limits_and_no_way_to_a_controller(tmp_path):
    profile = (CONFIG / "robots" / "panda.yaml").read_text().replace("panda_joint1,", "panda_joint1, upper: 1.0,")
    (tmp_path / "tight.yaml").write_text(profile)
    robot = LoadedRobot(tmp_path / "tight.yaml")
    given = parameters(robot)
    assert pin.buildModelFromXML(given["robot_description"]).upperPositionLimit[0] == 1.0
    group = ElementTree.fromstring(given["robot_description_semantic"]).find("group")
    assert tuple(joint.get("name") for joint in group) == robot.group().joint_names
    manager = given["moveit_controller_manager"].partition("/")[0]
    assert manager == "moveit_simple_controller_manager" and manager not in given


def test_each_arm_is_a_group_and_the_problem_has_the_other_where_it_stands(tmp_path):
    bodies = load_collision_model(robot := LoadedRobot(write_two_arms(tmp_path)))
    groups = ElementTree.fromstring(parameters(robot)["robot_description_semantic"]).findall("group")
    left, right = (Reading(0, positions, np.zeros(7), gripper_width=0.08) for positions in (turned(j1=0.5), READY))
    seen = seen_by(bodies, WorldModel(bodies, []).snapshot(left, {}, [right]), "right")
    problem = describe(Clearance(CollisionScene(*seen), np.inf), READY, turned(j1=-0.5))
    assert [joint.get("name") for g in groups if g.get("name") == problem.group for joint in g] == list(problem.goal)
    assert problem.goal["right_joint1"] == -0.5 and problem.start["left_joint1"] == pytest.approx(0.5, abs=2e-3)
    assert problem.start["left_finger_joint2"] == pytest.approx(0.04)


def test_without_moveit_it_says_what_to_install(tmp_path, monkeypatch):
    # Wherever MoveIt is installed, the worker must not find it.
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['moveit'] = None")
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}:{os.environ['PYTHONPATH']}")
    with pytest.raises(ConfigError, match=r"needs moveit_py.*apt install ros-jazzy-moveit-py"):
        MoveItSearch(bodies_of().robot, "/test")


@needs_package("moveit_py")
def test_moveit_finds_a_way_round_a_wall_that_the_verifier_certifies():
    with contextlib.closing(MoveItSearch(bodies_of().robot, "/test")) as search:
        assert plan_with(search).chunks[0].trajectory.positions[-7:] == pytest.approx(GOAL)
