"""Models what can go wrong when a container is poured out into another. Lengths are in metres."""

import math

import numpy as np

from mcp_robot.contracts.violations import Violation
from mcp_robot.contracts.world import SceneObject, Snapshot
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.collision_scene import Gap
from mcp_robot.model.geometry.deterministic_math import dot
from mcp_robot.model.geometry.shapes import radius_of, support_below
from mcp_robot.model.geometry.transforms import UP, Array, to_pose, transform, vector
from mcp_robot.model.objects.containers import Cavity, contents_of, tilt_of
from mcp_robot.model.objects.payload import in_tool
from mcp_robot.model.objects.pouring import heading_of, lip_of
from mcp_robot.model.objects.supports import Landing, standing_objects
from mcp_robot.safety.verifier.handling.release import MAX_DROP, ReleaseSite
from mcp_robot.safety.verifier.motion import Motion

# The stream stays this far within the target's opening, besides the radius of what is poured.
_WITHIN = 0.005
# Solid things may leave from this tilt on, in radians. The target may be tilted by the second.
_SOLIDS_LEAVE, _LEVEL_TARGET = 1.2, 0.2
# What has slid down the whole wall flies this share of the root of that length times its fall beyond the lip.
_THROW = 0.7
# No part of the hand may be within this of the mouth, straight ahead of it.
_BEFORE_THE_MOUTH = 0.04
# The lip is at most this high above the target's floor while solid things leave.
_HIGHEST_LIP = MAX_DROP - 0.005


def _refused(message: str, *bodies: SceneObject) -> list[Violation]:
    return [Violation(code="unsupported", message=message, bodies=tuple(item.name for item in bodies))]


class Pouring:
    """Judges pouring what the hand holds into `target`, at any pose of the hand."""

    def __init__(self, bodies: CollisionModel, snapshot: Snapshot, held: SceneObject, target: SceneObject) -> None:
        self._bodies, self._snapshot, self._held, self._target = bodies, snapshot, held, target
        self._contents, self._in_tool = contents_of(held, snapshot.objects), in_tool(snapshot, held)
        self._radius = max(map(radius_of, self._contents), default=0.0)

    def _bad_target(self) -> list[Violation]:
        held, target = self._held, self._target
        if not target.is_container or target.name == held.name or tilt_of(target) > _LEVEL_TARGET:
            return _refused(f"{target.name} is no upright container that {held.name} could be poured into.", target)
        if not target.counts_as_support:
            return _refused(f"No sensor has confirmed that {target.name} is there. Pour into another.", target)
        site = ReleaseSite(self._bodies.robot.safety, self._snapshot, held.name)
        fragile = [item for item in contents_of(target, self._snapshot.objects) if item.max_force and self._contents]
        if fragile:
            return _refused(
                f"What is poured could strike the fragile {fragile[0].name}. Take that out first.", *fragile
            )
        return [found for item in self._contents for found in site.overloads(Landing(item, MAX_DROP, (target,), ()))]

    def _strikes_the_hand(self, tool: Array, size: Array, pose: Array) -> list[Violation]:
        """Refuses if any part of the hand is in a box through which the contents pass."""
        bodies, held = self._bodies, self._held
        joints = bodies.kinematics.frames_with_tool_at(bodies.group.coordinates_of(self._snapshot.robot), tool)
        hand = [body for body in bodies.links if body.role != "link"]
        space = bodies.of_object(SceneObject(name="stream", shape="box", size=vector(size), pose=to_pose(pose)))
        if Gap(hand, space).at([dot(joints[body.joint], body.placement) for body in hand])[0] >= 0.0:
            return []
        return _refused(f"What is poured would strike the hand. Grip {held.name} from the side.", held)

    def covered_mouth(self, tool: Array) -> list[Violation]:
        cavity = Cavity.of(self._held.but(pose=to_pose(dot(tool, self._in_tool))))
        ahead = cavity.mouth + dot(cavity.frame[:3, :3], cavity.up) * _BEFORE_THE_MOUTH / 2
        size = np.where(cavity.up, _BEFORE_THE_MOUTH, math.sqrt(2) * cavity.solid.half_extents)
        return self._strikes_the_hand(tool, size, transform(ahead, cavity.frame[:3, :3]))

    def hazards(self, tools: list[Array], spare: float = 0.0) -> list[Violation]:
        """Returns the reasons not to tip the container with the tool at those poses (4, 4), with `spare` to spare."""
        if found := self._bad_target() or (self.covered_mouth(tools[0]) if tools else []):
            return found
        held, target, opening = self._held, self._target, Cavity.of(self._target)
        others = [item for item in standing_objects(self._snapshot).objects if item.name != target.name]
        for index, tool in enumerate(tools):
            item = held.but(pose=to_pose(dot(tool, self._in_tool)))
            lip, solids_leave = lip_of(item), tilt_of(item) > _SOLIDS_LEAVE
            above = -opening.locate(lip[lip[:, 2].argmin()])[1]
            throw = _THROW * math.sqrt(Cavity.of(item).depth * max(above, 0.0)) * solids_leave
            stream = np.vstack([lip, lip + heading_of(item) * throw])
            if min(opening.locate(point)[0] for point in stream) < _WITHIN + self._radius * solids_leave + spare:
                return _refused(f"{held.name} would spill beside {target.name}. Pour into a wider one.", held, target)
            if self._contents and solids_leave and above + opening.depth + spare > _HIGHEST_LIP:
                fall = above + opening.depth
                message = f"What is poured would fall {fall:.3f} m into {target.name}; the most is {_HIGHEST_LIP:g}."
                return _refused(f"{message} Pour into a lower one, or take it out with place.", held, target)
            if index == len(tools) - 1 or index == 0:
                under = support_below(others, stream[0])
                if under and under[0] > opening.mouth[2]:
                    return _refused(f"{under[1].name} covers {target.name}. Take it off first.", under[1], target)
                below = transform(lip.mean(axis=0) + heading_of(item) * self._radius - UP * MAX_DROP / 2)
                if solids_leave and (
                    found := self._strikes_the_hand(tool, np.array([_WITHIN, _WITHIN, MAX_DROP]), below)
                ):
                    return found
        return []


def spills(motion: Motion, held: SceneObject, x: Array) -> list[Violation]:
    """Returns the reasons not to pour as a motion does. `x` are the samples at which the tilt is beyond its bound."""
    target = next((item for item in motion.snapshot.objects if item.name == motion.chunk.action.target), None)
    if target is None:
        return _refused(f"{held.name} is poured into nothing that the scene has.", held)
    return Pouring(motion.bodies, motion.snapshot, held, target).hazards(list(map(motion.kinematics.tool_pose, x)))
