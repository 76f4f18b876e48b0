"""Finds the ways to pick an object up between two fingers."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mcp_robot.contracts.planning import ActionChunk, Subgoal
from mcp_robot.contracts.violations import refusal
from mcp_robot.contracts.world import SceneObject, Snapshot
from mcp_robot.model.geometry.deterministic_math import dot, norm
from mcp_robot.model.geometry.transforms import UP, Array, about_the_vertical, shifted, to_matrix
from mcp_robot.model.objects.containers import Cavity, laden
from mcp_robot.model.objects.grasp import Fingers, Pinch
from mcp_robot.model.objects.supports import Supports
from mcp_robot.model.prediction import after_grip, with_robot, with_tool_at
from mcp_robot.planning.skills.antipodal import Hold, holds_in_a_crowd, holds_of
from mcp_robot.planning.skills.attitudes import asked_for, to_go_in
from mcp_robot.planning.skills.base import Hopeless, Option, PlanningContext, tool_frame
from mcp_robot.planning.skills.grasps import Grasp, Purpose, grasps, steepest_closing
from mcp_robot.planning.skills.gripper import weigh
from mcp_robot.planning.skills.taking import Taking

# The open fingers leave room (m) on each side: at least the first, and if possible the second, which allows for an
# object that is not quite where it seems.
_LEAST_ROOM = 0.0035
_GOOD_ROOM = 0.01
# A fixed finger comes in this far (m) beside the object, and the moving jaw slides the object across that gap.
_ROOM_AT_A_FIXED_FINGER = 0.006
# Holding a flat object nearer its top keeps the fingertips off its support.
_SHALLOWER = (0.0, 0.004, 0.008)
# A ball may be held this share of its radius above its middle.
_ABOVE_A_BALLS_MIDDLE = 0.22
# An arm of few joints may meet flat sides askew by this many radians.
_ASKEW = 0.1
# The pads must meet the object within a tenth of the width that a grasp was made for, kept to this range (m), and at
# this cosine. Else it would shift between them once it is lifted.
_AS_MEANT, _SQUARELY = (0.001, 0.004), 0.95
# This many grasps are tried with room to spare, before they are tried again without.
_AT_A_TIME = 48
# After so many grasps from one direction, those from the others come first.
_FROM_ONE_SIDE = 4


class Pinching(Taking):
    def __init__(self, context: PlanningContext, item: SceneObject, step: Subgoal) -> None:
        super().__init__(context, item, step)
        self._hand = context.bodies.group.hand
        # A grasp is a frame whose y is across the fingers.
        self._across = tool_frame(np.zeros(3), UP, np.array(self._hand.gripper.opens_along))

    def _purpose(self) -> Purpose:
        item, step, following = self._item, self._step, self._context.following
        purpose, rotation = Purpose(approach=self._approach, force=step.force), to_matrix(item.pose)[:3, :3]
        if following is None or following.object != item.name or following.skill != "place":
            return replace(purpose, pours=bool(following and following.skill == "pour"))
        if (wanted := asked_for(item, following)) is not None:
            return replace(purpose, downs=(dot(rotation, -wanted[2]),))
        target = (
            self._context.snapshot.find(following.target) if following.relation == "in" and following.target else None
        )
        if target and target.is_container and not item.is_container and (ways := to_go_in(item, target)):
            return replace(
                purpose, downs=tuple(dot(rotation, -way[2]) for way in ways.values()), sunk=Cavity.of(target).depth
            )
        return purpose

    def _holds(self, across: Array, in_a_crowd: bool) -> list[Hold]:
        item, widest = self._item, self._hand.max_width - 2 * _LEAST_ROOM
        if in_a_crowd:
            return [hold for hold in holds_in_a_crowd(item, across) if self._hand.thinnest < hold.width <= widest]
        holds = [hold for hold in holds_of(item, across) if abs(hold.line[2]) <= steepest_closing(hold.width)]
        if not holds:
            message = f"No two sides of {item.name} face each other as it lies, so fingers would squeeze it out."
            raise Hopeless(refusal("unreachable", message, bodies=(item.name,)).violations)
        if (width := min(hold.width for hold in holds)) > widest:
            message = f"{item.name} is {width:.4f} m across, and the fingers fit around {widest:.4f} m at most."
            raise refusal("unreachable", message, bodies=(item.name,), value=width, limit=widest, unit="m")
        if not (holds := [hold for hold in holds if self._hand.thinnest < hold.width <= widest]):
            message = f"{item.name} is too narrow for fingers that hold nothing under {self._hand.thinnest:.4f} m."
            raise refusal("unreachable", message, bodies=(item.name,), limit=self._hand.thinnest, unit="m")
        return holds

    def _candidates(self, in_a_crowd: bool = False) -> list[Grasp]:
        """Returns grasps with the pose of the tool itself."""
        context, item, hand = self._context, self._item, self._hand
        if self._step.grasp:
            if (pinch := self._pinch(tool := to_matrix(self._step.grasp), hand.max_width)) is None:
                message = f"With the tool at that grasp, the fingers would not close on {item.name}."
                raise refusal("unreachable", f"{message} Leave the grasp out to have one chosen.", bodies=(item.name,))
            return [Grasp(tool, pinch.width)]
        tool, purpose = dot(context.tool_pose, self._across), self._purpose()
        # Starting from the way the fingers lie now spares a needless turn.
        across = tool[:3, 1] if abs(tool[2, 1]) < 0.9 else tool[:3, 0]
        if purpose.approach is not None and norm(purpose.approach[:2]) > 0.1:
            across = np.cross(UP, purpose.approach)
        holds = self._holds(across, in_a_crowd)
        found = grasps(hand.gripper, laden(item, context.snapshot.objects), holds, tool, purpose)
        if not (found or in_a_crowd):
            message = f"No two sides of {item.name} can be gripped from that direction. Leave the approach out."
            raise refusal("unreachable", message, bodies=(item.name,))
        placed = []
        for grasp in found:
            beside = grasp.width / 2 + _ROOM_AT_A_FIXED_FINGER if hand.fixed_finger else 0.0
            tool = dot(shifted(grasp.tool, -beside * grasp.tool[:3, 1]), self._across.T)
            placed.append(replace(grasp, tool=shifted(tool, -dot(tool[:3, :3], hand.stroke.pad_point(grasp.width)))))
        return placed

    def _pinch(self, tool: Array, opening: float) -> Pinch | None:
        there = with_tool_at(with_robot(self._context.snapshot, gripper_width=opening), tool)
        pinch = Fingers(self._context.bodies, there).pinch()
        return pinch if pinch and pinch.object.name == self._item.name else None

    def _fit(self, grasp: Grasp, is_tight: bool) -> tuple[Array, float, Array] | None:
        """Returns the tool's pose, an opening (m) with which it can get there, and the pose that it comes from."""
        room, context, approach = self._room, self._context, grasp.tool[:3, 2]
        current, roomy = context.snapshot.robot.gripper_width, min(grasp.width + 2 * _GOOD_ROOM, self._hand.max_width)
        # Wider fingers could straddle a neighbour, and come down on a side of it that no camera has seen.
        is_kept = roomy - 1e-4 <= current <= (roomy + _LEAST_ROOM if context.snapshot.clutter else math.inf)
        openings = [*([current] if is_kept else []), roomy, grasp.width + 2 * _LEAST_ROOM]
        if self._step.grasp:
            openings.insert(0, self._hand.max_width)
        item = self._item
        most = 0.0 if self._step.grasp else _ABOVE_A_BALLS_MIDDLE * item.size[0] if item.shape == "sphere" else math.inf
        for shallower in (shallower for shallower in _SHALLOWER if shallower <= most):
            tool = shifted(grasp.tool, -approach * shallower)
            # On their way in, the pads must not meet a neighbour, and those of a linkage advance as they close.
            if not room.fits(tool, grasp.width + 2 * _LEAST_ROOM, 0.0, is_tight, gripped=item.name):
                continue
            for opening in (opening for opening in openings if room.fits(tool, opening, is_tight=is_tight)):
                if (start := self._start_for(tool, opening, is_tight)) is not None:
                    return tool, opening, start
        return None

    def _closes_well(self, grasp: Grasp, tool: Array, opening: float) -> bool:
        """True if the fingers would close on the object as the grasp means them to."""
        pinch = self._pinch(tool, opening)
        if pinch is None or self._item.mesh is None:
            return pinch is not None
        return (
            abs(pinch.width - grasp.width) <= min(max(_AS_MEANT[0], grasp.width / 10), _AS_MEANT[1])
            and pinch.facing >= _SQUARELY
        )

    def options(self) -> Iterator[Option]:
        self._require_within_reach(candidates := self._candidates())
        first = next(options := self._options_among(candidates, "grasp"), None)
        if first is None and self._is_crowded:
            first = next(options := self._options_among(self._candidates(in_a_crowd=True), "crowded"), None)
        if first is None:
            raise self._refusal()
        yield first
        yield from options

    @property
    def _is_crowded(self) -> bool:
        """True if loose neighbours may be in the way of the fingers, and the grasp is ours to choose."""
        others = Supports(item for item in self._context.snapshot.objects if item.movable and item is not self._item)
        is_free = self._context.may_squeeze_in and not self._step.grasp
        return is_free and bool(others.near(self._item, self._hand.max_width / 2))

    def _options_among(self, candidates: list[Grasp], label: str) -> Iterator[Option]:
        """The next option is asked for only if the last led nowhere, so a direction that keeps failing has to wait."""
        batches, done, given = itertools.batched(enumerate(candidates), _AT_A_TIME), set[int](), Counter[bytes]()
        for most, batch, is_tight in itertools.product((_FROM_ONE_SIDE, math.inf), batches, (False, True)):
            for index, grasp in batch:
                side = (np.round(grasp.tool[:3, 2], 1) + 0.0).tobytes()
                if index in done or given[side] >= most or self._context.effort.left <= 0:
                    continue
                if (turned := self._swivelled(grasp)) is None:
                    done.add(index)
                elif fit := self._fit(turned, is_tight):
                    done.add(index)
                    if option := self._option(grasp, *fit):
                        given[side] += 1
                        yield replace(option, label=f"{label}{index}")
                elif is_tight:
                    done.add(index)

    def _swivelled(self, grasp: Grasp) -> Grasp | None:
        """Returns the grasp turned about the object to where an arm of few joints can take it, or None."""
        centre, most = np.array(self._item.pose.position), math.inf if grasp.swivels else _ASKEW
        turn = 0.0 if self._step.grasp else self._room.swivel(grasp.tool, centre, most)
        return None if turn is None else replace(grasp, tool=about_the_vertical(grasp.tool, centre, turn))

    def _holding(self, grasp: Grasp, there: Snapshot, opening: float) -> Snapshot | None:
        if not self._closes_well(grasp, to_matrix(there.robot.tool_pose), opening):
            return None
        if self._hand.fixed_finger or self._hand.stroke.is_linkage or self._item.mesh or self._step.grasp:
            # Where the object ends up, and how far the fingers close, depend on their swing and on its shape.
            return after_grip(self._context.bodies, with_robot(there, gripper_width=opening), 0.0, None)
        return with_robot(there, gripper_width=grasp.width, held=self._item.name)

    def _preparation(self, opening: float) -> list[ActionChunk]:
        setting = ActionChunk(kind="grip", summary=f"set the gripper to {opening:.3f} m", width=opening)
        return [setting] if opening != self._context.snapshot.robot.gripper_width else []

    def _gripping(self, holding: PlanningContext) -> Option:
        grip, weighing = self._grip(holding, self._hand.min_width), weigh(holding)
        anew = grip.but(summary=f"grip {self._item.name} for its weight", effect="regrip")
        return Option((grip, *weighing.chunks, *[anew] * bool(weighing.chunks and not grip.force)), weighing.after)
