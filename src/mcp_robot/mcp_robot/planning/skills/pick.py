"""The pick skill: approach, grasp and lift."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mcp_robot.contracts.arguments import Force, Text
from mcp_robot.contracts.planning import ActionChunk, Subgoal
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.contracts.world import SceneObject
from mcp_robot.model.geometry.deterministic_math import dot
from mcp_robot.model.geometry.shapes import extent
from mcp_robot.model.geometry.transforms import UP, Array, shifted, to_matrix
from mcp_robot.model.objects.grasp import Fingers
from mcp_robot.model.prediction import after_grip, with_robot, with_tool_at
from mcp_robot.planning.grammar import FORCE
from mcp_robot.planning.skills.base import HandClearance, Option, PlanningContext, tool_frame
from mcp_robot.planning.skills.grasps import Grasp, closing_lines, grasps
from mcp_robot.planning.skills.gripper import load_offset, set_width, weigh
from mcp_robot.planning.skills.skill import BuiltInSkill, MovingArguments
from mcp_robot.safety.verifier.release import MAX_DROP
from mcp_robot.safety.verifier.sliding import burdens

# The open fingers leave room (m) on each side: at least the first, and if possible the second, which allows for an
# object that is not quite where it seems.
_LEAST_ROOM = 0.0035
_GOOD_ROOM = 0.01
# A fixed finger comes in this far (m) beside the object, and the moving jaw slides the object across that gap.
_ROOM_AT_A_FIXED_FINGER = 0.006
# Holding a flat object nearer its top keeps the fingertips off its support.
_SHALLOWER = (0.0, 0.004, 0.008)
# From this height (m) a sturdy object may still be released, whatever the arm's error.
_HIGHEST_LIFT = MAX_DROP - 0.001


class Pick(BuiltInSkill):
    name, needs, required, carries = "pick", "gripper", ("object",), False
    phrases = ("pick up the OBJECT [with 20 N]",)
    loose_expressions = (
        rf"(?:pick|lift) (?P<object>.+) up(?: {FORCE})?",
        rf"(?:pick up|pickup|pick|lift up|lift|grab|grasp|grip|take) (?P<object>.+?)(?: {FORCE})?",
    )

    class Arguments(MovingArguments):
        object: Text
        force: Force | None = None

    def label(self, step: Subgoal) -> str:
        return f"pick up the {step.object}"

    def options(self, context: PlanningContext, subgoal: Subgoal) -> Iterator[Option]:
        group, snapshot = context.bodies.group, context.snapshot
        gripper, item = group.hand.gripper, snapshot.find(subgoal.object or "")
        if snapshot.robot.held == item.name:
            yield from set_width(context, Subgoal(skill="grip", force=subgoal.force))
            return
        if snapshot.robot.held:
            raise refusal(
                "not_permitted", f"The gripper holds {snapshot.robot.held}; put that down before picking {item.name}."
            )
        if not item.graspable:
            others = ", ".join(other.name for other in snapshot.objects if other.graspable) or "none"
            raise refusal("not_permitted", f"{item.name} is not graspable. Graspable: {others}.", bodies=(item.name,))
        if riders := list(burdens(snapshot, item)):
            raise Refusal(riders)
        # Grasps are found for a frame whose y is across the fingers.
        across = tool_frame(np.zeros(3), UP, np.array(gripper.opens_along))
        tool, widest = dot(to_matrix(snapshot.robot.tool_pose), across), group.hand.max_width - 2 * _LEAST_ROOM
        candidates = grasps(item, tool, widest, gripper.grasp_depth)
        if candidates and not (candidates := [grasp for grasp in candidates if grasp.width > group.hand.min_width]):
            message = f"{item.name} is too narrow for fingers that close to {group.hand.min_width:.4f} m."
            raise refusal("unreachable", message, bodies=(item.name,), limit=group.hand.min_width, unit="m")
        if not candidates:
            width = min(2 * extent(item, line) for line in closing_lines(item, tool) if abs(line[2]) < 0.9)
            message = f"{item.name} is {width:.4f} m across, and the fingers fit around {widest:.4f} m at most."
            raise refusal("unreachable", message, bodies=(item.name,), value=width, limit=widest, unit="m")

        hand, found = HandClearance(context.bodies, snapshot), False
        for index, grasp in enumerate(candidates):
            beside = grasp.width / 2 + _ROOM_AT_A_FIXED_FINGER if group.hand.fixed_finger else 0.0
            placed = dot(shifted(grasp.tool, -beside * grasp.tool[:3, 1]), across.T)
            placed = shifted(placed, -dot(placed[:3, :3], group.hand.stroke.pad_point(grasp.width)))
            if fit := _fit(context, hand, item, Grasp(placed, grasp.width)):
                found = True
                yield _option(context, item, subgoal.force, Grasp(fit[0], grasp.width), fit[1], f"grasp{index}")
        if not found:
            raise hand.blocked(f"grasp {item.name}")


def _closes_on(context: PlanningContext, item: SceneObject, tool: Array, opening: float) -> bool:
    """True if the fingers would close on the object. A tilted grasp of a long object can lie beside it, in the air."""
    there = with_tool_at(with_robot(context.snapshot, gripper_width=opening), tool)
    pinch = Fingers(context.bodies, there).pinch()
    return pinch is not None and pinch.object.name == item.name


def _fit(context: PlanningContext, hand: HandClearance, item: SceneObject, grasp: Grasp) -> tuple[Array, float] | None:
    """Returns a 4x4 tool pose and a gripper opening (m) with which the hand can approach the grasp, or None."""
    current, approach = context.snapshot.robot.gripper_width, grasp.tool[:3, 2]
    roomy = min(grasp.width + 2 * _GOOD_ROOM, context.bodies.group.hand.max_width)
    openings = [*([current] if current >= roomy - 1e-4 else []), roomy, grasp.width + 2 * _LEAST_ROOM]
    for shallower in _SHALLOWER[: 1 if item.shape == "sphere" else None]:
        tool = shifted(grasp.tool, -approach * shallower)
        # A linkage's pads advance as they close.
        if context.bodies.group.hand.stroke.is_linkage and not hand.fits(tool, openings[-1], gripped=item.name):
            continue
        for opening in openings:
            way_in = (shifted(tool, -approach * back * context.stand_off) for back in (0.0, 0.3, 1.0))
            if all(hand.fits(pose, opening) for pose in way_in) and _closes_on(context, item, tool, opening):
                return tool, opening
    return None


def _option(
    context: PlanningContext, item: SceneObject, force: float | None, grasp: Grasp, opening: float, label: str
) -> Option:
    name, snapshot, group = item.name, context.snapshot, context.bodies.group
    holding = with_robot(with_tool_at(snapshot, grasp.tool), gripper_width=grasp.width, held=name)
    if group.hand.fixed_finger or group.hand.stroke.is_linkage:
        # Where the object ends up, and how far the fingers close, depend on their swing.
        holding = after_grip(context.bodies, with_robot(holding, gripper_width=opening, held=None), 0.0, None)
    grip = ActionChunk(
        kind="grip", summary=f"grasp {name}", width=group.hand.min_width, force=force, effect="grasp", object=name
    )
    if holding.held_object:
        grip = grip.but(load_offset=load_offset(group, holding))
    lift = min(context.stand_off, _HIGHEST_LIFT)
    weighing, lifted = weigh(replace(context, snapshot=holding)), shifted(grasp.tool, UP * lift)
    chunks = [
        context.move(f"approach {name}", shifted(grasp.tool, -grasp.tool[:3, 2] * context.stand_off)),
        context.straight(f"reach for {name}", grasp.tool),
        grip,
        *weighing.chunks,
        context.straight(f"lift {name}", lifted),
    ]
    if weighing.chunks and force is None:
        chunks.insert(-1, grip.but(summary=f"grip {name} for its weight", effect="regrip"))
    if opening != snapshot.robot.gripper_width:
        chunks.insert(1, ActionChunk(kind="grip", summary=f"set the gripper to {opening:.3f} m", width=opening))
    return Option(tuple(chunks), with_tool_at(weighing.after, lifted), label)
