"""Estimates from the fingers whether they squeeze, and the true width and pose of an object that nothing tracks."""

import math

import numpy as np

from mcp_robot.contracts.meshes import Mesh
from mcp_robot.contracts.world import SceneObject, Snapshot
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.geometry.deterministic_math import asin, dot, norm
from mcp_robot.model.geometry.polytope import as_text, polytope_of
from mcp_robot.model.geometry.shapes import bottom, piece, span
from mcp_robot.model.geometry.transforms import UP, Array, rotation_about, shifted, to_matrix, to_pose, transform
from mcp_robot.model.group import Group
from mcp_robot.model.objects.grasp import WIDTH_TOLERANCE, Fingers, Pinch
from mcp_robot.model.objects.supports import moved
from mcp_robot.model.parts.profile import Gripper
from mcp_robot.model.prediction import with_robot
from mcp_robot.model.reading import Reading

# If the fingers stop further than this (m) from the declared width, they have found something else.
_MOST_MISJUDGED = 0.012
_THINNEST = 0.003
# Fingers that press on an object with less than this force (N) are not holding it. A servo's friction alone can give
# more than that, so it must press with the share _SERVOS_FRICTION of its `max_force`.
LEAST_GRIP, _SERVOS_FRICTION = 0.02, 0.01
# Fingers that are slower than STALLED (m/s) and press harder than _SQUEEZE (N) have stopped on something. A gripper
# that does not enforce its force must press with the share _SERVOS_SQUEEZE of its `max_force`.
STALLED, _SQUEEZE, _SERVOS_SQUEEZE = 0.001, 0.5, 0.25


def least_grip(gripper: Gripper) -> float:
    return LEAST_GRIP if gripper.enforces_force else max(LEAST_GRIP, _SERVOS_FRICTION * gripper.max_force)


class Squeeze:
    """Detects that the fingers press on something other than each other or their own limit."""

    def __init__(self, group: Group) -> None:
        self._group = group
        self.commanded_width: float | None = None
        # These are the widths (m) at which the fingers last stood free, and at which they stalled on something.
        self.free_width, self._stalled_width = 0.0, math.inf

    def feel(self, reading: Reading) -> bool:
        """Takes in a reading, and returns True if the fingers are squeezing something."""
        if self._group.suction:
            return bool(reading.grip_force)
        width, is_still = reading.gripper_width, abs(reading.gripper_speed) <= STALLED
        # Once they have stopped, noise in their speed does not end the squeeze.
        has_stopped = is_still or abs(width - self._stalled_width) <= WIDTH_TOLERANCE
        if has_stopped and self._presses(width, reading.grip_force):
            self._stalled_width = width if is_still else self._stalled_width
            return True
        self.free_width, self._stalled_width = width if is_still else self.free_width, math.inf
        return False

    def is_jammed(self, reading: Reading) -> bool:
        """True if a servo that was stopped on its way presses only lightly, as when it wedges a thing on the table."""
        gripper, force = self._group.hand.gripper, reading.grip_force
        if gripper.enforces_force or force is None or self.commanded_width is None:
            return False
        was_stopped = abs(reading.gripper_width - self.commanded_width) <= WIDTH_TOLERANCE
        return was_stopped and force < 2 * _SERVOS_SQUEEZE * gripper.max_force

    def _presses(self, width: float, force: float | None) -> bool:
        """True if the fingers press on something.

        Stopping short of the commanded width shows this even if no force is reported, or only a slight one is used.
        """
        group, gripper = self._group, self._group.gripper
        if (
            gripper is None
            or not group.hand.min_width + WIDTH_TOLERANCE < width < group.hand.max_width - WIDTH_TOLERANCE
        ):
            return False
        is_short = self.commanded_width is not None and width > self.commanded_width + WIDTH_TOLERANCE
        if force is None:
            return is_short
        if gripper.enforces_force:
            return force > (LEAST_GRIP if is_short else _SQUEEZE)
        # A servo's friction loads it a little even when it is free.
        return force > _SERVOS_SQUEEZE * gripper.max_force


