"""The pour skill: carry a container to another, tip it about its lip, and right it."""

import math
from collections.abc import Iterator

import numpy as np
from pydantic import Field

from mcp_robot.contracts.arguments import Text
from mcp_robot.contracts.planning import ActionChunk, Placement, Subgoal
from mcp_robot.contracts.violations import Refusal, Violation, refusal
from mcp_robot.model.geometry.deterministic_math import dot, norm
from mcp_robot.model.geometry.shapes import own_up, radius_of
from mcp_robot.model.geometry.transforms import (
    UP,
    Array,
    inverse,
    rotation_about,
    shifted,
    to_matrix,
    to_pose,
    transform,
    turn_between,
    vector,
)
from mcp_robot.model.kinematics import FULL_FREEDOM
from mcp_robot.model.objects.containers import Cavity, contents_of, laden
from mcp_robot.model.objects.pouring import lip_of, tilt_that_empties
from mcp_robot.model.prediction import with_arm_at, with_tool_at
from mcp_robot.planning.encoder import can_hold
from mcp_robot.planning.skills.attitudes import TURNS, turned
from mcp_robot.planning.skills.base import Hopeless, Option, PlanningContext
from mcp_robot.planning.skills.gripper import load_offset
from mcp_robot.planning.skills.place import with_any_grasp
from mcp_robot.planning.skills.room import Room
from mcp_robot.planning.skills.skill import BuiltInSkill, MovingArguments
from mcp_robot.safety.verifier.handling.spilling import Pouring

# A container is tipped by this many radians at least, and by the second beyond what its contents need.
_LEAST_TILT, _SURELY = 2.0, 0.12
_STEPS, _SECONDS_TO_EMPTY = 14, 1.0
# The lip is this high (m) above the target's rim at least, and is raised in steps of the second until the hand fits.
_LEAST_HEIGHT, _HEIGHT_STEP, _MOST_HEIGHT = 0.012, 0.004, 0.3
# The lip is short of the opening's middle by one of these shares of the way to its edge, as the stream goes beyond it.
_SHORT_BY = (0.35, 0.55, 0.1)
# Tipping uses this share of the speed, so that the contents are not flung.
_SPEED_SHARE = 0.5


class Pour(BuiltInSkill):
    name, needs, required = "pour", "gripper", ("target",)
    needs_fingers = True
    phrases = ("pour OBJECT|it into the TARGET",)
    expressions = (r"pour(?: out)?(?: (?P<object>.+?))?(?: out)? (?:into|in to|in) (?P<target>.+)",)

    class Arguments(MovingArguments):
        """Picks the container first if it is not held, and holds it upright afterwards."""

        object: Text | None = Field(default=None, description="Default: what is held.")
        target: Text

    def label(self, step: Subgoal) -> str:
        return f"pour {f'the {step.object}' if step.object else 'it'} into the {step.target}"

    def options(self, context: PlanningContext, subgoal: Subgoal) -> Iterator[Option]:
        return with_any_grasp(context, subgoal, lambda holding: _Tipping(holding, subgoal).options())


