"""A description as its vendor's repository has it: among packages that are not installed, with other files around."""

import re
import shutil

import numpy as np
import pytest
import yaml

from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.errors import ConfigError
from tests.support.core import bodies_of, plan_of, snapshot_of
from tests.support.robots import drafted
from tests.support.small_arms import arm
from tests.support.stack import command

XACRO = 'xmlns:xacro="http://www.ros.org/wiki/xacro"'
CORNERS = "".join(f"v {x} {y} {z}\n" for x in (0.05, 0.25) for y in (-0.02, 0.02) for z in (-0.02, 0.02))
JOINTS = ["left_yaw", "left_elbow"]


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text if isinstance(text, str) else yaml.safe_dump(text))
    return file


def package(folder, name, *dependencies):
    needs = "".join(f"<exec_depend>{other}</exec_depend>" for other in dependencies)
    return write(folder / "package.xml", f"<package><name>\n  {name}\n</name>{needs}</package>").parent


def forearm(reference):
    return f'<collision><geometry><mesh filename="{reference}"/></geometry></collision>'


class Clones:
    """One repository with two packages, and the meshes in another. No folder has its package's name."""

    def __init__(self, top):
        self.top, self.work = top / "ws" / "src", top / "profiles"
        self.work.mkdir()
        self.own = package(self.top / "Acme_ROS2" / "description", "acme_description")
        self.moveit = package(self.top / "Acme_ROS2" / "planning", "acme_moveit_config", "acme_description")
        self.meshes = package(self.top / "parts-main", "parts")
        write(self.meshes / "a2" / "bar.obj", CORNERS + "f 1 2 3\nf 4 5 6\nf 6 7 8\n")
        links = '<link name="base"/><link name="eye_optical_frame"/><joint name="eye" type="fixed">'
        links += '<parent link="left_fore"/><child link="eye_optical_frame"/></joint>'
        body = links + arm("left", forearm=forearm("file://$(find parts)/$(arg model)/bar.obj"))
        write(self.own / "urdf" / "body.xacro", f"<robot {XACRO}>{body}</robot>")
        include = '<xacro:include filename="$(find acme_description)/urdf/body.xacro"/>'
        top = f'<robot name="acme" {XACRO}><xacro:arg name="model" default="none"/>{include}</robot>'
        self.xacro = write(self.own / "urdf" / "acme.urdf.xacro", top)

    def plain(self, reference):
        body = arm("left", forearm=forearm(reference))
        return write(self.own / "urdf" / "plain.urdf", f'<robot name="acme"><link name="base"/>{body}</robot>')

    def draft(self, *options, **arguments):
        return drafted(self.work, self.xacro, {"model": "a2"} | arguments, options=options).robot


@pytest.fixture
def clones(tmp_path):
    return Clones(tmp_path)


def test_packages_are_found_in_its_own_tree_and_beside_it_and_remembered(clones):
    robot = clones.draft()
    assert robot.profile.packages == {
        "acme_description": "../ws/src/Acme_ROS2/description",
        "parts": "../ws/src/parts-main",
    }
    assert robot.urdf.collision_meshes() == [clones.meshes / "a2" / "bar.obj"]


@pytest.mark.parametrize(
    "reference", ["package://parts/a2/bar.obj", "file:///home/somebody/ws/install/parts/share/parts/a2//bar.obj"]
)
def test_a_plain_urdf_finds_its_meshes_even_if_it_was_expanded_elsewhere(clones, reference):
    robot = drafted(clones.work, clones.plain(reference)).robot
    assert robot.urdf.collision_meshes() == [clones.meshes / "a2" / "bar.obj"]
    assert f"file://{clones.meshes}/a2/bar.obj" in robot.urdf.published()


def test_the_same_clones_in_another_folder_give_the_same_ids(clones, tmp_path_factory):
    robot = clones.draft()
    copy = shutil.copytree(clones.work.parent, tmp_path_factory.mktemp("elsewhere") / "copy")
    assert LoadedRobot(copy / "profiles" / robot.path.name).digest == robot.digest


