"""Grippers as vendors describe them: drafted with no edit, and judged by MuJoCo."""

import itertools

import mujoco
import numpy as np
import pytest

from mcp_robot.contracts.violations import Refusal
from mcp_robot.description.collision_loader import load_collision_model
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.errors import ConfigError
from mcp_robot_control.gripper_controller import GripperGoal
from mcp_robot_twin.kinematic import KinematicSimulation
from tests.support.core import after_tasks, bodies_of, codes, plan_of, scene_objects, snapshot_of, thing
from tests.support.hands import ur5_with
from tests.support.physics import Table
from tests.support.robots import URDFS, drafted

pytestmark = pytest.mark.long
KINDS = ["sliding_shut_upwards", "sliding_untied_along_x", "four_bar", "pivoting", "jaw_shut_upwards"]


@pytest.fixture(scope="module")
def hands(tmp_path_factory):
    made = {}

    def hand(kind):
        if kind not in made:
            folder = tmp_path_factory.mktemp(kind)
            made[kind] = bodies_of(kind) if kind == "ur5_pal" else drafted(folder, ur5_with(folder, kind))
        return made[kind]

    return hand


def gap_between_the_fingers(simulation):
    model = simulation.model
    sides = [
        np.flatnonzero(np.isin(model.geom_bodyid, [model.body(link).id for link in links]))
        for links in simulation.robot.group().hand.finger_links
    ]
    return min(mujoco.mj_geomDistance(model, simulation.data, *pair, 1.0, None) for pair in itertools.product(*sides))


@pytest.mark.parametrize("kind", [*KINDS, "ur5_pal"])
def test_it_puts_the_cube_in_the_bin_by_friction(hands, kind):
    table = Table(scene_objects(bodies := hands(kind)), bodies)
    assert len(bodies.group.joint_names) == 6
    table.do("pick up the cube and put it in the bin")
    assert table.position("cube") == pytest.approx(table.position("bin"), abs=0.005)


