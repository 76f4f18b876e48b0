"""The planner, encoder and mapper, with the verifier behind them as in the stack."""

import math

import numpy as np
import pytest

from mcp_robot.contracts.violations import Refusal
from mcp_robot.model.geometry.transforms import angle_between, to_matrix
from mcp_robot.model.objects.containers import is_inside
from mcp_robot.model.prediction import followed_curve
from mcp_robot.planning.motion_planning.ik import InverseKinematics
from tests.support.core import READY, after_plan, bodies_of, codes, plan_of, scene_objects, snapshot_of, thing

ON_ITS_SIDE = (0.0, math.sqrt(0.5), 0.0, math.sqrt(0.5))


@pytest.fixture
def panda():
    return bodies_of()


def scene(panda, *objects, without=()):
    replaced = {*without, *(item.name for item in objects)}
    return snapshot_of(panda, [*(item for item in scene_objects(panda) if item.name not in replaced), *objects])


def refusal_of(panda, snapshot, task):
    with pytest.raises(Refusal) as raised:
        plan_of(panda, snapshot, task)
    return raised.value.violations


def grasp_of(plan):
    return next(chunk.action for chunk in plan.chunks if chunk.action.effect == "grasp")


def tool_track(panda, plan, ordinal):
    curve = followed_curve(panda.group, after_plan(panda, plan, ordinal), plan.chunks[ordinal])
    return np.array([panda.kinematics.tool_pose(curve.at(time))[:3, 3] for time in np.arange(0, curve.duration, 0.005)])


@pytest.mark.parametrize(
    "item",
    [
        thing("it", "box", (0.12, 0.03, 0.03), (0.55, 0.0, 0.015), (0, 0, math.sin(0.5), math.cos(0.5))),
        thing("it", "box", (0.05, 0.05, 0.012), (0.55, 0.0, 0.006)),
        thing("it", "box", (0.04, 0.04, 0.15), (0.55, 0.0, 0.075)),
        thing("it", "cylinder", (0.1, 0.03), (0.55, 0.0, 0.05)),
        thing("it", "cylinder", (0.12, 0.015), (0.55, 0.0, 0.015), ON_ITS_SIDE),
        thing("it", "sphere", (0.03,), (-0.1, -0.5, 0.03)),
    ],
    ids=["bar", "tile", "tower", "can", "pen", "ball behind"],
)
def test_any_shape_goes_in_the_bin(panda, item):
    snapshot = scene(panda, item.but(name="part", graspable=True), without=["cube"])
    end = after_plan(panda, plan_of(panda, snapshot, "put the part in the bin"))
    assert is_inside(end.find("part"), end.find("bin")) and end.robot.held is None


def test_another_grasp_is_tried_when_the_fingers_are_blocked(panda):
    posts = [thing(f"post{y}", "box", (0.01, 0.01, 0.03), (0.5, -0.05 + y, 0.015)) for y in (-0.035, 0.035)]
    free, blocked = (
        after_plan(panda, plan_of(panda, scene(panda, *extra), "pick up the cube")) for extra in ([], posts)
    )
    assert blocked.robot.held == "cube"
    assert angle_between(*(to_matrix(end.robot.tool_pose) for end in (free, blocked))) == pytest.approx(
        math.pi / 2, abs=0.01
    )


def test_a_tilted_grasp_is_tried_when_the_arm_cannot_reach_from_above(panda):
    far = thing("cube", "box", (0.04, 0.04, 0.04), (0.87, 0.0, 0.02), graspable=True)
    end = after_plan(panda, plan_of(panda, scene(panda, far), "pick up the cube"))
    assert end.robot.held == "cube" and to_matrix(end.robot.tool_pose)[0, 2] > 0.4


def test_a_sturdy_object_is_dropped_into_a_deep_bin_but_a_fragile_one_is_not(panda):
    jar = thing("bin", "box", (0.1, 0.1, 0.1), (0.45, 0.3, 0.05), wall=0.004)
    end = after_plan(panda, plan_of(panda, scene(panda, jar), "put the cube in the bin"))
    assert is_inside(end.find("cube"), jar)
    assert codes(refusal_of(panda, scene(panda, jar), "put the egg in the bin")) == {"scene_collision"}


@pytest.mark.parametrize(
    ("instruction", "code"),
    [
        ("pick up the table", "not_permitted"),
        ("pick up the cube and pick up the egg", "not_permitted"),
        ("put the cube in the egg", "not_permitted"),
        ("put the cube on the egg", "not_permitted"),
        ("put the cube on the bin", "not_permitted"),
        ("put the cube on the cube", "malformed"),
        ("push the egg", "not_permitted"),
        ("push the cube 2 m forward", "unreachable"),
        ("push the cube 30 cm left", "scene_collision"),
        ("pick up the crate", "unreachable"),
    ],
)
def test_what_cannot_be_done_is_refused(panda, instruction, code):
    crate = thing("crate", "box", (0.1, 0.1, 0.1), (0.7, -0.3, 0.05), graspable=True)
    assert codes(refusal_of(panda, scene(panda, crate), instruction)) == {code}


