"""The orientations in which an object may be put down."""

import math

import numpy as np

from mcp_robot.contracts.planning import Subgoal
from mcp_robot.contracts.violations import refusal
from mcp_robot.contracts.world import Pose, SceneObject, Snapshot
from mcp_robot.model.geometry.deterministic_math import atan2, dot, norm
from mcp_robot.model.geometry.shapes import own_extent, own_up
from mcp_robot.model.geometry.transforms import (
    UP,
    Array,
    angle_between,
    rotation_about,
    to_matrix,
    to_pose,
    transform,
    turn_between,
)
from mcp_robot.model.group import Group
from mcp_robot.model.kinematics import FULL_FREEDOM, Kinematics
from mcp_robot.model.objects.containers import Cavity
from mcp_robot.model.objects.resting import footings, levelled
from mcp_robot.planning.skills.base import Hopeless
from mcp_robot.planning.skills.grasps import steepest_closing
from mcp_robot.safety.verifier.handling.release import would_topple

# At a release, the hand may point upwards by the first sine. The line between its fingers may be steeper by the second
# than at a grasp, as an object turns a little while it is gripped.
_STEEPEST, _STEEPER = 0.5, 0.1
# A held object leans slightly if its tilt (rad) is in this range.
_SLIGHT_LEAN = (0.01, 0.2)
TURNS = tuple(math.pi / 4 * eighths for eighths in (0, 2, -2, 4, 1, -1, 3, -3))
_MOST_FACES = 6
# An opening must be this times as wide as what goes through it.
_ROOMY = 1.1


def turned(item: SceneObject, rotation: Array) -> SceneObject:
    return item.but(pose=to_pose(transform(item.pose.position, rotation)))


def yaw_of(rotation: Array) -> float:
    """Returns the heading (rad) of an object's x axis, or of its y axis less a right angle if x points up or down."""
    x, y = rotation[:2, 0] if abs(rotation[2, 0]) < math.sqrt(0.5) else (rotation[1, 1], -rotation[0, 1])
    return atan2(y, x)


def asked_for(item: SceneObject, step: Subgoal) -> Array | None:
    """Returns the rotation (3, 3) that a step asks for, or None. With only `upright`, any yaw will do as well."""
    if step.orientation:
        return to_matrix(Pose.model_validate({"position": (0.0, 0.0, 0.0), "orientation": step.orientation}))[:3, :3]
    if not step.upright and step.yaw is None:
        return None
    rotation = to_matrix((item if step.upright else levelled(item)).pose)[:3, :3]
    if step.upright:
        rotation = dot(turn_between(dot(rotation, own_up(item)), UP), rotation)
    return rotation if step.yaw is None else dot(rotation_about(UP, step.yaw - yaw_of(rotation)), rotation)


def what_upright_means(item: SceneObject, step: Subgoal) -> str:
    """Returns an addition to a refusal, for a mesh whose file may have another axis for its height."""
    hint = " Upright means that its file's z axis is up. If y is its height, give the orientation [0.707, 0, 0, 0.707]."
    return hint if step.upright and item.mesh and not item.is_container else ""


def require_a_footing(item: SceneObject, step: Subgoal) -> None:
    """Refuses if it would not stay in its orientation on a level surface."""
    level = levelled(item)
    if would_topple(item, angle_between(to_matrix(item.pose), to_matrix(level.pose)), 0.0, math.inf):
        nearest = (np.round(level.pose.orientation, 4) + 0.0).tolist()
        message = f"{item.name} would topple from that orientation. The nearest in which it rests is {nearest}."
        raise Hopeless(refusal("unsupported", message + what_upright_means(item, step), bodies=(item.name,)).violations)


def can_let_go(group: Group, tool: Array, width: float) -> bool:
    """True unless a finger or the palm would be under the object, with the tool's rotation (3, 3) as given."""
    across = float(dot(tool[2], group.gripper.opens_along)) if group.gripper else 0.0
    return abs(across) < steepest_closing(width) + _STEEPER and float(tool[2, 2]) < _STEEPEST


