"""From a URDF that the code has never heard of to a certified move."""

import numpy as np
import pytest

from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.errors import ConfigError
from tests.support.core import plan_of, snapshot_of
from tests.support.robots import URDFS, carry_out, drafted
from tests.support.streaming import PlacedSimulation, measure

XACRO = """<robot name="no: #1" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="prefix" default=""/>
  <xacro:include filename="link.xacro"/>
  <link name="off"/>
  <xacro:segment name="$(arg prefix)1.0" parent="off" type="continuous" axis="0 0 1"/>
  <xacro:segment name="$(arg prefix)épaule" parent="$(arg prefix)1.0_link" type="revolute" axis="0 1 0">
  </xacro:segment>
</robot>"""
LINK = """<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:macro name="segment" params="name parent type axis">
    <joint name="${name}" type="${type}">
      <parent link="${parent}"/><child link="${name}_link"/><origin xyz="0 0 0.3"/><axis xyz="${axis}"/>
      <limit lower="-1" upper="1" effort="0" velocity="1"/>
    </joint>
    <link name="${name}_link">
      <inertial><mass value="1"/><inertia ixx="5" iyy="5" izz="5" ixy="0" ixz="0" iyz="0"/></inertial>
      <collision><origin xyz="0 0 0.15"/><geometry><box size="0.05 0.05 0.3"/></geometry></collision>
    </link>
  </xacro:macro>
</robot>"""


@pytest.fixture
def xacro(tmp_path):
    (tmp_path / "link.xacro").write_text(LINK, encoding="utf-8")
    (tmp_path / "arm.xacro").write_text(XACRO, encoding="utf-8")
    return tmp_path / "arm.xacro"


@pytest.mark.parametrize(
    ("name", "joints", "tool"),
    [("kinova", 6, "j2s6s200_end_effector"), ("xarm7", 7, "link_eef")],
)
def test_a_drafted_arm_makes_a_certified_move_in_physics(tmp_path, name, joints, tool):
    bodies = drafted(tmp_path, URDFS[name])
    assert (len(bodies.group.joint_names), bodies.group.tool_frame, bodies.group.gripper) == (joints, tool, None)
    simulation = PlacedSimulation(bodies.robot, ())
    goal = np.add(measure(bodies, simulation).robot.tool_pose.position, (-0.04, 0.1, 0.05))
    carry_out(bodies, simulation, skill="move_to_pose", position=tuple(goal.tolist()))
    assert simulation.data.body(tool).xpos == pytest.approx(goal, abs=5e-4)


def test_a_parallel_gripper_is_recognised_and_can_close(tmp_path):
    bodies = drafted(tmp_path, URDFS["panda"])
    assert (bodies.group.tool_frame, bodies.group.hand.max_width) == ("panda_hand_tcp", 0.08)
    assert plan_of(bodies, snapshot_of(bodies), "close the gripper").chunks
    assert frozenset(("panda_link1", "panda_link7")) not in bodies.robot.ignored_pairs


def test_a_gripper_whose_tool_frame_is_elsewhere_is_held_still(tmp_path):
    robot = drafted(tmp_path, URDFS["panda"], tool_frame="panda_link8").robot
    assert robot.group().gripper is None and robot.profile.posture == {"panda_finger_joint1": 0.0}


def test_joints_may_have_the_names_of_links(tmp_path):
    assert drafted(tmp_path, URDFS["anymal"], tool_frame="LF_FOOT").robot.group().joint_names == (
        "LF_HAA",
        "LF_HFE",
        "LF_KFE",
    )


def test_a_limit_of_ten_radians_is_not_taken_for_degrees(tmp_path):
    assert drafted(tmp_path, URDFS["solo"], tool_frame="FL_FOOT").robot.group().upper.tolist() == [10.0] * 3


def test_two_arms_need_a_choice(tmp_path):
    with pytest.raises(ConfigError, match=r"left_wrist, right_wrist\. Give --tool-frame"):
        drafted(tmp_path, URDFS["baxter"])
    with pytest.raises(ConfigError, match="no link 'hand'"):
        drafted(tmp_path, URDFS["baxter"], tool_frame="hand")


def test_xacro_with_arguments_odd_names_and_missing_limits(tmp_path, xacro):
    robot = drafted(tmp_path, xacro, {"prefix": "left "}).robot
    assert (robot.profile.name, robot.profile.base_frame) == ("no: #1", "off")
    assert robot.group().joint_names == ("left 1.0", "left épaule") and robot.group().continuous.tolist() == [
        True,
        False,
    ]
    assert "CHECK: the URDF has no torque limit" in robot.path.read_text(encoding="utf-8")
    # Heavy links on the weak motors that were guessed.
    assert robot.group().acceleration == pytest.approx([0.25, 0.5], abs=0.02)
    digest = robot.digest
    (tmp_path / "link.xacro").write_text(LINK.replace("0.05 0.05", "0.06 0.05"), encoding="utf-8")
    assert LoadedRobot(robot.path).digest != digest


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (("link.xacro", "gone.xacro"), "xacro: No such file"),
        (('axis="0 0 1"', 'axis="${1/0}"'), "xacro: division by zero"),
        (('type="continuous"', 'type="floating"'), "'floating', which is not supported"),
        (("</robot>", ""), "no element found"),
        (('parent="off"', 'parent="épaule_link"'), "form a loop"),
    ],
)
def test_a_bad_description_is_named(tmp_path, xacro, change, cause):
    xacro.write_text(XACRO.replace(*change), encoding="utf-8")
    with pytest.raises(ConfigError, match=cause):
        drafted(tmp_path, xacro)
