"""All of a robot counts: links that its SRDF leaves out, and links with only a visual shape."""

import mujoco
import pytest

from mcp_robot.contracts.violations import Refusal
from mcp_robot.description.collision_loader import disabled_pairs, load_collision_model
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.description.scene_file import GROUND, SceneItem
from mcp_robot.errors import ConfigError
from mcp_robot_bringup.doctor.files import check_files, check_shapes
from mcp_robot_twin.model import build_model, object_body
from tests.core.safety.checks.support import judge, only
from tests.support.core import bodies_of, plan_of, scene_objects, snapshot_of, thing
from tests.support.small_arms import BAR, arm, small

POST = thing("post", "box", (0.06, 0.06, 0.6), (0.45, 0.0, 0.3))
BENT_BACK = {"wrist_1_joint": 0.91, "wrist_2_joint": -3.11}


def touching_in_the_twin(robot, positions, objects=()):
    data = mujoco.MjData(model := build_model(robot, [SceneItem(item) for item in objects]))
    start = dict(zip(robot.group().joint_names, robot.group().start_positions, strict=True))
    for name, position in (robot.profile.posture | start | positions).items():
        data.joint(name).qpos = position
    mujoco.mj_forward(model, data)
    pairs = [{model.body(body).name for body in pair} for pair in model.geom_bodyid[data.contact.geom]]
    return {name for pair in pairs if object_body(GROUND) not in pair for name in pair}


def test_the_ur5s_wrist_stays_out_of_its_forearm_though_the_srdf_allows_it():
    ur5 = bodies_of("ur5")
    step = {"skill": "move_to_joints", "joint_names": tuple(BENT_BACK), "joint_positions": tuple(BENT_BACK.values())}
    with pytest.raises(Refusal) as raised:
        plan_of(ur5, snapshot_of(ur5), step)
    (violation,) = raised.value.violations
    assert violation.code == "self_collision" and frozenset(violation.bodies) in ur5.robot.ignored_pairs
    goal = [*ur5.robot.group().start_positions[:3], *BENT_BACK.values(), 0.0]
    assert (
        "forearm_link" in only(judge(ur5, [0, 5], [ur5.robot.group().start_positions, goal]), "self_collision").bodies
    )
    assert set(violation.bodies) <= touching_in_the_twin(ur5.robot, BENT_BACK)
    (finding,) = check_shapes(ur5.robot)
    assert " and ".join(sorted(violation.bodies)) in finding.problem and finding.code is None


def test_the_profile_cannot_disable_a_pair_that_collides_either(tmp_path):
    pairs = [["left_fore", "right_fore"], ["left_fore", "left_upper"]]
    bodies = small(tmp_path, arm("left", 0.2), arm("right", -0.2), ignore_collisions=pairs)
    found = disabled_pairs(bodies.robot)
    assert found == {("left_fore", "right_fore"): "collides", ("left_fore", "left_upper"): "adjacent"}
    assert set(only(judge(bodies, [0, 9], [[0, 0], [-0.9, 0]]), "self_collision").bodies) == set(pairs[0])


def test_a_disabled_pair_that_overlaps_at_the_start_does_not_hold_the_arm_fast_and_doctor_names_it(tmp_path):
    pair = ["left_upper", "right_fore"]
    bodies = small(tmp_path, arm("left"), arm("right", 0.45), ignore_collisions=[pair], posture={"right_yaw": -1.1})
    assert judge(bodies, [0, 9], [[0.7, 0], [0.69, 0]]).violations == ()
    (finding,) = check_shapes(bodies.robot)
    assert "nothing keeps them apart: left_upper and right_fore" in finding.problem


@pytest.mark.parametrize("name", ["panda", "ur5", "so101", "talos", "tiago"])
def test_each_bundled_robot_is_clear_of_itself_at_its_named_targets(name):
    bodies = bodies_of(name)
    assert [finding.problem for finding in check_files(bodies.robot, bodies, ()) if finding.code] == []
    assert touching_in_the_twin(bodies.robot, {}, scene_objects(bodies, "empty")) == set()


def test_a_damaged_survey_in_the_cache_is_made_anew(tmp_path, monkeypatch):
    ur5 = bodies_of("ur5")
    monkeypatch.setenv("MCP_ROBOT_CACHE", str(tmp_path))
    assert load_collision_model(LoadedRobot(ur5.robot.path)).self_pairs == ur5.self_pairs
    (file,) = (tmp_path / "pairs").iterdir()
    file.write_bytes(file.read_bytes()[:40])
    assert load_collision_model(LoadedRobot(ur5.robot.path)).self_pairs == ur5.self_pairs


@pytest.mark.parametrize("shape", [BAR, '<geometry><mesh filename="flat.obj"/></geometry><material name="red"/>'])
def test_a_visual_shape_stands_in_for_a_missing_collision_shape(tmp_path, shape):
    (tmp_path / "flat.obj").write_text("v 0.05 0 0\nv 0.25 0.02 0\nv 0.25 -0.02 0\nf 1 2 3\n")
    bodies = small(tmp_path, arm("left", forearm=f"<visual>{shape}</visual>"))
    violation = only(judge(bodies, [0, 5], [[0.7, 0], [0, 0]], objects=[POST]), "scene_collision")
    assert violation.bodies == ("left_fore", "post")
    assert judge(bodies, [0, 5], [[0.7, 0], [0.3, 1.0]], objects=[POST]).violations == ()
    assert "left_fore" in touching_in_the_twin(bodies.robot, {"left_yaw": 0.0}, [POST])
    (finding,) = check_shapes(bodies.robot)
    assert "left_fore, so the visual shape stands in" in finding.problem


def test_a_stand_in_must_be_found_unless_it_has_no_size(tmp_path):
    with pytest.raises(ConfigError, match=r"cannot find gone.stl: .* is not there. left_fore has no <collision>"):
        small(tmp_path, arm("left", forearm='<visual><geometry><mesh filename="gone.stl"/></geometry></visual>'))
    bodies = small(tmp_path, arm("left", forearm='<visual><geometry><sphere radius="0"/></geometry></visual>'))
    assert [body.name for body in bodies.links] == ["left_upper"]