class TestForces:
    def force(self, panda, speed=0.5, **properties):
        cube = scene(panda).find("cube").but(**properties)
        return grasp_of(plan_of(panda, scene(panda, cube), "put the cube in the bin", speed)).force

    def test_the_grip_follows_mass_friction_and_acceleration(self, panda):
        base = self.force(panda)
        assert base == pytest.approx(3 * 0.1 * (9.81 + 4.0) / (2 * 0.8), abs=0.001)
        assert self.force(panda, mass=0.2) == pytest.approx(2 * base, abs=0.002)
        assert self.force(panda, friction=0.4) == pytest.approx(2 * base, abs=0.002)
        assert self.force(panda, speed=1.0) > base

    def test_a_fragile_object_is_gripped_below_its_limit_and_carried_more_slowly(self, panda):
        task = "pick up the egg, move it above the bin and go to ready"
        plan = plan_of(panda, scene(panda, scene(panda).find("egg").but(max_force=1.4)), task)
        assert grasp_of(plan).force == pytest.approx(1.12)
        bearable = 2 * 0.6 * 1.12 / (2 * 0.06) - 9.81
        for ordinal in (3, 4, 5):
            accelerations = np.linalg.norm(np.diff(tool_track(panda, plan, ordinal), 2, axis=0), axis=1) / 0.005**2
            assert 0.3 * bearable < accelerations.max() <= 1.02 * bearable

    def test_an_object_too_fragile_to_hold_is_refused(self, panda):
        (violation,) = refusal_of(panda, scene(panda, scene(panda).find("egg").but(max_force=0.9)), "pick up the egg")
        assert violation.code == "force_limit" and violation.value > violation.limit and "slip" in violation.message

    def test_a_named_force_that_would_let_it_slip_is_refused(self, panda):
        assert codes(refusal_of(panda, scene(panda), "pick up the cube with 0.5 N")) == {"force_limit"}


class TestMapping:
    def test_ik_solves_reachable_poses_and_stays_on_the_current_branch(self, panda):
        rng, robot, kinematics = np.random.default_rng(0), panda.robot, panda.kinematics
        for _ in range(40):
            posture = rng.uniform(robot.group().lower + 0.1, robot.group().upper - 0.1)
            target = kinematics.tool_at(posture)
            solution = next(InverseKinematics(kinematics, target).solutions(READY, rng))
            assert kinematics.tool_at(solution) == pytest.approx(target, abs=1e-6)
            assert (robot.group().lower <= solution).all() and (solution <= robot.group().upper).all()
            nearby = next(InverseKinematics(kinematics, target).solutions(posture + 0.01, rng))
            assert np.abs(nearby - posture).max() < 0.1

    def test_a_linear_move_keeps_to_its_line(self, panda):
        plan = plan_of(panda, scene(panda), {"skill": "move_to_pose", "position": (0.6, 0.3, 0.2), "linear": True}, 1.0)
        track = tool_track(panda, plan, 0)
        direction = (track[-1] - track[0]) / np.linalg.norm(track[-1] - track[0])
        assert np.linalg.norm(np.cross(track - track[0], direction), axis=1).max() < 0.001

    @pytest.mark.parametrize("speed", [0.1, 0.5, 1.0])
    def test_timing_uses_the_speed_asked_for_and_keeps_room_to_brake(self, panda, speed):
        plan = plan_of(
            panda,
            scene(panda),
            {"skill": "move_to_joints", "joint_names": ("panda_joint1",), "joint_positions": (2.8,)},
            speed,
        )
        velocity = followed_curve(panda.group, plan.snapshot, plan.chunks[0]).derivative
        assert 0.9 * speed < velocity.peak()[0][0] / 2.175 <= speed
        assert velocity.derivative.peak()[0][0] <= 0.55 * 15 + 1e-6
        steps = velocity.derivative.points[1:, 0] - velocity.derivative.points[:-1, -1]
        assert np.abs(steps).max() < 1e-3, "the acceleration jumps"

    def test_the_path_makes_room_for_the_held_object(self, panda):
        stick = thing("stick", "box", (0.02, 0.02, 0.2), (0.5, -0.3, 0.1), graspable=True)
        fence = thing("fence", "box", (0.6, 0.01, 0.25), (0.6, 0.0, 0.125))
        holding = after_plan(
            panda, plan_of(panda, scene(panda, stick, fence, without=["cube", "egg", "bin"]), "pick up the stick")
        )
        task = {"skill": "move_to_pose", "position": (0.5, 0.3, 0.3)}
        assert refusal_of(panda, holding, task | {"linear": True})[0].bodies == ("stick", "fence")
        assert after_plan(panda, plan_of(panda, holding, task)).find("stick").pose.position[1] == pytest.approx(
            0.3, abs=0.001
        )

    @pytest.mark.parametrize("seed", range(12))
    def test_in_clutter_whatever_the_mapper_finds_is_certified(self, panda, seed):
        rng = np.random.default_rng(seed)
        bearings = rng.uniform(0.5, 1.3, 4) * [1, 1, -1, -1]
        posts = [
            thing(f"post{i}", "cylinder", (rng.uniform(0.5, 1.3), 0.02), (0.5 * np.cos(b), 0.5 * np.sin(b), 0.0))
            for i, b in enumerate(bearings)
        ]
        goal = (-0.15, 0.5 * rng.choice([-1, 1]), rng.uniform(0.05, 0.3))
        end = after_plan(
            panda,
            plan_of(panda, scene(panda, *posts), {"skill": "move_to_pose", "position": tuple(map(float, goal))}, 1.0),
        )
        assert end.robot.tool_pose.position == pytest.approx(goal, abs=1e-5)

    def test_an_arm_inside_a_margin_is_planned_out_of_it(self, panda):
        ceiling = thing("shelf", "box", (0.1, 0.1, 0.02), (0.307, 0.0, 0.47737 - 0.011))
        end = after_plan(
            panda, plan_of(panda, scene(panda, ceiling), {"skill": "move_to_pose", "position": (0.45, 0.0, 0.55)})
        )
        assert end.robot.tool_pose.position == pytest.approx((0.45, 0.0, 0.55), abs=1e-5)
