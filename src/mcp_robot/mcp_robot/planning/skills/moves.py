"""Skills that move the arm without handling an object, and waiting."""

import math
from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field

from mcp_robot.contracts.arguments import (
    Number,
    OrientationTolerance,
    Positive,
    Quaternion,
    StrictArguments,
    Text,
    Vector,
)
from mcp_robot.contracts.planning import ActionChunk, Subgoal
from mcp_robot.contracts.violations import refusal
from mcp_robot.contracts.world import Pose
from mcp_robot.model.geometry.deterministic_math import atan2, dot, norm
from mcp_robot.model.geometry.shapes import bottom, top
from mcp_robot.model.geometry.transforms import UP, Array, rotation_about, to_matrix, transform
from mcp_robot.model.kinematics import FULL_FREEDOM
from mcp_robot.model.prediction import with_arm_at, with_joints_at, with_tool_at
from mcp_robot.planning.grammar import LENGTH, NUMBER, NUMBER_WORDS, SELF, SIGNED
from mcp_robot.planning.skills.base import Option, PlanningContext, tool_frame
from mcp_robot.planning.skills.room import Room
from mcp_robot.planning.skills.skill import BuiltInSkill, MovingArguments, numbers, reaching
from mcp_robot.safety.verifier.command_validation import require_known_joints, require_well_formed_trajectory

# A tolerance of this many radians or more asks for the position alone.
_ANY_ORIENTATION = 3.14


def to_joints(context: PlanningContext, summary: str, positions: Array) -> Option:
    chunk = ActionChunk(kind="move", summary=summary, joint_positions=tuple(positions.tolist()), speed=context.speed)
    return Option((chunk,), with_joints_at(context.bodies, context.snapshot, positions))


class GoTo(BuiltInSkill):
    name, required, phrases = "go_to", ("target",), ("go to NAMED_TARGET",)
    # The decomposer makes a vehicle's travel of one that goes to a point.
    expressions = (rf"(?:go|move|drive|navigate|fly) to (?P<point>{SIGNED}(?: {SIGNED}){{1,2}})",)
    loose_expressions = (
        rf"(?:go|move|return){SELF}(?: back)? to (?P<target>.+?)(?: pose| position| target)?",
        r"(?:go|return)(?: back)? (?P<target>[^ ]+)",
    )

    class Arguments(MovingArguments):
        target: Text = Field(description="A named target.")

    def label(self, step: Subgoal) -> str:
        return f"go to {step.target or numbers(step.position)}"

    def options(self, context: PlanningContext, subgoal: Subgoal) -> Iterator[Option]:
        positions = context.bodies.group.named_targets[subgoal.target or ""]
        yield to_joints(context, f"go to {subgoal.target}", np.array(positions))


class MoveToJoints(BuiltInSkill):
    name, required, is_a_step = "move_to_joints", ("joint_names",), False

    def label(self, step: Subgoal) -> str:
        goals = zip(step.joint_names, step.joint_positions, strict=False)
        return f"move {', '.join(f'{name} to {value:.3f}' for name, value in goals)}"

    def options(self, context: PlanningContext, subgoal: Subgoal) -> Iterator[Option]:
        group = context.bodies.group
        require_known_joints(group, subgoal.joint_names, all_of_them=False)
        # A joint that is left out stays where it is. It is clipped, as it may be measured just beyond its limit.
        positions = np.clip(context.snapshot.robot.positions, group.lower, group.upper)
        positions[[group.joint_names.index(name) for name in subgoal.joint_names]] = subgoal.joint_positions
        yield to_joints(context, "move to joint positions", positions)


def _swivelled(context: PlanningContext, goal: Array) -> Array:
    """Returns `goal` rotated about the vertical by as much as the arm's first joint will turn to get there.

    An arm with fewer than six joints cannot undo that rotation at its wrist.
    """
    state = context.snapshot.robot
    pivot = context.bodies.kinematics.joint_frames(context.bodies.group.coordinates_of(state))[1, :3, 3]
    now, then = (atan2(y - pivot[1], x - pivot[0]) for x, y, _ in (state.tool_pose.position, goal[:3, 3]))
    return transform(goal[:3, 3], dot(rotation_about(UP, then - now), goal[:3, :3]))


def _within_a_tolerance(context: PlanningContext, step: Subgoal, tool: Array, tolerance: float) -> Iterator[Option]:
    """Yields moves to the position, with the orientations that are nearest to the wanted one first."""
    summary, room, found = f"move to {list(step.position)}", Room(context, -math.inf), False
    if step.linear:
        chunk = context.move(summary, tool, linear=True, orientation_tolerance=tolerance)
        yield Option((chunk,), with_tool_at(context.snapshot, tool))
        return
    for index, posture in enumerate(room.postures(tool, context.snapshot.robot.gripper_width, tolerance)):
        found, there = True, context.bodies.kinematics.tool_at(posture)
        yield Option(
            (context.move(summary, there, posture),), with_arm_at(context.snapshot, there, posture), f"way{index}"
        )
    if not found:
        raise room.refusal_to(summary)


