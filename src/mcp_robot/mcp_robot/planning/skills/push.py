"""The push skill: slide an object along its support with closed fingers."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from pydantic import Field

from mcp_robot.contracts.arguments import Point, Positive, Text
from mcp_robot.contracts.planning import ActionChunk, Placement, Subgoal
from mcp_robot.contracts.violations import Refusal, Violation, refusal
from mcp_robot.model.geometry.deterministic_math import cos, dot, norm, sin
from mcp_robot.model.geometry.shapes import bottom, extent, span, top
from mcp_robot.model.geometry.transforms import UP, shifted, to_matrix, vector
from mcp_robot.model.objects.grasp import Fingers
from mcp_robot.model.prediction import with_object_shifted, with_robot, with_tool_at
from mcp_robot.planning.grammar import DIRECTION, LENGTH
from mcp_robot.planning.skills.base import Option, PlanningContext, tool_frame
from mcp_robot.planning.skills.room import Room
from mcp_robot.planning.skills.skill import BuiltInSkill, MovingArguments
from mcp_robot.safety.verifier.handling.sliding import Pushed, burdens

_DEFAULT_DISTANCE = 0.05
_RUN_UP = 0.03
_BACK_OFF = 0.015
# A low push has the tool at one of these heights (m) above the object's underside.
_LOW_PUSHES = (0.04, 0.03, 0.02, 0.015, 0.013, 0.011)
# Beside a tall object, only a hand that leans back can get its fingertips low.
_TILTS = (0.0, math.radians(30), math.radians(45))
# A push uses this share of the contact speed. The rest allows for tracking error and the smoothing of the timing.
_SPEED_SHARE = 0.6


class Push(BuiltInSkill):
    name, needs, required, carries = "push", "gripper", ("object",), False
    needs_fingers = True
    phrases = ("push the OBJECT [5 cm] [left|right|forward|back]",)
    loose_expressions = (
        rf"push (?P<object>.+?) {DIRECTION}(?: by)? {LENGTH}",
        rf"push (?P<object>.+?)(?:(?: by)? {LENGTH})?(?: {DIRECTION})?",
    )

    class Arguments(MovingArguments):
        object: Text
        direction: Point | None = Field(default=None, description="[x, y]. Default: [1, 0].")
        distance: Positive | None = Field(default=None, description="Metres. Default: 0.05.")

    def label(self, step: Subgoal) -> str:
        return f"push the {step.object}"

    def options(self, context: PlanningContext, subgoal: Subgoal) -> Iterator[Option]:
        group, snapshot = context.bodies.group, context.snapshot
        gripper, item = group.hand.gripper, snapshot.find(subgoal.object or "")
        if snapshot.robot.held:
            raise refusal("not_permitted", f"The gripper holds {snapshot.robot.held}; put that down before pushing.")
        if not item.pushable:
            others = ", ".join(other.name for other in snapshot.objects if other.pushable) or "none"
            raise refusal("not_permitted", f"{item.name} is not pushable. Pushable: {others}.", bodies=(item.name,))
        if loaded := list(burdens(snapshot, item, is_pushed=True)):
            raise Refusal(loaded)
        direction = np.array([*(subgoal.direction or (1.0, 0.0)), 0.0])
        if not direction.any():
            raise refusal("malformed", "The direction of a push cannot be [0, 0].")
        direction /= norm(direction)
        distance, centre = subgoal.distance or _DEFAULT_DISTANCE, np.array(item.pose.position)
        goal = centre + direction * distance
        behind = centre - direction * (extent(item, -direction) + _RUN_UP)
        closed, across = (
            with_robot(snapshot, gripper_width=context.bodies.group.hand.min_width),
            np.cross(UP, direction),
        )
        across *= 1.0 if dot(across, to_matrix(snapshot.robot.tool_pose)[:3, 1]) >= 0.0 else -1.0
        # The first choice is the object's middle, with the hand clear of its top. If it would tip, lower ones follow.
        heights = max(centre[2], top(item) - gripper.grasp_depth), *(bottom(item) + height for height in _LOW_PUSHES)

        hand, found, tipping = Room(replace(context, snapshot=closed)), set[str](), list[Violation]()
        for tilt, side, height in itertools.product(_TILTS, (1.0, -1.0), heights):
            start = tool_frame(np.array([*behind[:2], height]), direction * sin(tilt) - UP * cos(tilt), side * across)
            label, probe = f"side{side:+.0f}tilt{tilt:.1f}", _RUN_UP + span(item, direction)
            if label in found or not hand.fits(start, 0.0):
                continue
            there = with_tool_at(closed, start)
            if (contact := Fingers(context.bodies, there).push(direction * probe)) is None or contact.name != item.name:
                continue
            if tips := Pushed(context.bodies, there, item, direction).tipping():
                tipping = tipping or tips
                continue
            if not hand.fits(shifted(start, direction * (probe - norm(contact.travel))), 0.0, but_for_the_fingers=True):
                continue
            end = shifted(start, direction * (probe - norm(contact.travel) + distance))
            clear = shifted(end, -direction * _BACK_OFF)
            speed = group.safety.contact_speed * _SPEED_SHARE * min(2 * context.speed, 1.0)
            chunks = (
                context.move(f"approach {item.name}", shifted(start, UP * context.stand_off)),
                ActionChunk(kind="grip", summary="close the gripper", width=context.bodies.group.hand.min_width),
                context.straight(f"lower behind {item.name}", start),
                context.move(f"push {item.name}", end, linear=True, tool_speed=speed, effect="push", object=item.name),
                context.straight("back off", clear),
                context.straight(
                    "retreat",
                    shifted(clear, UP * context.stand_off),
                    placement=Placement(object=item.name, relation="at", position=vector(goal)),
                ),
            )
            after = with_tool_at(
                with_object_shifted(closed, item.name, goal - centre), shifted(clear, UP * context.stand_off)
            )
            found.add(label)
            yield Option(chunks, after, label)
        if not found:
            raise Refusal(tipping) if tipping else hand.refusal_to(f"push {item.name}")