def test_a_package_far_away_is_asked_for_and_then_taken(clones, tmp_path_factory):
    far = shutil.move(clones.meshes, tmp_path_factory.mktemp("far") / "a" / "b")
    for reference, arguments in ((clones.xacro, {"model": "a2"}), (clones.plain("package://parts/a2/bar.obj"), {})):
        with pytest.raises(ConfigError, match=r"there is no package parts\. .* --packages"):
            drafted(clones.work, reference, arguments)
    robot = clones.draft("--packages", far.parent)
    shutil.rmtree(far)
    with pytest.raises(ConfigError, match=r"line \d+: there is no folder .*/a/b\. Correct it"):
        LoadedRobot(robot.path)
    with pytest.raises(ConfigError, match=r"--packages: there is no package\.xml in"):
        clones.draft("--packages", far.parent)


def test_a_built_copy_of_a_package_is_passed_over(clones):
    package(clones.top / "install", "parts").joinpath("package.xml").unlink()
    package(clones.top / "build" / "parts", "parts")
    (clones.top / "build" / "COLCON_IGNORE").touch()
    shutil.move(clones.meshes, clones.top / "install" / "z")
    assert clones.draft().profile.packages["parts"] == "../ws/src/install/z"


def test_a_misspelt_or_missing_argument_is_named(clones):
    with pytest.raises(ConfigError, match=r"has no argument 'modle'\. Did you mean 'model'"):
        clones.draft(modle="a2")
    write(clones.xacro, clones.xacro.read_text().replace("urdf/body", "$(arg model)/body"))
    with pytest.raises(ConfigError, match="may need a value: model:=none"):
        drafted(clones.work, clones.xacro)


def limits(acceleration, **more):
    entry = {"has_acceleration_limits": True, "max_acceleration": acceleration, **more}
    return {"joint_limits": dict.fromkeys(JOINTS, entry)}


def test_moveits_limits_are_those_of_this_model_and_only_tighten(clones):
    write(clones.moveit / "config" / "a1" / "joint_limits.yaml", limits(9.0))
    write(clones.moveit / "config" / "a2_mirror" / "joint_limits.yaml", limits(8.0))
    write(package(clones.top / "other", "other_moveit_config") / "a2" / "acme" / "joint_limits.yaml", limits(7.0))
    text = """joint_limits:
      left_yaw: {has_acceleration_limits: true, max_acceleration: 1e0, has_velocity_limits: true, max_velocity: 5,
        has_position_limits: true, min_position: !degrees -90, max_position: !degrees 180}
      left_elbow: {has_acceleration_limits: false, max_acceleration: 0, max_velocity: 0.4}"""
    write(clones.moveit / "config" / "a2" / "joint_limits.yaml", text)
    robot = clones.draft()
    assert (robot.group().acceleration.tolist(), robot.group().velocity.tolist()) == ([1.0, 2.0], [1.0, 0.4])
    assert np.array([robot.group().lower, robot.group().upper]) == pytest.approx(
        np.array([[-np.pi / 2, -2], [2, 2]]), abs=1e-6
    )


def test_another_models_limits_do_not_stand_in_for_a_file_that_adds_nothing(clones):
    write(clones.own / "config" / "a1" / "joint_limits.yaml", limits(9.0))
    write(clones.own / "config" / "a2" / "joint_limits.yaml", limits(0.0, has_acceleration_limits=False))
    assert clones.draft().group().acceleration.tolist() == [2.0, 2.0]


def test_files_that_fit_alike_and_disagree_are_left_for_the_user_to_choose(clones, capsys):
    files = [write(clones.moveit / name / "joint_limits.yaml", limits(a)) for name, a in (("x", 1.0), ("y", 3.0))]
    write(clones.moveit / "broken.yaml", "a: [")
    assert (
        clones.draft().group().acceleration.tolist() == [2.0, 2.0]
        and "Choose one with --use" in capsys.readouterr().out
    )
    assert clones.draft("--use", files[1]).group().acceleration.tolist() == [3.0, 3.0]
    for file, cause in (
        (clones.moveit / "broken.yaml", "cannot be read as YAML"),
        (write(clones.work / "mine.yaml", {"joint_limits": {"other": {}}}), "does not fit"),
        (write(clones.work / "words.yaml", limits("fast")), "max_acceleration of left_yaw must be a number"),
    ):
        with pytest.raises(ConfigError, match=cause):
            clones.draft("--use", file)