class MoveToPose(BuiltInSkill):
    name, required = "move_to_pose", ("position",)

    class Arguments(MovingArguments):
        position: Vector
        orientation: Quaternion | None = None
        orientation_tolerance: OrientationTolerance = 0.0
        linear: bool = False

    def label(self, step: Subgoal) -> str:
        return reaching(step.position)

    def options(self, context: PlanningContext, subgoal: Subgoal) -> Iterator[Option]:
        orientation = subgoal.orientation or context.snapshot.robot.tool_pose.orientation
        tool = to_matrix(Pose.model_validate({"position": subgoal.position, "orientation": orientation}))
        if tolerance := min(subgoal.orientation_tolerance, math.pi):
            yield from _within_a_tolerance(
                context, subgoal, tool, math.pi if tolerance >= _ANY_ORIENTATION else tolerance
            )
            return
        poses = {"": tool}
        if not subgoal.orientation and len(context.bodies.group.joint_names) < FULL_FREEDOM:
            poses = {"kept": tool, "swivelled": _swivelled(context, tool)}
        for label, pose in poses.items():
            chunk = context.move(f"move to {list(subgoal.position)}", pose, linear=subgoal.linear)
            yield Option((chunk,), with_tool_at(context.snapshot, pose), label)


class MoveAbove(BuiltInSkill):
    name, required, phrases = "move_above", ("target",), ("move [10 cm] above the OBJECT",)
    expressions = (rf"(?:move|go|hover){SELF}(?: (?P<carried>it))?(?: {LENGTH})? (?:above|over) (?P<target>.+)",)

    class Arguments(MovingArguments):
        target: Text
        distance: Positive | None = Field(default=None, description="Metres above its top. Default: 0.1.")

    def label(self, step: Subgoal) -> str:
        return f"move above the {step.target}"

    def options(self, context: PlanningContext, subgoal: Subgoal) -> Iterator[Option]:
        snapshot = context.snapshot
        target, held = snapshot.find(subgoal.target or ""), snapshot.held_object
        if target is held:
            raise refusal("not_permitted", f"The hand cannot move above {target.name} while it holds it.")
        if subgoal.object not in (None, snapshot.robot.held):
            raise refusal("ambiguous", f"The gripper will not be holding {subgoal.object}; pick it up first.")
        tool = to_matrix(snapshot.robot.tool_pose)
        height = (
            top(target)
            + (subgoal.distance or context.stand_off)
            + (max(tool[2, 3] - bottom(held), 0.0) if held else 0.0)
        )
        # What is held keeps its attitude. An empty hand points down.
        level = np.array([tool[0, 1], tool[1, 1], 0.0]) if abs(tool[2, 1]) < 0.99 else np.array([0.0, 1.0, 0.0])
        rotation = tool[:3, :3] if held else tool_frame(UP, -UP, level / norm(level))[:3, :3]
        for quarter_turns in (0, 1, -1, 2):
            pose = transform(
                [*target.pose.position[:2], height], dot(rotation_about(UP, quarter_turns * math.pi / 2), rotation)
            )
            chunk = context.move(f"move above {target.name}", pose)
            yield Option((chunk,), with_tool_at(snapshot, pose), f"turn{quarter_turns}")


class FollowTrajectory(BuiltInSkill):
    name, required, is_a_step = "follow_trajectory", ("trajectory",), False
    moves_the_arm = carries = False

    def label(self, step: Subgoal) -> str:
        return "follow a trajectory"

    def options(self, context: PlanningContext, subgoal: Subgoal) -> Iterator[Option]:
        group, trajectory = context.bodies.group, subgoal.trajectory
        assert trajectory is not None
        require_well_formed_trajectory(group, trajectory)
        last = dict(zip(trajectory.joint_names, trajectory.positions[-len(group.joint_names) :], strict=True))
        after = with_joints_at(context.bodies, context.snapshot, np.array([last[name] for name in group.joint_names]))
        yield Option((ActionChunk(kind="move", summary="follow the given trajectory", trajectory=trajectory),), after)


class Wait(BuiltInSkill):
    name, needs, required, phrases = "wait", None, ("seconds",), ("wait 2 seconds",)
    moves_the_arm = carries = False
    expressions = (
        rf"(?:wait|pause)(?: for)? (?P<seconds>{NUMBER}|{'|'.join(NUMBER_WORDS)}) ?"
        r"(?P<time_unit>s|secs?|seconds?|ms|milliseconds?|minutes?)",
    )

    class Arguments(StrictArguments):
        seconds: Annotated[Number, Field(ge=0.0)]

    def label(self, step: Subgoal) -> str:
        return f"wait {step.seconds or 0.0:g} s"

    def options(self, context: PlanningContext, subgoal: Subgoal) -> Iterator[Option]:
        seconds = subgoal.seconds or 0.0
        yield Option((ActionChunk(kind="wait", summary=f"wait {seconds:g} s", seconds=seconds),), context.snapshot)
