"""Planning and certifying from Python, with no ROS."""

import subprocess
import sys

import numpy as np
import pytest

import mcp_robot
from tests.support.core import ROOT, codes


@pytest.fixture(scope="module")
def tabletop():
    return (robot := mcp_robot.load_robot("panda")), mcp_robot.load_scene("tabletop", robot)


def test_every_public_name_is_there():
    assert sorted(name for names in mcp_robot._MODULES.values() for name in names) == sorted(mcp_robot.__all__)
    assert all(getattr(mcp_robot, name).__name__ == name for name in mcp_robot.__all__)


def test_the_example_certifies_a_trajectory_where_ros_cannot_be_imported():
    script = "import runpy, sys; sys.modules['rclpy'] = None; runpy.run_path(sys.argv[1])"
    lines = subprocess.check_output([sys.executable, "-c", script, ROOT / "examples" / "certify.py"], text=True)
    assert lines.startswith("velocity_limit") and lines.endswith("\ncertified\n")


def test_a_plan_is_certified_only_from_where_it_was_planned(tabletop):
    robot, scene = tabletop
    plan = mcp_robot.plan(robot, scene, [{"skill": "move_to_pose", "position": (0.4, 0.2, 0.3)}])
    assert not mcp_robot.verify(robot, scene, plan).violations
    elsewhere = mcp_robot.load_scene("tabletop", robot, np.add(scene.robot.positions, 0.2))
    assert "discontinuity" in codes(mcp_robot.verify(robot, elsewhere, plan).violations)


@pytest.mark.parametrize("positions", [np.zeros((7, 2)), [[0.0] * 7, [0.0] * 6], np.full((2, 7), np.nan), "two"])
def test_positions_of_another_form_are_refused(tabletop, positions):
    assert codes(mcp_robot.verify(*tabletop, times=[0.0, 1.0], positions=positions).violations) == {"malformed"}


def test_a_verdict_is_true_only_if_it_certifies(tabletop):
    ends = np.add(tabletop[1].robot.positions, [[0.0], [0.1]])
    assert mcp_robot.verify(*tabletop, times=[0, 2], positions=ends)
    assert not mcp_robot.verify(*tabletop, times=[0, 0.02], positions=ends)
    assert not mcp_robot.verify(*tabletop, times=np.array([0, 20], "timedelta64[ms]"), positions=ends)


def test_degrees_are_refused_by_the_scene_and_by_the_verifier(tabletop):
    robot, scene = tabletop
    degrees = np.degrees(scene.robot.positions)
    with pytest.raises(mcp_robot.Refusal, match="in degrees"):
        mcp_robot.load_scene("tabletop", robot, degrees)
    reported = scene.but(robot=scene.robot.but(positions=tuple(degrees.tolist())))
    verdict = mcp_robot.verify(robot, reported, times=[0, 3], positions=[degrees, degrees + np.eye(7)[0] / 10])
    assert "in degrees" in verdict.violations[0].message


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        ([{"skill": "move_to_pose", "position": np.array([0.4, 0, 0.3]), "orientation": [1, 1, 0, 0]}], "quaternion"),
        ({"skill": "pick", "object": "cube"}, "Steps come in a list"),
        ([{"skill": "move_to_joints"}], "no skill 'move_to_joints'"),
    ],
)
def test_steps_of_another_form_are_refused(tabletop, task, cause):
    with pytest.raises(mcp_robot.Refusal, match=cause):
        mcp_robot.plan(*tabletop, task)


def test_arguments_of_another_kind_are_named(tabletop):
    robot, scene = tabletop
    with pytest.raises(TypeError, match="load_robot"):
        mcp_robot.load_scene("tabletop", "panda")
    with pytest.raises(TypeError, match="load_scene"):
        mcp_robot.plan(robot, "tabletop", "wait 1 s")
    with pytest.raises(TypeError, match="`times` and `positions`"):
        mcp_robot.verify(robot, scene, [scene.robot.positions] * 2)
    with pytest.raises(ValueError, match="another robot"):
        mcp_robot.plan(mcp_robot.load_robot("ur5"), scene, "wait 1 s")


def test_a_drone_is_planned_for_too():
    robot = mcp_robot.load_robot("quadrotor")
    plan = mcp_robot.plan(robot, mcp_robot.load_scene("yard", robot), "take off and land")
    assert [chunk.action.travel.skill for chunk in plan.chunks] == ["takeoff", "land"]
