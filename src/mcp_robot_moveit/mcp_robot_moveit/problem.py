"""Describes one search with its whole scene, so that MoveIt keeps no state that could differ from ours."""

import numpy as np

from mcp_robot.contracts.base import Contract, Floats
from mcp_robot.contracts.world import Pose, RobotState, SceneObject, Shape
from mcp_robot.model.geometry.shapes import solids
from mcp_robot.model.geometry.transforms import Array, to_matrix, to_pose
from mcp_robot.model.group import Group
from mcp_robot.model.objects.clutter import boxes_of
from mcp_robot.model.objects.payload import in_tool
from mcp_robot.model.posture import posture_of
from mcp_robot.model.vehicles.geofence import FENCE
from mcp_robot.planning.motion_planning.clearance import Clearance
from mcp_robot_moveit.configuration import moveit_name

# Obstacles grow by this share of their margin, so that they do not reach a start or a goal that is only just clear. A
# box's corner moves out by the root of 3 times the padding.
_PADDING_SHARE = 0.9


class Primitive(Contract):
    """A piece of a mesh has `corners` and `triangles`, with three numbers for each."""

    shape: Shape
    size: Floats
    pose: Pose
    corners: Floats = ()
    triangles: tuple[int, ...] = ()


class Obstacle(Contract):
    name: str
    frame: str
    primitives: tuple[Primitive, ...]


class Problem(Contract):
    """`start` has every joint of the URDF, and `goal` has those of MoveIt's `group`.

    Any two bodies that are not a checked pair may touch.
    """

    group: str
    start: dict[str, float]
    goal: dict[str, float]
    links: tuple[str, ...]
    obstacles: tuple[Obstacle, ...]
    held: Obstacle | None
    checked_pairs: tuple[tuple[str, str], ...]


def _obstacle(item: SceneObject, frame: str, placement: Array, padding: float) -> Obstacle:
    primitives = []
    for solid in solids(item):
        # Every size is a full length, but for the radius that ends a round shape's.
        size = np.array(solid.size) + 2 * padding
        size[-1] -= 0.0 if solid.shape == "box" else padding
        pose = to_pose(placement @ solid.placement)
        primitive = Primitive(shape=solid.shape, size=tuple(size.tolist()), pose=pose)
        if polytope := solid.polytope:
            corners = polytope.corners * (1.0 + padding / np.linalg.norm(polytope.corners, axis=1, keepdims=True))
            triangles = tuple(polytope.triangles.ravel().tolist())
            primitive = primitive.but(corners=tuple(corners.ravel().tolist()), triangles=triangles)
        primitives.append(primitive)
    return Obstacle(name=item.name, frame=frame, primitives=tuple(primitives))


def _every_joint(group: Group, arm: Array, state: RobotState) -> dict[str, float]:
    positions = dict.fromkeys(group.robot.urdf.joints, 0.0) | group.posture | posture_of(state)
    positions |= dict(zip(group.joint_names, arm.tolist(), strict=True))
    if hand := group.end_effector:
        positions |= hand.joints_at(min(max(state.gripper_width, hand.min_width), hand.max_width))
    return {
        name: positions[leader] * multiplier + offset
        for leader, joint in group.robot.urdf.joints.items()
        if not joint.mimics
        for name, (multiplier, offset) in group.robot.urdf.followers_of(leader).items()
    }


def describe(clearance: Clearance, start: Array, goal: Array) -> Problem:
    """MoveIt knows no margins, so each obstacle grows by most of the distance to be kept from it."""
    collision_scene, paddings = clearance.collision_scene, dict[str, float]()
    group, snapshot, held = collision_scene.group, collision_scene.snapshot, collision_scene.snapshot.held_object
    least: dict[tuple[str, str], float] = {}
    for pair, keep in enumerate(clearance.least_distances.tolist()):
        names = collision_scene.names(pair)
        least[names] = min(keep, least.get(names, keep))
    checked = {names: keep for names, keep in least.items() if keep > 0.0 and names[1] != FENCE}
    for (_, second), keep in checked.items():
        paddings[second] = min(_PADDING_SHARE * keep, paddings.get(second, keep))
    solid = (clutter for clutter in snapshot.clutter if not clutter.may_be_entered)
    # MoveIt wants a continuous joint within half a turn of zero.
    start, goal = (group.nearest(posture, 0.0 * posture) for posture in (start, goal))
    return Problem(
        group=moveit_name(group),
        start=_every_joint(group, start, snapshot.robot),
        goal=dict(zip(group.joint_names, goal.tolist(), strict=True)),
        links=group.robot.urdf.links,
        obstacles=tuple(
            _obstacle(item, group.robot.profile.base_frame, to_matrix(item.pose), paddings.get(item.name, 0.0))
            for item in (*snapshot.every_object, *(box for clutter in solid for box in boxes_of(clutter)))
            if item is not held
        ),
        held=_obstacle(held, group.tool_frame, in_tool(snapshot, held), 0.0) if held else None,
        checked_pairs=tuple(checked),
    )