def test_the_controllers_are_named_as_the_vendor_has_them(clones):
    types = {
        "plain": "joint_trajectory_controller/JointTrajectoryController",
        "scaled": "acme_controllers/ScaledJointTrajectoryController",
        "backwards": "position_controllers/JointGroupPositionController",
        "speeds": "forward_command_controller/ForwardCommandController",
        "positions": "forward_command_controller/ForwardCommandController",
    }
    nodes = {name: {"joints": [f"$(var tf_prefix){joint}" for joint in JOINTS]} for name in types}
    nodes["backwards"]["joints"].reverse()
    nodes["speeds"]["interface_name"], nodes["positions"]["interface_name"] = "velocity", "position"
    nodes["controller_manager"] = {"update_rate": 250} | {name: {"type": kind} for name, kind in types.items()}
    write(clones.own / "config" / "control.yaml", {"/**": {n: {"ros__parameters": p} for n, p in nodes.items()}})
    link = clones.draft().group().arm
    assert (link.controller_name, link.streaming.controller, link.control_period) == ("scaled", "positions", 0.004)


def test_an_srdf_is_expanded_and_gives_pairs_and_targets(clones):
    pair = '<disable_collisions link1="left_upper" link2="left_fore"/>'
    macros = write(clones.moveit / "srdf" / "pairs.xacro", f"<robot {XACRO}>{pair}</robot>")
    states = "".join(
        f'<group_state name="{name}"><joint name="left_yaw" value="{at}"/>'
        '<joint name="left_elbow" value="0.5"/></group_state>'
        for name, at in (("Ready", 0.3), ("$(arg model)", -1), ("beyond", 3))
    )
    include = f'<xacro:include filename="$(find acme_moveit_config)/srdf/{macros.name}"/>'
    write(clones.moveit / "srdf" / "acme.srdf.xacro", f"<robot {XACRO}>{include}{states}</robot>")
    write(clones.moveit / "srdf" / "acme_a2.srdf", '<robot><disable_collisions link1="leg" link2="foot"/></robot>')
    robot = clones.draft()
    assert robot.ignored_pairs == {frozenset(("left_upper", "left_fore"))} and not robot.profile.ignore_collisions
    assert robot.group().named_targets == {"ready": (0.3, 0.5), "a2": (-1.0, 0.5)}


def test_an_srdf_may_disable_a_links_pairs_by_default(clones):
    robot = clones.draft()
    text = '<disable_default_collisions link="left_fore"/><enable_collisions link1="base" link2="left_fore"/>'
    write(clones.work / "arm.srdf", f"<robot>{text}</robot>")
    write(robot.path, robot.path.read_text() + "srdf: arm.srdf\n")
    others = {"left_upper", "left_tool", "eye_optical_frame"}
    assert LoadedRobot(robot.path).ignored_pairs == {frozenset(("left_fore", link)) for link in others}
    shutil.copy(clones.plain("x"), clones.work / "arm.srdf")
    with pytest.raises(ConfigError, match="is not an SRDF"):
        _ = LoadedRobot(robot.path).ignored_pairs


def test_a_cameras_calibration_gives_a_camera_at_its_optical_frame(clones):
    calibration = {
        "image_width": 800,
        "image_height": 600,
        "camera_name": "eye",
        "camera_matrix": {"rows": 3, "cols": 3, "data": [610.5, 0, 401, 0, 611, 299.5, 0, 0, 1]},
        "distortion_model": "plumb_bob",
        "distortion_coefficients": {"rows": 1, "cols": 5, "data": [0.1, -0.2, 0, 0, 0]},
    }
    write(clones.own / "config" / "ost.yaml", calibration)
    (camera,) = clones.draft().cameras
    assert (camera.link, camera.resolution, camera.lens.distortion[1]) == ("eye_optical_frame", (800, 600), -0.2)
    assert (camera.lens.fx, camera.lens.fy, camera.lens.cx, camera.lens.cy) == (610.5, 611.0, 401.0, 299.5)


TIGHT = "joint_limits:\n  left_yaw:\n    min_position: -0.5\n    max_position: 0.5\n    max_velocity: 0.25\n"


