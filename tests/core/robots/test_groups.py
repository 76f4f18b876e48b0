"""Robots with two arms: one moves, and the other is in its way."""

import numpy as np
import pytest
import yaml

import mcp_robot
from mcp_robot.contracts.violations import Refusal
from mcp_robot.errors import ConfigError
from mcp_robot.model.group_view import seen_by
from mcp_robot.model.objects.payload import with_payload
from mcp_robot.model.reading import Reading
from mcp_robot.safety.authority.certificates import Certificates
from mcp_robot.safety.verifier.verify import verify
from mcp_robot.world.world_model import WorldModel
from tests.support.core import READY, after_plan, codes, grip_chunk
from tests.support.two_arms import write_two_arms

DOWN = [1.0, 0.0, 0.0, 0.0]
MIDDLE = {"skill": "move_to_pose", "position": [0.45, 0.0, 0.35], "orientation": DOWN}


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    return write_two_arms(tmp_path_factory.mktemp("two"))


@pytest.fixture(scope="module")
def pandas(profile):
    return mcp_robot.load_robot(profile)


@pytest.fixture(scope="module")
def table(profile, pandas):
    return mcp_robot.load_scene(profile.with_name("scene.yaml"), pandas)


@pytest.fixture(scope="module")
def holding(pandas, table):
    """The right hand holds the cube."""
    return done(pandas, table, [{"skill": "pick", "object": "cube", "group": "right"}])


@pytest.fixture(scope="module")
def talos():
    return mcp_robot.load_robot("talos_dual")


def done(robot, scene, task):
    return after_plan(robot.bodies, mcp_robot.plan(robot, scene, task))


def refused(robot, scene, task, **options):
    with pytest.raises(Refusal) as raised:
        mcp_robot.plan(robot, scene, task, **options)
    return raised.value.violations[0]


def grasp_forces(chunks):
    return [chunk.action.force for chunk in chunks if chunk.action.effect == "grasp"]


def with_state(scene, group, **changes):
    states = [state.but(**changes) if state.group == group else state for state in scene.states]
    return scene.but(robot=states[0], others=tuple(states[1:]))


@pytest.mark.parametrize("group", ["left", "right"])
def test_the_talos_reaches_with_the_arm_that_is_named(talos, group):
    scene = mcp_robot.load_scene("empty", talos)
    goal = np.add(scene.seen_by(group).robot.tool_pose.position, [0.15, 0.0, 0.1])
    plan = mcp_robot.plan(talos, scene, [{"skill": "move_to_pose", "position": goal}], speed=0.2, group=group)
    assert {chunk.trajectory.joint_names for chunk in plan.chunks} == {talos.model.group(group).joint_names}
    end = after_plan(talos.bodies, plan)
    assert end.robot.tool_pose.position == pytest.approx(goal, abs=1e-5)
    assert end.others[0].positions == scene.seen_by(group).others[0].positions


def test_an_arm_is_where_the_torso_has_carried_it(talos):
    turned = np.concatenate([group.start_positions for group in talos.model.arms])
    turned[0] = 0.5
    upright, scene = (mcp_robot.load_scene("empty", talos, positions) for positions in (None, turned))
    joints = dict(zip(sum((group.joint_names for group in talos.model.arms), ()), turned, strict=True))
    truth = talos.model.urdf.pose_of("gripper_right_base_link", "base_link", joints)[:3, 3]
    predicted = seen_by(talos.bodies, with_state(upright, "left", positions=scene.robot.positions), "right")[1]
    for world in (scene.seen_by("right"), predicted):
        assert world.robot.tool_pose.position == pytest.approx(truth, abs=2e-4)
    step = {"skill": "move_to_pose", "position": truth + np.array([0.1, 0.0, 0.1]), "group": "right"}
    assert mcp_robot.plan(talos, scene, [step], speed=0.2).chunks


def test_a_torso_stays_still_while_the_arm_on_it_holds_something(talos):
    scene = with_state(mcp_robot.load_scene("empty", talos), "right", squeezing=True)
    violation = refused(talos, scene, "go to home", group="left")
    assert (violation.code, "carries the arm of the group right" in violation.message) == ("not_permitted", True)


def test_a_step_that_either_arm_could_do_needs_its_group(pandas, table):
    violation = refused(pandas, table, "pick up the cube")
    assert (violation.code, violation.message) == ("ambiguous", "Say which `group` is to pick: left, right.")
    assert refused(pandas, table, "pick up the cube", group="rihgt").code == "unknown_name"
    assert refused(pandas, table, [{"skill": "open", "group": 1}]).code == "malformed"
    assert mcp_robot.plan(pandas, table, "wait 1 second").chunks


def test_the_holder_and_the_joints_say_which_group_is_meant(pandas, table, holding):
    plan = mcp_robot.plan(pandas, holding, "put the cube in the bin")
    assert {chunk.action.group for chunk in plan.chunks} == {"right"}
    names = pandas.model.group("right").joint_names
    assert mcp_robot.verify(pandas, table, times=[0.0, 1.0], positions=[READY, READY + 0.05], joint_names=names)


def test_one_task_uses_both_arms(pandas, table):
    steps = [
        {"skill": "pick", "object": "cube", "group": "right"},
        {"skill": "pick", "object": "egg", "group": "left"},
        {"skill": "place", "object": "cube", "relation": "in", "target": "bin"},
    ]
    plan = mcp_robot.plan(pandas, table, steps)
    end = after_plan(pandas.bodies, plan)
    assert {state.group: state.held for state in end.states} == {"left": "egg", "right": None}
    assert abs(end.find("cube").pose.position[1]) < 0.1
    alone = (mcp_robot.plan(pandas, table, own).chunks for own in (steps[::2], steps[1:2]))
    assert grasp_forces(plan.chunks) == [force for chunks in alone for force in grasp_forces(chunks)]


