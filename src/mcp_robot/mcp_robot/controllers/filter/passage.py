"""A ray cut into a few segments, with the robot placed at the ends of each.

Within a segment every point of the robot moves almost straight. Its distance from the chord, the
*sag*, is at most an eighth of its second derivative, which the joints' travel and reach bound.
"""

import itertools
import math

import numpy as np

from mcp_robot.controllers.filter.ray import Allowance, Ray, tightest
from mcp_robot.model.bodies import Bodies
from mcp_robot.model.transforms import Array

_AIMED_SAG = 0.002
_MOST_SEGMENTS = 8
# Of the tool's speed limit: above what a twist may ask for, and below where the servos overshoot to.
_TOOL_SPEED_SHARE = 0.96


class Passages:
    """Makes them for one robot, and judges the tool's way along them."""

    def __init__(self, bodies: Bodies, gripper_width: float) -> None:
        kinematics, robot = bodies.kinematics, bodies.robot
        self.kinematics, self.gripper_width = kinematics, gripper_width
        self._tool_point = kinematics.tool_offset[:, 3]
        self._tool_reach = bodies.reach(kinematics.tool_joint, self._tool_point[:3], 0.0)
        # [i, j] counts how often the product of two joints' travel enters a second derivative.
        carries = bodies.moves[1:].T
        self.turning = 2.0 * carries - np.eye(len(carries))
        inset = robot.safety.clearance + self._tool_reach @ np.abs(kinematics.coupling[:, :-1]) @ robot.tracking_at_rest
        self._box = np.array(robot.arm.workspace.lower) + inset, np.array(robot.arm.workspace.upper) - inset
        self._tool_speed = _TOOL_SPEED_SHARE * robot.arm.tool_speed

    def along(self, ray: Ray) -> "Passage":
        travel = np.abs(self.kinematics.coupling[:, :-1] @ ray.travel)
        sag = float(travel @ self.turning @ (self._tool_reach * travel)) / 8
        segments = min(max(math.ceil(math.sqrt(sag / _AIMED_SAG)), 1), _MOST_SEGMENTS)
        start, step = np.append(ray.start, self.gripper_width), np.append(ray.travel, 0.0) / segments
        joints = np.array([self.kinematics.joint_frames(start + step * index) for index in range(segments + 1)])
        return Passage(ray, joints, travel, sag / segments**2)

    def tool_allowance(self, passage: "Passage") -> Allowance:
        ray, segments, sag = passage.ray, passage.segments, passage.tool_sag
        points = passage.joints[:, self.kinematics.tool_joint, :3] @ self._tool_point
        chords = [math.dist(*ends) for ends in itertools.pairwise(points.tolist())]
        # The arm has slowed by the time that it reaches the later segments.
        fastest = max(
            (chord + 4 * sag) * min(math.sqrt(1 - index / segments) + 1 / ray.ticks, 1.0)
            for index, chord in enumerate(chords)
        )
        by_speed = Allowance(self._tool_speed * passage.seconds / max(fastest, 1e-12), "tool_speed")
        room = np.concatenate([points - self._box[0], self._box[1] - points], axis=1)
        if room.min() >= sag:
            return by_speed
        # A tool that is outside the box may come back, but go no further out.
        room -= np.minimum(room[0], 0.0)
        closing = room[:-1] - room[1:] + 4 * sag
        fractions = np.where(closing > room[:-1], room[:-1] / np.maximum(closing, 1e-12), np.inf)
        free = float((fractions.min(axis=1) + np.arange(segments)).min()) / segments
        return (
            by_speed if free >= 1.0 else tightest(by_speed, Allowance(ray.share_that_stops_within(free), "workspace"))
        )


class Passage:
    """`joints` is [end of a segment, Pinocchio's joint]; `travel` is each of those joints' over the whole ray."""

    def __init__(self, ray: Ray, joints: Array, travel: Array, tool_sag: float) -> None:
        self.ray, self.joints, self.travel, self.tool_sag = ray, joints, travel, tool_sag
        self.segments = len(joints) - 1
        # For one segment at the ray's first velocity.
        self.seconds = ray.seconds / self.segments
