"""What the fingers touch, hold and push, from geometry alone."""

from dataclasses import dataclass

import numpy as np

from mcp_robot.contracts.world import SceneObject, Snapshot
from mcp_robot.model.collision_model import Body, CollisionModel
from mcp_robot.model.collision_scene import Gap, PushedObject
from mcp_robot.model.geometry.curve import Curve
from mcp_robot.model.geometry.deterministic_math import dot, norm
from mcp_robot.model.geometry.shapes import radius_of
from mcp_robot.model.geometry.transforms import Array, angle_between, to_matrix
from mcp_robot.model.objects.supports import moved

# Fingers within this of a width are at that width.
WIDTH_TOLERANCE = 0.001
# Fingers that are less than this many metres apart touch each other.
_SHUT = 0.0002
_TOUCHING = 1e-5
_MAX_ADVANCES = 60
# A contact whose normal is further than 60 degrees from the motion is a graze, not a grip or a push.
_MIN_FACING = 0.5
_STRAIGHT_WITHIN = 0.001
_TURN_WITHIN = 0.01
# A held object's surface may seem this many metres from a pad, through sensing error and soft contact.
_HOLD_TOLERANCE = 0.0015
# A linkage's pads are followed along their arcs until one is this near, and from there in straight lines.
_NEARLY_TOUCHING = 0.001

# A finger is a list of its bodies, each with its pose.
type _Finger = list[tuple[Body, Array]]


@dataclass(frozen=True)
class Pinch:
    """Closing stops at `width`, with both pads on `object`, which they have slid by `shift`.

    `facing` is the cosine of the larger angle between a finger's motion and the surface that it meets.
    """

    object: SceneObject
    width: float
    shift: Array
    facing: float