def _stretched(item: SceneObject, mesh: Mesh, across: Array, by: float) -> SceneObject:
    own, width = dot(across, to_matrix(item.pose)[:3, :3]), span(item, across)
    stretch = np.eye(3) + np.outer(own, own) * (max(width + by, _THINNEST) / width - 1.0)

    def stretched(text: str) -> str:
        polytope = polytope_of(text)
        return as_text(dot(polytope.corners + polytope.middle, stretch), polytope.triangles)

    mesh = mesh.but(pieces=tuple(map(stretched, mesh.pieces)), hull=stretched(mesh.hull))
    return item.but(mesh=mesh, size=piece(mesh.hull).size)


def _widened(item: SceneObject, across: Array, by: float) -> SceneObject:
    """Returns the object made wider by `by` metres along the direction `across`. Its underside stays where it is."""
    if item.mesh:
        return _stretched(item, item.mesh, across, by)
    along, size = np.abs(dot(across, to_matrix(item.pose)[:3, :3])), list(item.size)
    if item.shape == "box":
        index, change = int(along.argmax()), by / float(along.max())
    else:
        index, change = (0, by) if item.shape == "cylinder" and along[2] > 0.7 else (-1, by / 2)
    size[index] = max(size[index] + change, _THINNEST / 2)
    wider = item.but(size=tuple(size))
    return wider.but(pose=to_pose(shifted(to_matrix(item.pose), UP * (bottom(item) - bottom(wider)))))


def _squared(item: SceneObject, across: Array) -> SceneObject:
    """Returns a box turned flat against pads that close along `across`. Other shapes are returned unchanged."""
    axes = to_matrix(item.pose)[:3, :3]
    along = dot(across, axes)
    nearest = int(np.abs(along).argmax())
    hinge = np.cross(axes[:, nearest] * np.sign(along[nearest]), across)
    if item.shape != "box" or norm(hinge) < 1e-9:
        return item
    return item.but(pose=to_pose(transform(item.pose.position, dot(rotation_about(hinge, asin(norm(hinge))), axes))))


def as_centred(bodies: CollisionModel, snapshot: Snapshot, free_width: float) -> SceneObject | None:
    """Returns the held object as the fingers have slid and turned it while closing from `free_width` (m), or None."""
    opened = with_robot(snapshot, gripper_width=max(free_width, snapshot.robot.gripper_width))
    if (pinch := Fingers(bodies, opened).pinch()) is None:
        return None
    across = dot(to_matrix(snapshot.robot.tool_pose)[:3, :3], bodies.group.hand.gripper.opens_along)
    if (pinch := Fingers(bodies, opened.but(objects=(_squared(pinch.object, across),))).pinch()) is None:
        return None
    return Fingers(bodies, snapshot.but(objects=(moved(pinch.object, pinch.shift),))).holding()


def as_felt(bodies: CollisionModel, snapshot: Snapshot) -> SceneObject | None:
    """Returns the agent's object that the fingers squeeze, resized to their width and moved between them, or None."""
    state, group = snapshot.robot, bodies.group
    opened = with_robot(snapshot, gripper_width=min(state.gripper_width + 2 * _MOST_MISJUDGED, group.hand.max_width))

    def pinch_of(*objects: SceneObject) -> Pinch | None:
        return Fingers(bodies, opened.but(objects=objects)).pinch()

    pinch = pinch_of(*snapshot.objects) if state.gripper_width >= _THINNEST else None
    if not (pinch and pinch.object.added_by_agent and abs(state.gripper_width - pinch.width) <= _MOST_MISJUDGED):
        return None
    tool = to_matrix(state.tool_pose)
    across = dot(tool[:3, :3], group.hand.gripper.opens_along)
    if (pinch := pinch_of(item := _widened(pinch.object, across, state.gripper_width - pinch.width))) is None:
        return None
    centring = across * dot(tool[:3, 3] - np.array(item.pose.position), across)
    item = item.but(pose=to_pose(shifted(to_matrix(item.pose), centring if pinch.shift is None else pinch.shift)))
    return Fingers(bodies, snapshot.but(objects=(item,))).holding()
