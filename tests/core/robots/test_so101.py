"""What five joints, one moving jaw and hollow meshes ask of the model."""

from dataclasses import replace

import coal
import numpy as np
import pytest

from mcp_robot.contracts.violations import Refusal
from mcp_robot.description import meshes
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.errors import ConfigError
from mcp_robot.model.collision_scene import separation
from mcp_robot.model.geometry.transforms import to_matrix
from mcp_robot.model.objects.grasp import Fingers
from mcp_robot.safety.verifier.continuous_collision import RESOLUTION
from mcp_robot_control.gripper_controller import GripperGoal
from mcp_robot_twin.kinematic import KinematicSimulation
from tests.support.core import CONFIG, after_plan, bodies_of, plan_of, scene_objects, snapshot_of, thing
from tests.support.shapes import corners_of
from tests.support.streaming import items_of

SO101 = bodies_of("so101")
JAWS = [mesh for mesh in SO101.robot.urdf.collision_meshes() if mesh.name in SO101.robot.profile.sliced_meshes]


def gap_to_point(shape, point):
    speck = SO101.of_object(thing("speck", "sphere", (0.001,), point))[0]
    return separation(replace(speck, shape=shape), np.eye(4), speck, speck.placement)[0] + 0.001


@pytest.mark.parametrize("mesh", JAWS, ids=lambda mesh: mesh.name)
def test_the_slices_of_a_jaw_contain_its_whole_surface(mesh):
    rng, triangles = np.random.default_rng(0), meshes.triangles_of(mesh)
    # The largest triangles are those that cross from slice to slice.
    largest = triangles[np.argsort(-np.ptp(triangles, axis=1).max(axis=1))[:300]]
    points = np.einsum("tc,tca->ta", rng.dirichlet(np.ones(3), len(largest)), largest)
    (entry,) = (entry for entry in SO101.robot.urdf.collisions() if entry.mesh == mesh)
    pieces = (piece for piece in SO101.shapes if piece.link == entry.link and (piece.origin == entry.origin).all())
    hulls = [(piece.shape, piece.middle) for piece in pieces]
    assert len(hulls) == 7
    assert max(min(gap_to_point(shape, point - middle) for shape, middle in hulls) for point in points) < 1e-5


def test_distances_to_a_detailed_hull_are_never_overstated():
    directions = np.random.default_rng(0).normal(size=(40, 3))
    for body in SO101.links:
        corners = corners_of(body.shape)
        for point in 0.2 * directions / np.linalg.norm(directions, axis=1, keepdims=True):
            assert gap_to_point(body.shape, point) <= np.linalg.norm(corners - point, axis=1).min() + RESOLUTION / 4


def test_stl_is_read_as_coal_reads_it(tmp_path):
    ours, theirs = meshes.convex_parts(JAWS[0])[0], np.array(coal.MeshLoader().load(str(JAWS[0])).vertices())
    assert np.array([ours.min(axis=0), ours.max(axis=0)]) == pytest.approx(
        np.array([theirs.min(axis=0), theirs.max(axis=0)])
    )
    (tmp_path / "cut short.stl").write_bytes(JAWS[0].read_bytes()[:1000])
    with pytest.raises(ConfigError, match=r"cut short\.stl"):
        meshes.convex_parts(tmp_path / "cut short.stl")


def test_a_mesh_in_another_format_is_sliced_too(tmp_path):
    (tmp_path / "wedge.obj").write_text("v 0 0 0\nv 4 0 0\nv 0 1 0\nv 0 0 1\nf 1 2 3\nf 1 2 4\nf 1 3 4\nf 2 3 4\n")
    thick, thin = meshes.convex_parts(tmp_path / "wedge.obj", 2)
    assert (thick.max(axis=0).tolist(), thin.max(axis=0).tolist()) == ([2, 1, 1], [4, 0.5, 0.5])


def test_the_jaw_slides_an_object_to_the_fixed_finger_in_the_plan_and_in_the_kinematic_twin():
    plan = plan_of(SO101, snapshot_of(SO101, scene_objects(SO101, "desktop")), "pick up the cube")
    before, holding = after_plan(SO101, plan, 2), after_plan(SO101, plan, 3)
    slide = np.subtract(holding.find("cube").pose.position, before.find("cube").pose.position)
    assert np.linalg.norm(slide) == pytest.approx(0.006, abs=0.002)
    assert holding.robot.gripper_width == pytest.approx(0.025, abs=0.002)
    assert Fingers(SO101, before).holding() is None and Fingers(SO101, holding).holding().name == "cube"

    simulation = KinematicSimulation(SO101.robot, items_of(SO101, "desktop"))
    simulation.reset()
    simulation._move(simulation.arm().joints, np.array(before.robot.positions))
    simulation.arm().gripper_controller.start(GripperGoal(-0.17, 1.0), simulation.arm().finger_state()[0])
    simulation.advance(1)
    assert simulation.object_pose("cube").position == pytest.approx(holding.find("cube").pose.position, abs=1e-4)
    assert SO101.robot.group().hand.stroke.width_at(simulation.arm().finger_state()[0]) == pytest.approx(
        holding.robot.gripper_width, abs=1e-4
    )


def test_a_pose_keeps_its_tilt_and_turns_with_the_base_unless_an_orientation_is_demanded():
    level = snapshot_of(SO101, positions=[0.0, -0.5, 0.5, 0.0, 0.0])
    step = {"skill": "move_to_pose", "position": (0.28, 0.15, 0.2)}
    tool = to_matrix(after_plan(SO101, plan_of(SO101, level, step)).robot.tool_pose)
    assert tool[:3, 3] == pytest.approx(step["position"], abs=2e-5) and abs(tool[2, 2]) < 0.01
    with pytest.raises(Refusal, match="unreachable"):
        plan_of(SO101, level, step | {"orientation": level.robot.tool_pose.orientation})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (("closed_position: -0.17", "closed_position: -0.3"), "within the limits of gripper"),
        (("open_position: 0.65", "open_position: -0.17"), "must differ"),
        (("moving_jaw_so101_v1_link, gripper_link]", "wrist_link, gripper_link]"), "moves neither"),
        (("[-1.0, 0.0, 0.0]", "[0.0, 0.0, 1.0]"), "opens_along"),
        (("  moving_jaw_so101_v1.stl", "  jaw.stl"), "no collision mesh 'jaw.stl'"),
    ],
)
def test_a_wrong_gripper_is_named(tmp_path, change, cause):
    (tmp_path / "wrong.yaml").write_text((CONFIG / "robots" / "so101.yaml").read_text().replace(*change))
    with pytest.raises(ConfigError, match=cause):
        LoadedRobot(tmp_path / "wrong.yaml")
