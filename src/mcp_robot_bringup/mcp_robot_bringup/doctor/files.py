"""Checks of a profile and a scene that need no running robot."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from mcp_robot.description.collision_loader import disabled_pairs
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.description.scene_file import SceneItem
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.collision_scene import CollisionScene
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.group import Group
from mcp_robot.model.group_view import seen_by
from mcp_robot.model.posture import Posture, displaced_frames
from mcp_robot.model.reading import Reading
from mcp_robot.model.vehicles import mobile_base_zmp
from mcp_robot.planning.motion_planning.clearance import Clearance
from mcp_robot.planning.skill_registry import every_skill
from mcp_robot.safety.verifier.plugin_checks import plugin_checks
from mcp_robot.world.world_model import WorldModel
from mcp_robot_bringup.doctor.scene import check_scene
from mcp_robot_nodes.drivers.findings import Finding

# These are the twin's `tracking` bounds, which the bundled and the generated profiles have.
_TWINS_AT_REST, _TWINS_PER_SPEED = 0.001, 0.002


def of_the_group(group: Group) -> str:
    """Returns words that say which group a finding is about. They are empty if the robot has only one."""
    return f" of the group {group.key}" if group.key else ""


def _standing_by(group: Group, joints: Posture) -> Reading:
    """Returns a reading of a group at rest, whose joints are among those given."""
    positions, hand = np.array([joints[name] for name in group.joint_names]), group.end_effector
    width = hand.stroke.width_at(joints[hand.gripper.joint]) if hand else 0.0
    return Reading(0, positions, 0.0 * positions, gripper_width=width)


def obstruction(
    bodies: CollisionModel, items: Sequence[SceneItem], positions: Array, where: str, posture: Posture | None = None
) -> Iterator[Finding]:
    if not bodies.group.has_arm:
        return
    # The objects are left out for a vehicle, because its pose among them is not known here.
    items = () if bodies.robot.vehicle else items
    group, posture = bodies.group, dict(posture or {})
    own = Reading(0, positions, 0.0 * positions, gripper_width=group.open_width, posture=posture)
    first, *others = (
        own if each is group else _standing_by(each, group.posture | posture) for each in bodies.robot.groups.values()
    )
    world = WorldModel(bodies.of_group(None), [item.object for item in items])
    bodies, snapshot = seen_by(bodies, world.snapshot(first, {}, others), group.name)
    if hit := Clearance(CollisionScene(bodies, snapshot), math.inf).obstruction(positions, where):
        in_scene = "Correct that object in the scene, or the posture."
        in_robot = (
            "If those two links are joined or nested, add them to `ignore_collisions`. "
            "Else change the posture, or fit their shapes more closely, as `sliced_meshes` does."
        )
        yield Finding(hit.message, in_scene if hit.code == "scene_collision" else in_robot, hit.code)


def check_posture(
    bodies: CollisionModel, items: Sequence[SceneItem], positions: Array, posture: Posture | None = None
) -> Iterator[Finding]:
    group = bodies.group
    for violation in displaced_frames(group, posture or {}):
        yield Finding(violation.message, "No motion of the arm is certified until then.", violation.code)
    beyond = np.abs(positions - np.clip(positions, group.lower, group.upper))
    for joint in np.flatnonzero(beyond > group.tracking_at_rest):
        limits = f"{group.lower[joint]:g} to {group.upper[joint]:g}"
        problem = f"{group.joint_names[joint]} is at {positions[joint]:g}, outside its limits of {limits}."
        yield Finding(problem, "Move it back, and check that the driver reports radians.", "position_limit")
    yield from obstruction(
        bodies, [item for item in items if not item.tracked], positions, "Where the robot is now", posture
    )


def check_shapes(robot: LoadedRobot) -> Iterator[Finding]:
    """Warns wherever the collision model differs from the robot's own URDF and SRDF."""
    if links := robot.urdf.stand_ins:
        problem = f"The URDF has no collision shape for {', '.join(links)}, so the visual shape stands in."
        yield Finding(problem, "Give a link a <collision> if the hull of its visual shape is too coarse.", None)
    found = disabled_pairs(robot)
    if pairs := [" and ".join(pair) for pair, finding in found.items() if finding == "coarse"]:
        problem = f"These pairs of links overlap at the start target, so nothing keeps them apart: {'; '.join(pairs)}."
        yield Finding(problem, "Fit their shapes more closely, as `sliced_meshes` does.", None)
    colliding = [pair for pair, finding in found.items() if finding == "collides"]
    if pairs := [" and ".join(pair) for pair in colliding if frozenset(pair) in robot.ignored_pairs]:
        problem = f"These pairs of links are disabled, but can collide, so they are checked: {'; '.join(pairs)}."
        yield Finding(
            problem, "Remove them from the SRDF or `ignore_collisions`, as other software trusts those.", None
        )


def check_files(
    robot: LoadedRobot, bodies: CollisionModel, items: Sequence[SceneItem], own_driver: bool = False
) -> Iterator[Finding]:
    # These raise an error for a plug-in that cannot be used.
    every_skill(robot)
    plugin_checks(robot)
    yield from check_shapes(robot)
    for group in robot.arms:
        for name, positions in group.named_targets.items():
            where = f"At the target {name}{of_the_group(group)}"
            yield from obstruction(bodies.of_group(group.name), items, np.array(positions), where)
    yield from check_scene([item.object for item in items])
    if not items:
        problem = "The scene is empty, so nothing keeps the robot from its table, the floor or a wall."
        yield Finding(problem, "Describe them in a file, and give that as --scene.", None)
    if robot.base and robot.stance:
        at_start = Reading(0, bodies.group.start_positions, 0.0 * bodies.group.start_positions)
        score = mobile_base_zmp.score_at_the_limits(bodies.kinematics, WorldModel(bodies, []).snapshot(at_start, {}))
        if score < (least := robot.stance.min_score + mobile_base_zmp.HEADROOM):
            problem = f"At its limits, the base's stability score is {score:.2f} even as it starts; it needs {least:g}."
            yield Finding(
                problem, "Lower its `acceleration` and `turn_rate`, or correct the `support_polygon`.", "unstable"
            )
    for group in robot.arms:
        yield from _check_settings(group, own_driver)


def _check_settings(group: Group, own_driver: bool) -> Iterator[Finding]:
    which = of_the_group(group)
    if (group.tracking_at_rest <= _TWINS_AT_REST).all() and (group.tracking_per_speed <= _TWINS_PER_SPEED).all():
        problem = f"The `tracking` bounds{which} are the twin's. A real arm may be stopped by them with tracking_error."
        yield Finding(problem, "Find the arm's own with doctor --measure.", None)
    if not (group.arm.stop_signals or own_driver):
        problem = f"No stop signal{which} is set, so a stop of the robot's own shows only as a tracking error."
        yield Finding(problem, "Name the driver's topic in the arm's `stop_signals`, or use --driver.", None)