@pytest.mark.parametrize("kind", ["sliding_shut_upwards", "sliding_untied_along_x", "four_bar", "ur5_pal"])
def test_a_width_is_the_true_gap_between_parallel_pads(hands, kind):
    robot = (table := Table([], hands(kind))).bodies.robot
    for width in np.linspace(robot.group().hand.min_width, robot.group().hand.max_width, 4).tolist():
        table.do({"skill": "grip", "width": width})
        assert gap_between_the_fingers(table.simulation) == pytest.approx(width, abs=4e-4)
        assert table.snapshot().robot.gripper_width == pytest.approx(width, abs=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_the_tool_points_down_as_its_description_says(hands, kind):
    table = Table([], hands(kind))
    table.move(0.45, 0.0, 0.3, orientation=(1.0, 0.0, 0.0, 0.0))
    table.do("close the gripper")
    palm, finger = (table.simulation.data.body(name).xpos for name in ("palm", "a"))
    assert np.abs(finger[:2] - (0.45, 0.0)).max() < 0.05 and palm[2] > finger[2] > 0.3


@pytest.mark.parametrize("side", [0.03, 0.068])
def test_a_linkage_squeezes_as_hard_as_it_is_told_wherever_its_pads_are(hands, side):
    ball = thing("ball", "sphere", [side / 2], [0.5, 0.0, side / 2], graspable=True, mass=0.05, friction=0.8)
    table = Table([scene_objects(hands("ur5_pal"))[0], ball], hands("ur5_pal"))
    table.do({"skill": "pick", "object": "ball", "force": 8.0})
    state = table.snapshot().robot
    assert table.position("ball")[2] > side / 2 + 0.05 and state.held == "ball"
    sunk_in = -table.simulation.data.contact.dist.sum()
    assert state.gripper_width + sunk_in == pytest.approx(side, abs=2e-4)
    assert state.grip_force == pytest.approx(8.0, rel=0.02)
    assert table.simulation.robot_force("ball") == pytest.approx(2 * 8.0, rel=0.05)


def test_a_linkage_carries_the_egg_within_what_it_bears(hands):
    table = Table(scene_objects(bodies := hands("ur5_pal")), bodies)
    table.do("put the egg in the bin")
    assert np.abs(table.position("egg") - table.position("bin")).max() < 0.08
    assert table.simulation.peak_force("egg") < 5.0


def test_pads_that_advance_as_they_close_may_not_be_driven_into_the_table(hands):
    table = Table(scene_objects(bodies := hands("four_bar"))[:1], bodies)
    table.move(0.45, 0.0, 0.003, orientation=(1.0, 0.0, 0.0, 0.0))
    with pytest.raises(Refusal, match="table") as refused:
        table.do("close the gripper")
    assert "scene_collision" in codes(refused.value.violations)


@pytest.mark.parametrize("kind", ["four_bar", "pivoting", "jaw_shut_upwards", "ur5_pal"])
def test_no_point_of_a_hand_closes_faster_than_the_proofs_assume(hands, kind):
    robot, kinematics = (bodies := hands(kind)).robot, bodies.kinematics
    widths = np.linspace(robot.group().hand.min_width - 0.001, robot.group().hand.max_width + 0.001, 60)
    frames = [kinematics.joint_frames(np.append(robot.group().start_positions, width)) for width in widths]
    for body in (body for body in bodies.links if body.role != "link"):
        corners = np.array([body.corners(one) for one in frames])
        fastest = np.linalg.norm(np.diff(corners, axis=0), axis=2).max() / (widths[1] - widths[0])
        assert fastest <= body.closing + 1e-9
        # Or a gripper's usual speed would be refused as too fast for a contact.
        assert body.role != "finger" or kind not in ("four_bar", "ur5_pal") or body.closing < 1.1 * fastest


@pytest.mark.parametrize("kind", ["sliding_shut_upwards", "four_bar", "jaw_shut_upwards"])
def test_the_kinematic_twin_and_the_plan_agree_on_an_object_that_is_off_centre(hands, kind):
    robot = (bodies := hands(kind)).robot
    table, cube = scene_objects(bodies)[:2]
    plan = plan_of(bodies, snapshot_of(bodies, [table, cube]), "pick up the cube")
    at_the_cube = next(chunk for chunk in plan.chunks if chunk.action.summary == "reach for cube").trajectory
    positions, near = np.array(at_the_cube.positions[-6:]), np.add(cube.pose.position, (0.002, 0.002, 0.0))
    objects = [table, cube.but(pose=cube.pose.but(position=tuple(near.tolist())))]
    planned = after_tasks(bodies, snapshot_of(bodies, objects, positions), "close the gripper")
    simulation = KinematicSimulation(robot, Table(objects, bodies).simulation.items)
    simulation.reset(positions)
    goal = GripperGoal(robot.group().hand.stroke.position_for(robot.group().hand.min_width), 1.0)
    simulation.arm().gripper_controller.start(goal, simulation.arm().finger_state()[0])
    simulation.advance(1)
    assert planned.robot.held == "cube"
    assert robot.group().hand.stroke.width_at(simulation.arm().finger_state()[0]) == pytest.approx(
        planned.robot.gripper_width, abs=2e-4
    )
    assert simulation.object_pose("cube").position == pytest.approx(planned.find("cube").pose.position, abs=2e-4)


def test_what_is_narrower_than_the_closed_fingers_is_refused(hands):
    bodies = hands("sliding_shut_upwards")
    die = thing("die", "box", [0.008] * 3, [0.5, 0.0, 0.2], graspable=True, mass=0.01)
    with pytest.raises(Refusal, match=r"too narrow for fingers that hold nothing under 0\.0100"):
        plan_of(bodies, snapshot_of(bodies, [die]), "pick up the die")
    with pytest.raises(Refusal, match=r"opens from 0\.01 to 0\.08"):
        plan_of(bodies, snapshot_of(bodies), {"skill": "grip", "width": 0.005})


def test_a_drafted_gripper_counts_on_its_weakest_grip_to_hold_and_its_strongest_to_crush(hands):
    table, cube, egg, _ = scene_objects(bodies := hands("sliding_shut_upwards"))
    assert (bodies.group.gripper.max_force, bodies.group.gripper.holding_force) == (40.0, 20.0)
    for item, cause in ((cube.but(mass=1.5), "would slip"), (egg.but(max_force=45.0), "cannot be told")):
        with pytest.raises(Refusal, match=cause):
            plan_of(bodies, snapshot_of(bodies, [table, item]), f"pick up the {item.name}")


def test_a_gripper_that_may_be_stronger_than_a_profile_can_say_grips_nothing_fragile(hands):
    profile = hands("sliding_shut_upwards").robot.path
    (strong := profile.with_name("strong.yaml")).write_text(profile.read_text().replace("force: 40.0", "force: 100.0"))
    table, _, egg, _ = scene_objects(bodies := load_collision_model(LoadedRobot(strong)))
    with pytest.raises(Refusal, match="may squeeze with more than 100 N"):
        plan_of(bodies, snapshot_of(bodies, [table, egg.but(max_force=200.0)]), "pick up the egg")


def test_a_vendors_jaw_is_measured_as_its_bundled_profile_has_it(tmp_path):
    robot, bundled = drafted(tmp_path, bodies_of("so101").robot.profile.urdf).robot, bodies_of("so101").robot
    for key in ("joint", "fingers", "opens_along", "grasp_depth"):
        assert getattr(robot.group().gripper, key) == getattr(bundled.group().gripper, key)
    assert (robot.group().joint_names, robot.group().tool_frame) == (
        bundled.group().joint_names,
        bundled.group().tool_frame,
    )
    assert robot.profile.sliced_meshes == bundled.profile.sliced_meshes


def test_three_fingers_are_no_part_of_the_arm_and_the_reason_is_told(tmp_path, capsys):
    robot = drafted(tmp_path, ur5_with(tmp_path, "three_fingers")).robot
    assert (len(robot.group().joint_names), robot.group().gripper, set(robot.profile.posture)) == (
        6,
        None,
        {"to_a", "to_b", "to_c"},
    )
    assert "no gripper, because 3 joints drive its fingers" in capsys.readouterr().out


def test_a_finger_chooses_one_of_two_arms(tmp_path):
    robot = drafted(tmp_path, URDFS["baxter"], tool_frame="l_gripper_l_finger").robot
    assert (robot.group().joint_names[-1], robot.group().gripper.joint) == ("left_w2", "l_gripper_l_finger_joint")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (("opens_along: [0.0, 1.0, 0.0]", "opens_along: [1.0, 0.0, 0.0]"), "do not open steadily along opens_along"),
        (('tool_frame: "tcp"', 'tool_frame: "palm"'), "has palm already"),
        (('"link": "tool0"', '"link": "tool"'), "no link 'tool'. Did you mean 'tool0'"),
        (("    closed_position", "    mimic: {elbow_joint: 1.0}\n    closed_position"), "not commanded"),
    ],
)
def test_a_wrong_gripper_is_named(hands, change, cause):
    path = hands("pivoting").robot.path
    text = path.read_text()
    assert change[0] in text
    (wrong := path.with_name("wrong.yaml")).write_text(text.replace(*change))
    with pytest.raises(ConfigError, match=cause):
        LoadedRobot(wrong)


def test_a_linkage_follows_its_urdf_whatever_width_per_unit_says(hands):
    robot = hands("pivoting").robot
    text = robot.path.read_text().replace("    closed_position", "    width_per_unit: 0.5\n    closed_position")
    (stated := robot.path.with_name("stated.yaml")).write_text(text)
    assert (
        LoadedRobot(stated).group().hand.stroke == (stroke := robot.group().hand.stroke) and stroke.width_per_unit < 0.0
    )


def test_fingers_whose_limits_are_in_millimetres_are_refused(tmp_path):
    urdf = bodies_of().robot.urdf.published().replace('upper="0.04"', 'upper="40"')
    (file := tmp_path / "panda.urdf").write_text(urdf)
    with pytest.raises(ConfigError, match="looks like millimetres"):
        drafted(tmp_path, file)