def test_an_arm_is_in_the_way_wherever_it_was_left(pandas, table):
    plan = mcp_robot.plan(pandas, table, [MIDDLE], group="right")
    taken = done(pandas, table, [MIDDLE | {"group": "left"}])
    assert "self_collision" in codes(mcp_robot.verify(pandas, taken, plan).violations)
    assert refused(pandas, table, [MIDDLE | {"group": "left"}, MIDDLE | {"group": "right"}]).code == "self_collision"


def test_what_one_hand_holds_is_an_obstacle_to_the_other(pandas, table, holding):
    assert "The group right holds cube" in refused(pandas, holding, "pick up the cube", group="left").message
    # The cube is put between the left fingers, where they would grasp it if it were free.
    left = table.robot.tool_pose
    objects = tuple(item.but(pose=left) if item.name == "cube" else item for item in table.objects)
    free, closing = table.but(objects=objects), [grip_chunk(0.0, 20.0)]
    verdict = verify(pandas.bodies, with_state(free, "right", held="cube"), closing)
    assert [violation.bodies[1] for violation in verdict.violations if violation.code == "scene_collision"][:1] == [
        "cube"
    ]
    assert "scene_collision" not in codes(verify(pandas.bodies, free, closing).violations)


def test_what_the_other_hand_holds_counts_towards_the_robots_weight(pandas, table, holding):
    empty, laden = (seen_by(pandas.bodies, scene, "left") for scene in (table, holding))
    masses = [with_payload(bodies.kinematics, scene, None)[:, 0].sum() for bodies, scene in (empty, laden)]
    assert masses[1] - masses[0] == pytest.approx(table.find("cube").mass)


def test_the_other_arm_must_be_known_and_at_rest(pandas, table):
    plan = mcp_robot.plan(pandas, table, [MIDDLE], group="left")
    assert codes(verify(pandas.bodies, table.but(others=()), plan.chunks).violations) == {"stale_state"}
    moving = with_state(table, "right", velocities=(0.2, *[0.0] * 6))
    assert codes(verify(pandas.bodies, moving, plan.chunks).violations) == {"not_at_rest"}


@pytest.mark.parametrize(
    "change", [{"positions": tuple((READY + 0.01).tolist())}, {"gripper_width": 0.07}, {"squeezing": True}]
)
def test_a_certificate_lapses_when_the_other_arm_changes(pandas, table, change):
    (chunk,), certificates = mcp_robot.plan(pandas, table, [MIDDLE], group="right").chunks, Certificates(pandas.bodies)
    assert certificates.redeem(certificates.issue(chunk, table), table).snapshot.robot.group == "right"
    with pytest.raises(Refusal) as raised:
        certificates.redeem(certificates.issue(chunk, table), with_state(table, "left", **change))
    assert codes(raised.value.violations) == {"stale_state"}


def test_the_same_grip_by_another_hand_is_another_command(pandas, table):
    left, right = (mcp_robot.plan(pandas, table, "close the gripper", group=group) for group in ("left", "right"))
    assert left.command_digest != right.command_digest


def test_the_world_remembers_what_the_second_hand_carries(pandas, table):
    plan = mcp_robot.plan(pandas, table, "pick up the cube", group="right")
    grasp = next(index for index, chunk in enumerate(plan.chunks) if chunk.action.effect == "grasp")

    def sensed(world, chunks):
        right = after_plan(pandas.bodies, plan, chunks).robot
        reading = Reading(0, np.array(right.positions), np.zeros(7), right.gripper_width, grip_force=right.grip_force)
        return world.snapshot(Reading(0, READY, np.zeros(7), 0.08), {}, [reading])

    world, restarted = (WorldModel(pandas.bodies, table.objects) for _ in range(2))
    sensed(world, grasp + 1)
    lifted = sensed(world, None)
    assert [state.held for state in lifted.states] == [None, "cube"]
    assert lifted.find("cube").pose.position[2] > 0.1
    restarted.restore(world.beliefs(), np.zeros((0, 4)))
    assert sensed(restarted, None).find("cube").pose.position == pytest.approx(
        lifted.find("cube").pose.position, abs=1e-5
    )


@pytest.mark.parametrize(
    ("index", "key", "value", "problem"),
    [
        (2, "name", "left", "two arms have the same `name`"),
        (2, "controller", "left_arm_controller/follow_joint_trajectory", "the same `controller`"),
        (2, "wrench_topic", "left_force_torque_sensor_broadcaster/wrench", "the same `wrench_topic`"),
        (2, "tool_frame", "left_hand", "left_hand is not at the end of the arm `right`"),
        (3, "joint", "left_finger_joint1", "command the same joint"),
        (3, "joint", "left_finger_joint2", "carries several grippers"),
    ],
)
def test_a_part_that_was_copied_and_not_renamed_is_refused(profile, index, key, value, problem):
    content = yaml.safe_load(profile.read_text())
    content["parts"][index][key] = value
    (path := profile.with_name("copied.yaml")).write_text(yaml.safe_dump(content))
    with pytest.raises(ConfigError, match=problem):
        mcp_robot.load_robot(path)