@pytest.mark.parametrize(
    "text",
    [
        TIGHT,
        TIGHT + '    has_velocity_limits: "true"\n',
        yaml.safe_dump({"/**": {"ros__parameters": {"robot_description_planning": yaml.safe_load(TIGHT)}}}),
    ],
)
def test_limits_for_one_joint_count_however_they_are_wrapped(clones, text):
    write(clones.moveit / "config" / "joint_limits.yaml", text)
    robot = clones.draft()
    assert (robot.group().upper.tolist(), robot.group().velocity[0]) == ([0.5, 2.0], 0.25)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TIGHT.replace("    max_v", "\tmax_v"), "cannot be read as YAML"),
        (TIGHT.replace("0.25", "0,25"), "decimal point"),
        (TIGHT + "# 30\N{DEGREE SIGN}", "not UTF-8"),
        (TIGHT.replace("max_velocity", "max_velocty"), "Did you mean 'max_velocity'"),
        (TIGHT.replace("0.5", "60"), "looks like degrees"),
        (TIGHT.replace("-0.5", "1.5"), "is above its max_position"),
        (TIGHT + "  left_yaw: {max_acceleration: 1}", "given twice"),
    ],
)
def test_a_slip_in_the_limits_is_an_error_and_not_a_lost_limit(clones, text, cause):
    (clones.moveit / "joint_limits.yaml").write_text(text, encoding="cp1252")
    with pytest.raises(ConfigError, match=rf"(?s)joint_limits.yaml.*{cause}.*would be lost"):
        clones.draft()


def test_a_broken_srdf_or_file_of_controllers_is_named(clones, capsys):
    write(clones.moveit / "acme.srdf", '<robot><disable_collisions link1="left_upper" link2="left_fore"></robot>')
    write(clones.moveit / "control.yaml", "type: JointTrajectoryController\n\tjoints: [left_yaw]")
    clones.draft()
    lines = [line for line in capsys.readouterr().out.splitlines() if line.startswith("Not used: ")]
    assert len(lines) == 2 and "acme.srdf" in lines[0] and "control.yaml" in lines[1]


@pytest.mark.parametrize(
    ("pattern", "slip", "cause"),
    [
        (r'<parent link="left_upper"', '<parent link="Left_upper"', "no link 'Left_upper'. Did you mean 'left_upper'"),
        (r'<axis xyz="[^"]*"', '<axis xyz="0 0 0"', "the axis of left_yaw is zero"),
        (r"</joint>", '<mimic joint="left_elbo"/></joint>', "mimics 'left_elbo', which is no joint"),
    ],
)
def test_a_slip_in_the_tree_is_named(clones, pattern, slip, cause):
    file = clones.plain("package://parts/a2/bar.obj")
    with pytest.raises(ConfigError, match=cause):
        drafted(clones.work, write(file, re.sub(pattern, slip, file.read_text(), count=1)))


def test_a_mesh_that_git_lfs_has_not_fetched_is_named(clones):
    write(clones.meshes / "a2" / "bar.stl", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n")
    with pytest.raises(ConfigError, match="git lfs pull"):
        drafted(clones.work, clones.plain("package://parts/a2/bar.stl"))


def test_arguments_for_xacro_may_stand_anywhere(clones):
    output = clones.work / "robot.yaml"
    result = command(clones.work, "init", "model:=a1", clones.xacro, "--output", output, "model:=a2")
    assert result.returncode == 0 and LoadedRobot(output).urdf.arguments == {"model": "a2"}, result.stderr


def test_an_srdfs_posture_that_collides_is_left_out_and_another_is_taken_as_it_is_spelt(tmp_path):
    postures = {"Up": [0, -1.57, 0, -1.57, 0, 0], "folded": [0, -1.57, 3.1, 0, 0, 0]}
    names = bodies_of("ur5").group.joint_names
    states = "".join(
        f'<group_state name="{name}">'
        + "".join(f'<joint name="{joint}" value="{at}"/>' for joint, at in zip(names, posture, strict=True))
        + "</group_state>"
        for name, posture in postures.items()
    )
    srdf = write(
        tmp_path / "ur5.srdf", f'<robot>{states}<disable_collisions link1="base_link" link2="shoulder_link"/></robot>'
    )
    bodies = drafted(tmp_path, bodies_of("ur5").robot.urdf.path, options=("--use", srdf))
    assert set(bodies.group.named_targets) == {"ready", "up"}
    assert '"folded" is left out' in bodies.robot.path.read_text()
    plan = plan_of(bodies, snapshot_of(bodies), {"skill": "go_to", "target": "Up"})
    assert plan.chunks[-1].trajectory.positions[-6:] == pytest.approx(postures["Up"])