class Fingers:
    """The two fingers as they stand in a snapshot. A group with no hand has none, and meets nothing with them."""

    def __init__(self, bodies: CollisionModel, snapshot: Snapshot) -> None:
        self._bodies, self._snapshot = bodies, snapshot
        self._tool = to_matrix(snapshot.robot.tool_pose)
        self._fingers = self._placed(snapshot.robot.gripper_width)

    def _placed(self, width: float) -> list[_Finger]:
        frames, hand = self._frames(width), self._bodies.group.end_effector
        return [
            [(body, dot(frames[body.joint], body.placement)) for body in self._bodies.links if body.name in links]
            for links in (hand.finger_links if hand else ())
        ]

    def _frames(self, width: float) -> Array:
        x = self._bodies.group.coordinates(self._snapshot.robot.positions, width)
        return self._bodies.kinematics.frames_with_tool_at(x, self._tool)

    def _within_reach(self, item: SceneObject, reach: float) -> bool:
        distance = norm(np.array(item.pose.position) - self._tool[:3, 3])
        return bool(distance < reach + 2 * self._bodies.group.open_width + radius_of(item))

    def _meeting(
        self, finger: _Finger, item: SceneObject, direction: Array, limit: float
    ) -> tuple[float, float] | None:
        """Returns how far a finger travels until it meets an object head on, and the cosine of that contact.

        The distance is negative if the finger already presses on it. The result is None if they do not meet so.
        """
        bodies, frames = zip(*finger, strict=True)
        gap, travelled = Gap(bodies, self._bodies.of_object(item)), 0.0
        for _ in range(_MAX_ADVANCES):
            distance, normal = gap.at(frames, direction * travelled)
            travelled += distance
            if travelled > limit:
                return None
            if distance < _TOUCHING:
                return (travelled, facing) if (facing := float(dot(normal, direction))) >= _MIN_FACING else None
        return None

    def travel_to(self, item: SceneObject, direction: Array, limit: float) -> float | None:
        """How far the hand goes until either finger meets an object head on, if that is within the limit."""
        meetings = (self._meeting(finger, item, direction, limit) for finger in self._fingers)
        return min((meeting[0] for meeting in meetings if meeting), default=None)

    @property
    def _opening(self) -> Array:
        return dot(self._tool[:3, :3], self._bodies.group.hand.gripper.opens_along)

    def _inwards(self, finger: int) -> Array:
        across = self._opening
        middle = np.mean([frame[:3, 3] for _, frame in self._fingers[finger]], axis=0)
        return np.asarray(across * -np.sign(dot(middle - self._tool[:3, 3], across)))

    def _sliding(self, item: SceneObject, fingers: list[_Finger], width: float) -> Pinch | None:
        left, right = (self._meeting(fingers[side], item, self._inwards(side), width / 2) for side in (0, 1))
        if left is None or right is None:
            return None
        shift = self._inwards(0) * (right[0] - left[0]) / 2
        return Pinch(item, width - left[0] - right[0], shift, min(left[1], right[1]))

    def _between_two(self, item: SceneObject) -> Pinch | None:
        width, fingers = self._snapshot.robot.gripper_width, self._fingers
        if not self._bodies.group.hand.stroke.is_linkage:
            return self._sliding(item, fingers, width)
        bodies = [body for finger in fingers for body, _ in finger]
        fastest, between = max(body.closing for body in bodies), Gap(bodies, self._bodies.of_object(item))
        for _ in range(_MAX_ADVANCES):
            if (gap := between.at([frame for finger in fingers for _, frame in finger])[0]) < _NEARLY_TOUCHING:
                break
            if (width := width - gap / fastest) < 0.0:
                return None
            fingers = self._placed(width)
        shift = np.zeros(3)
        for _ in range(_MAX_ADVANCES):
            if (pinch := self._sliding(moved(item, shift), fingers, width)) is None:
                break
            shift = shift + pinch.shift
            if abs(pinch.width - width) < 2 * _TOUCHING:
                return Pinch(item, pinch.width, shift, pinch.facing)
            width, fingers = pinch.width, self._placed(pinch.width)
        return None

    def _against_the_fixed_finger(self, item: SceneObject) -> Pinch | None:
        group, width = self._bodies.group, self._snapshot.robot.gripper_width
        fixed = group.hand.gripper.fingers.index(group.hand.fixed_finger)
        if (meeting := self._meeting(self._fingers[fixed], item, self._opening, width)) is None:
            return None
        shift, jaw = -meeting[0] * self._opening, [body for body, _ in self._fingers[1 - fixed]]
        gap = Gap(jaw, self._bodies.of_object(item))
        fastest = max(
            float(dot(body.reach, np.abs(self._bodies.kinematics.coupling[:, group.hand.column]))) for body in jaw
        )
        fastest *= group.hand.stroke.steepest
        for _ in range(_MAX_ADVANCES):
            frames = self._frames(width)
            distance, normal = gap.at([dot(frames[body.joint], body.placement) for body in jaw], -shift)
            if abs(distance) < _TOUCHING:
                facing = min(meeting[1], float(dot(-normal, self._opening)))
                return Pinch(item, width, shift, facing) if facing >= _MIN_FACING else None
            if not 0.0 <= (width := width - distance / fastest) <= 2 * group.hand.max_width:
                break
        return None

    def pinch(self) -> Pinch | None:
        """Returns the grasp at which closing the gripper would stop, or None if it meets no graspable object."""
        if not self._fingers:
            return None
        close_on = self._against_the_fixed_finger if self._bodies.group.hand.fixed_finger else self._between_two
        near = (item for item in self._snapshot.objects if item.graspable and self._within_reach(item, 0.0))
        pinches = [pinch for item in near if (pinch := close_on(item))]
        return max(pinches, key=lambda pinch: pinch.width, default=None)

    def holding(self) -> SceneObject | None:
        """Returns the graspable object that both pads lie on, if there is one."""
        pinch, width = self.pinch(), self._snapshot.robot.gripper_width
        # Fingers that have met each other hold nothing, however near to them something lies.
        if pinch and abs(pinch.width - width) <= 2 * _HOLD_TOLERANCE and width > _SHUT:
            return pinch.object
        return None

    def push(self, travel: Array) -> PushedObject | None:
        """The first pushable object that the empty fingers meet head on in a level, straight move."""
        length = norm(travel)
        if self._snapshot.robot.held or length < _STRAIGHT_WITHIN or abs(travel[2]) > _STRAIGHT_WITHIN:
            return None
        direction = np.array([travel[0], travel[1], 0.0]) / length
        meetings = [
            (distance, item.name)
            for item in self._snapshot.objects
            if item.pushable and self._within_reach(item, length)
            if (distance := self.travel_to(item, direction, length)) is not None
        ]
        if not meetings or min(meetings)[0] < -self._bodies.robot.safety.contact_depth:
            return None
        distance, name = min(meetings)
        return PushedObject(name, direction * (length - distance))


def push_along(bodies: CollisionModel, snapshot: Snapshot, curve: Curve) -> PushedObject | None:
    """Returns what a motion pushes, if anything. Only a tool that moves in a straight line without turning pushes."""
    if not any(item.pushable for item in snapshot.objects):
        return None
    tool_pose = bodies.kinematics.tool_pose
    start, end = to_matrix(snapshot.robot.tool_pose), tool_pose(curve.end)
    travel = end[:3, 3] - start[:3, 3]
    push = Fingers(bodies, snapshot).push(travel) if angle_between(start, end) <= _TURN_WITHIN else None
    if push is None:
        return None
    length, furthest = norm(travel), 0.0
    for x in curve.sampled(np.linspace(0.0, 1.0, 5)).reshape(-1, len(curve.end)):
        pose = tool_pose(x)
        offset = pose[:3, 3] - start[:3, 3]
        furthest = min(max(furthest, float(dot(offset, travel)) / length), length)
        strayed = norm(offset - travel * furthest / length)
        if strayed > _STRAIGHT_WITHIN or angle_between(start, pose) > _TURN_WITHIN:
            return None
    return push