class _Tipping:
    def __init__(self, context: PlanningContext, step: Subgoal) -> None:
        snapshot = context.snapshot
        if (item := snapshot.held_object) is None or item.name != step.object:
            raise refusal("not_permitted", f"The gripper will not be holding {step.object} by then.")
        if not item.is_container:
            raise refusal("not_permitted", f"{item.name} is not a container. Use place.", bodies=(item.name,))
        self._context, self._item, self._target = context, item, snapshot.find(step.target or "")
        self._pouring = Pouring(context.bodies, snapshot, item, self._target)
        if hazards := self._pouring.hazards([]):
            raise Hopeless(hazards)
        self._contents, self._width = contents_of(item, snapshot.objects), snapshot.robot.gripper_width
        self._to_tool, self._room = dot(inverse(to_matrix(item.pose)), context.tool_pose), Room(context, -math.inf)
        furthest = max([_LEAST_TILT, *(tilt_that_empties(item, other) + _SURELY for other in self._contents)])
        self._tilts = np.linspace(0.0, furthest, _STEPS + 1).tolist()

    def _arc(self, upright: Array, heading: Array, short_by: float) -> list[Array] | None:
        """Returns the container's poses as it tips towards `heading`, with its lip as low as the hand fits, or None."""
        opening, hinge = Cavity.of(self._target), np.cross(UP, heading)
        leaning = turned(self._item, dot(rotation_about(hinge, math.pi / 2), upright))
        lip = dot(lip_of(leaning).mean(axis=0) - leaning.pose.position, to_matrix(leaning.pose)[:3, :3])
        place = opening.mouth - heading * short_by * opening.locate(opening.mouth)[0]
        poses, height = list[Array](), _LEAST_HEIGHT
        # The lip only ever comes down as the container tips.
        for tilt in reversed(self._tilts):
            rotation = dot(rotation_about(hinge, tilt), upright)
            pose = transform(place - dot(rotation, lip), rotation)
            while not self._room.fits(dot(shifted(pose, UP * height), self._to_tool), self._width, _HEIGHT_STEP / 2):
                if (height := height + _HEIGHT_STEP) > _MOST_HEIGHT:
                    return None
            poses.insert(0, shifted(pose, UP * height))
        return poses

    def _ways(self) -> Iterator[tuple[str, Array, Array]]:
        """Yields the container's upright rotations, each with a level direction in which to tip it."""
        rotation = to_matrix(self._item.pose)[:3, :3]
        rotation = dot(turn_between(dot(rotation, own_up(self._item)), UP), rotation)
        tool = dot(rotation, self._to_tool[:3, :3])
        across = dot(tool, self._context.bodies.group.hand.gripper.opens_along) * (1.0, 1.0, 0.0)
        across = across / norm(across) if norm(across) > 0.1 else np.cross(UP, tool[:, 2])
        # Rolling the wrist tips it towards a finger, which leaves the hand where it is.
        for index, heading in enumerate((across, -across, np.cross(UP, across), np.cross(across, UP))):
            for turn in sorted(TURNS, key=abs):
                about = rotation_about(UP, turn)
                yield f"side{index}turn{turn:.2f}", dot(about, rotation), dot(about, heading)

    def _nearest_tool_pose(self) -> Array:
        """Returns a pose that is as near to the base as the tool could be with the lip over the target."""
        mouth = Cavity.of(self._target).mouth + UP * _LEAST_HEIGHT
        nearer = radius_of(self._target) + 2 * radius_of(self._item)
        return transform(mouth * (1.0 - nearer / max(norm(mouth), 2 * nearer)))

    def options(self) -> Iterator[Option]:
        context, item, hazards, found = self._context, self._item, list[Violation](), False
        lever, state = norm(load_offset(context.bodies.group, context.snapshot)), context.snapshot.robot
        load, task = laden(item, context.snapshot.objects), f"pour {item.name} into {self._target.name}"
        if not can_hold(context.bodies.group.hand.gripper, load, (lever, 0.0, 0.0), state.grip_force):
            raise refusal(
                "unsupported", f"{item.name} would pivot as it tips. Grip it nearer to its centre, or harder."
            )
        if not self._room.is_within_reach(over := self._nearest_tool_pose()):
            next(self._room.postures(over, self._width, math.pi), None)
            raise Hopeless(self._room.refusal_to(task).violations)
        has_a_safe_arc = False
        for label, upright, heading in self._ways():
            if context.effort.left <= 0 or self._pouring.covered_mouth(context.tool_pose):
                break
            for short_by in _SHORT_BY:
                context.effort.left -= 1
                if (poses := self._arc(upright, heading, short_by)) is None:
                    break
                tools = [dot(pose, self._to_tool) for pose in poses]
                if not (unsafe := self._pouring.hazards(tools[1:], _HEIGHT_STEP / 2)):
                    has_a_safe_arc = True
                    if option := self._option(poses, tools, label):
                        found = True
                        yield option
                    break
                hazards = hazards or unsafe
        if not found:
            hazards = hazards or self._pouring.covered_mouth(context.tool_pose)
            if has_a_safe_arc and len(context.bodies.group.joint_names) < FULL_FREEDOM:
                message = f"This arm has too few joints to turn its hand as it must, to {task} without spilling."
                raise refusal("unreachable", message, bodies=(item.name, self._target.name))
            raise Refusal(hazards) if hazards else self._room.refusal_to(task)

    def _option(self, poses: list[Array], tools: list[Array], label: str) -> Option | None:
        context, name, target = self._context, self._item.name, self._target.name
        postures = self._room.postures(tools[0], self._width)
        posture = next((p for p in postures if self._room.followed(p, tools[1:], self._width) is not None), None)
        if posture is None:
            return None

        def along(summary: str, way: list[Array]) -> ActionChunk:
            via, speed = tuple(map(to_pose, way[1:-1])), context.speed * _SPEED_SHARE
            chunk = context.straight(
                summary, way[-1], pose_of_held=True, via=via, effect="pour", object=name, target=target
            )
            return chunk.but(speed=speed)

        contents = tuple(item.name for item in self._contents)
        mouth = vector(Cavity.of(self._target).mouth)
        placement = Placement(object=name, relation="poured", target=target, position=mouth, contents=contents)
        chunks = (
            context.move(f"carry {name} over {target}", poses[0], posture, pose_of_held=True),
            along(f"tip {name}", poses),
            ActionChunk(kind="wait", summary=f"let {name} empty", seconds=_SECONDS_TO_EMPTY),
            along(f"right {name}", poses[::-1]).but(placement=placement),
        )
        return Option(chunks, with_arm_at(with_tool_at(context.snapshot, tools[-1]), tools[0], posture), label)