def _level(group: Group, item: SceneObject, to_tool: Array, width: float) -> Array:
    """Returns the object's 3x3 rotation at rest: the nearest, unless a finger or the palm would then be under it."""
    nearest = to_matrix(levelled(item).pose)[:3, :3]
    if can_let_go(group, tool := dot(nearest, to_tool[:3, :3]), width):
        return nearest
    return to_matrix(levelled(turned(item, dot(turn_between(tool[:, 2], -UP), nearest))).pose)[:3, :3]


def as_it_is_held(group: Group, item: SceneObject, to_tool: Array, width: float) -> dict[str, Array]:
    """Returns the 3x3 rotations in which the object may be put down without being turned over, by label.

    An arm of fewer than six joints may be unable to level an object that leans a little in its hand. The object may
    then be released leaning, and rights itself.
    """
    level, as_held = _level(group, item, to_tool, width), to_matrix(item.pose)[:3, :3]
    leans = len(group.joint_names) < FULL_FREEDOM and _SLIGHT_LEAN[0] < norm(level[2] - as_held[2]) < _SLIGHT_LEAN[1]
    return {"": level} | ({"leaning": as_held} if leans else {})


def on_other_faces(item: SceneObject) -> dict[str, Array]:
    """Returns the 3x3 rotations in which it would rest on another face, by label, those that turn it least first."""
    rotation = to_matrix(levelled(item).pose)[:3, :3]
    downs = [dot(rotation, footing.down) for footing in footings(item) if item.mesh is None or not footing.is_round]
    others = sorted((down for down in downs[: 2 * _MOST_FACES] if down[2] > -0.9), key=lambda down: round(down[2], 3))
    return {f"face{k}": dot(turn_between(down, -UP), rotation) for k, down in enumerate(others[:_MOST_FACES])}


def in_the_arms_plane(kinematics: Kinematics, snapshot: Snapshot, item: SceneObject) -> dict[str, Array]:
    """Returns the 3x3 rotation in which the held sides of an object face across an arm of few joints, by label.

    Only then can such an arm tilt its hand to grip it anew. For any other arm there is none.
    """
    group = kinematics.group
    if len(group.joint_names) >= FULL_FREEDOM or not group.gripper:
        return {}
    outwards = item.pose.position - kinematics.joint_frames(group.coordinates(snapshot.robot.positions))[1, :3, 3]
    across = dot(to_matrix(snapshot.robot.tool_pose)[:3, :3], group.gripper.opens_along)
    turn = math.remainder(atan2(outwards[0], -outwards[1]) - atan2(across[1], across[0]), math.pi)
    return {"in line": dot(rotation_about(UP, turn), to_matrix(levelled(item).pose)[:3, :3])}


def to_go_in(item: SceneObject, container: SceneObject) -> dict[str, Array]:
    """Returns those of `on_other_faces` that pass a container's opening, or none if it passes as it lies."""
    opening = Cavity.of(container)
    across = opening.solid.half_extents[np.abs(opening.up) < 0.5]
    widest = 2 * (norm(across) if container.shape == "box" else float(across.max()))

    def passes(rotation: Array) -> bool:
        ways = (dot(rotation_about(UP, turn), rotation)[:2] for turn in TURNS)
        sides = ([own_extent(item, row) + own_extent(item, -row) for row in way] for way in ways)
        return any(norm(each) < widest if container.shape == "box" else max(each) < widest / _ROOMY for each in sides)

    if passes(to_matrix(levelled(item).pose)[:3, :3]):
        return {}
    return {label: rotation for label, rotation in on_other_faces(item).items() if passes(rotation)}


def turns_on(support: SceneObject, rotation: Array) -> list[float]:
    """Returns the turns about the vertical that square an object with a support, the least first, and then others."""
    least = math.remainder(yaw_of(to_matrix(support.pose)[:3, :3]) - yaw_of(rotation), math.pi / 2)
    return [*sorted((math.remainder(least + turn, math.tau) for turn in TURNS[:4]), key=abs), *TURNS]
