"""The nodes' parts for a robot with two arms, each of which reports its joints on a topic of its own."""

from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from sensor_msgs.msg import JointState

from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.description.collision_loader import load_collision_model
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.model.reading import Reading
from mcp_robot.stack.every_arm import attempt_each
from mcp_robot.stack.sensing import commanded_joints
from mcp_robot.world.perception.scan import Scan
from mcp_robot.world.perception.view import View, camera_pose
from mcp_robot.world.robot_coordinates import positions_in, robot_coordinates
from mcp_robot.world.world_model import WorldModel
from mcp_robot_bringup.doctor.files import check_files, check_posture
from mcp_robot_nodes.drivers.robot_sensors import RobotSensors
from mcp_robot_ros.messages import header
from tests.support.core import CONFIG, READY
from tests.support.two_arms import write_two_arms


@pytest.fixture(scope="module")
def bodies(tmp_path_factory):
    path = write_two_arms(tmp_path_factory.mktemp("two arms"))
    profile = yaml.safe_load(path.read_text())
    for arm in (part for part in profile["parts"] if part["kind"] == "arm"):
        arm |= {"joint_states_topic": f"{arm['name']}/joint_states", "wrench_topic": None}
    path.write_text(yaml.safe_dump(profile))
    return load_collision_model(LoadedRobot(path))


def turned(angle):
    return READY + np.eye(7)[0] * angle


def test_a_groups_reading_has_the_other_arm_where_its_own_topic_says(bodies):
    hearers, settings = {}, SimpleNamespace(timeout=60.0)
    node = SimpleNamespace(
        listen=lambda _, topic, hear, *__, **___: hearers.update({topic: hear}), of_driver=str, settings=settings
    )
    sensors = RobotSensors(node, bodies.robot)

    def report(group, stamp_ns, positions):
        names = commanded_joints(bodies.robot.group(group))
        message = JointState(header=header(stamp_ns, ""), name=names, position=[*positions.tolist(), 0.04])
        hearers[f"{group}/joint_states"](message)

    report("right", 1, READY)
    report("left", 1, READY)
    assert sensors.groups["left"].read(1).posture == {}
    report("left", 2, READY)
    with pytest.raises(Refusal, match="right_joint1"):
        sensors.latest.wait(2, sensors.groups["left"].reading_from, seconds=0.0)
    report("right", 2, turned(0.2))
    assert sensors.groups["left"].read(2).posture == pytest.approx({"right_joint1": 0.2}, abs=2e-3)


def test_one_arm_that_fails_does_not_keep_the_next_from_being_stopped():
    stopped = []

    def stop(arm):
        if arm == "left":
            raise refusal("unavailable", "The left driver does not answer.")
        stopped.append(arm)

    with pytest.raises(Refusal, match="left driver"):
        attempt_each(stop, ["left", "right"])
    assert stopped == ["right"]


def test_a_camera_on_the_right_arm_turns_with_the_left_groups_torso():
    robot = LoadedRobot(CONFIG / "robots" / "talos_dual.yaml")
    (left, right), camera = robot.arms, robot.cameras[0]
    camera = camera.but(link=right.tool_frame, position=(0.0, 0.0, 0.0), look_at=None, orientation=(0.0, 0.0, 0.0, 1.0))
    x = np.concatenate([left.start_positions, right.start_positions])
    positions_in(left, x)[0], positions_in(right, x)[3] = 0.4, -1.0
    joints = dict(zip((*left.joint_names, *right.joint_names), x.tolist(), strict=True))
    expected = robot.urdf.pose_of(right.tool_frame, robot.profile.base_frame, joints)
    assert camera_pose(robot, camera, x) == pytest.approx(expected, abs=1e-3)


def test_a_scan_has_each_arm_where_it_was_when_the_frame_was_taken(bodies):
    robot, camera, at_rest = bodies.robot, bodies.robot.cameras[0], Reading(0, READY, np.zeros(7), gripper_width=0.08)
    snapshot = WorldModel(bodies, []).snapshot(at_rest, {}, [at_rest])
    x = robot_coordinates(robot, snapshot)
    positions_in(robot.group("right"), x)[0] = -1.0
    view = View(camera, camera.lens, *camera.resolution, camera_pose(robot, camera, x), x)
    view = View(**vars(view) | {"raw_depth": np.full((view.height, view.width), np.nan)})
    places = {body.name: frame[:3, 3] for body, frame, _ in Scan(bodies, snapshot, view).robot_bodies}
    assert places["left_hand"][1] == pytest.approx(0.35, abs=0.02)
    assert places["right_hand"][1] == pytest.approx(-0.35 - 0.307 * np.sin(1.0), abs=0.02)


def test_doctor_checks_each_arm_with_the_other_in_its_way(bodies):
    problems = [finding.problem for finding in check_files(bodies.robot, bodies, [])]
    assert all(any(f"bounds of the group {name}" in problem for problem in problems) for name in ("left", "right"))
    right = bodies.of_group("right")
    assert list(check_posture(right, [], turned(np.pi / 2))) == []
    findings = check_posture(
        right, [], turned(np.pi / 2), {"left_joint1": -np.pi / 2, "left_joint2": -0.4, "left_joint4": -1.95}
    )
    assert [finding.code for finding in findings] == ["self_collision"]
