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


def test_a_drone_is_planned_for_too():
    robot = mcp_robot.load_robot("quadrotor")
    plan = mcp_robot.plan(robot, mcp_robot.load_scene("yard", robot), "take off and land")
    assert [chunk.action.travel.skill for chunk in plan.chunks] == ["takeoff", "land"]
