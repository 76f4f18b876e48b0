"""Finds the ways to put down what the hand holds, with the grasp that it has."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from mcp_robot.contracts.planning import ActionChunk, Placement, Subgoal
from mcp_robot.contracts.violations import Refusal, Violation, refusal
from mcp_robot.contracts.world import Pose
from mcp_robot.model.geometry.deterministic_math import dot, norm
from mcp_robot.model.geometry.shapes import bottom, outline, own_extent, radius_of, surface_heights, top
from mcp_robot.model.geometry.transforms import (
    UP,
    Array,
    about_the_vertical,
    inverse,
    rotation_about,
    shifted,
    to_matrix,
    to_pose,
    transform,
    vector,
)
from mcp_robot.model.objects.containers import laden, max_tilt_of, tilt_of
from mcp_robot.model.objects.supports import RESTING_GAP, Landing, moved
from mcp_robot.model.parts.suction import VACUUM_OFF
from mcp_robot.model.prediction import with_arm_at, with_object_at, with_robot
from mcp_robot.planning.encoder import can_hold
from mcp_robot.planning.skills.attitudes import (
    TURNS,
    as_it_is_held,
    asked_for,
    can_let_go,
    require_a_footing,
    to_go_in,
    turned,
    turns_on,
    what_upright_means,
)
from mcp_robot.planning.skills.base import Hopeless, Option, PlanningContext
from mcp_robot.planning.skills.gripper import load_offset
from mcp_robot.planning.skills.letting_go import RELEASE_GAP, must_be_felt, release_gap, taken, too_weak, touch_down
from mcp_robot.planning.skills.room import Room
from mcp_robot.planning.skills.setting_down import way_in_and_out
from mcp_robot.planning.skills.spots import Spot, spot_at, spots
from mcp_robot.safety.verifier.handling.hold import WEIGHING_LIFT
from mcp_robot.safety.verifier.handling.release import ReleaseSite

# Where the hand does not fit into a container, a sturdy object may fall by one of these heights (m).
_DROPS = (0.02, 0.04, 0.06, 0.08, 0.097)
# An agent's object may prove this much (m) wider on each side than declared, so a spot with that room comes first.
_ROOM_FOR_A_GUESS = 0.006
# Where the fingers cannot open fully, they open by one of these widths (m).
OPEN_BY = (0.02, 0.008)
# An object is squared with a support that is no more than this times its own size.
_STACKED_WITHIN = 4.0
# An arm of few joints may miss a yaw that was asked for by this many radians, and any other by the second.
_EXACT_YAW, _ROUGH_YAW = 0.01, math.pi / 4
# An orientation is given up once the arm has failed at this many spots with it.
_SPOTS_FOR_A_TURN = 5


@dataclass(frozen=True)
class _Way:
    """`resting` (4, 4) is the object's pose once it is down. It falls by `drop` (m) more than it must."""

    spot: Spot
    resting: Array
    drop: float
    room: float
    is_tight: bool


class Placing:
    """With `attitudes`, 3x3 rotations by label, the object is put down in one of those, at any yaw."""

    def __init__(self, context: PlanningContext, step: Subgoal, attitudes: dict[str, Array] | None = None) -> None:
        snapshot, self._group = context.snapshot, context.bodies.group
        if (item := snapshot.held_object) is None or item.name != step.object:
            raise refusal("not_permitted", f"The gripper will not be holding {step.object} by then.")
        self._context, self._step, self._item, self._width = context, step, item, snapshot.robot.gripper_width
        self._site = ReleaseSite(self._group.safety, snapshot, item.name)
        self._to_tool = dot(inverse(to_matrix(item.pose)), context.tool_pose)
        where = f"at {list(step.position)}" if step.position else f"{step.relation or 'down'} {step.target or ''}"
        self.task = f"put {item.name} {where.replace('next_to', 'next to')}".strip()
        try:
            self._spots = self._find_spots()
        except Refusal as refused:
            raise Hopeless(refused.violations) from None
        self._asked = asked_for(item, step)
        self._attitudes = attitudes or self._find_attitudes()
        self._hazards: list[Violation] = []

    def _find_spots(self) -> list[Spot]:
        """With no target named, an object just above its support is put down right there."""
        step, item, snapshot = self._step, self._item, self._context.snapshot
        if step.position:
            return [self._across_a_gap(spot_at(snapshot, item, step))]
        here = self._site.landing(item) if step.target is None else None
        if here and here.drop <= 2 * WEIGHING_LIFT and here.margin() > 0.0 and asked_for(item, step) is None:
            point = here.item.pose.position - UP * own_extent(item, -to_matrix(here.item.pose)[2, :3])
            return [Spot(point, here.supports[0], is_beneath=True)]
        if not (found := spots(snapshot, item, step.relation, step.target)):
            raise refusal("unreachable", f"There is no surface on which to {self.task}.", bodies=(item.name,))
        return found

    def _across_a_gap(self, spot: Spot) -> Spot:
        """Returns the spot on top of the things at each side of a position, if the object would lie across those."""
        step, rotation = self._step, asked_for(self._item, self._step)
        if step.target or spot.support.is_container:
            return spot
        height = max(map(top, self._context.snapshot.objects)) + radius_of(self._item)
        pose = transform(
            [*step.position, height][:3], to_matrix(self._item.pose)[:3, :3] if rotation is None else rotation
        )
        landing = self._site.landing(self._item.but(pose=to_pose(pose)))
        if landing is None or spot.support in landing.supports or len(landing.supports) < 2 or landing.margin() <= 0.0:
            return spot
        return Spot(np.array([*spot.point[:2], bottom(landing.item)]), landing.supports[0])

    def _find_attitudes(self) -> dict[str, Array]:
        item, max_tilt = self._item, max_tilt_of(self._context.snapshot)
        if self._asked is not None:
            if max_tilt and (tilt := tilt_of(turned(item, self._asked))) > max(max_tilt, tilt_of(item)):
                message = f"{item.name} would be tilted by {tilt:.2f} rad, and its max_tilt is {max_tilt:g}."
                raise Hopeless(
                    refusal("unsupported", f"{message} Put it down upright.", bodies=(item.name,)).violations
                )
            if not self._spots[0].support.is_container:
                require_a_footing(turned(item, self._asked), self._step)
            return {"": self._asked}
        as_held = as_it_is_held(self._group, item, self._to_tool, self._width)
        may_turn = self._step.relation == "in" and not max_tilt
        return (to_go_in(turned(item, as_held[""]), self._spots[0].support) if may_turn else {}) or as_held

    def _turns(self, spot: Spot, rotation: Array) -> list[float]:
        if self._step.orientation or self._step.yaw is not None:
            return [0.0]
        item, support = self._item, spot.support
        is_small = outline(support).half_extents.max() <= _STACKED_WITHIN * radius_of(item)
        is_stacked = self._step.relation == "on" and is_small and {item.shape, support.shape} <= {"box", "mesh"}
        return turns_on(support, rotation) if is_stacked else list(TURNS)

    def _resting(self, spot: Spot, rotation: Array) -> Array:
        resting = transform(spot.point + UP * own_extent(self._item, -rotation[2]), rotation)
        if spot.support.mesh:
            # Its surface may be curved, so the object is let down on to it.
            raised = shifted(resting, UP * min(top(spot.support) - spot.point[2], radius_of(self._item)))
            if (
                landing := self._site.landing(self._item.but(pose=to_pose(raised)))
            ) and spot.support in landing.supports:
                resting[2, 3] = landing.item.pose.position[2]
        if len(self._step.position) == 3 and abs(self._step.position[2] - resting[2, 3]) > 2 * RESTING_GAP:
            message = (
                f"There {self._item.name} rests on {spot.support.name} with its centre at z = {resting[2, 3]:.4f}, "
                f"not {self._step.position[2]:g}. Give that, or only [x, y]."
            )
            raise Hopeless(refusal("unsupported", message, bodies=(self._item.name, spot.support.name)).violations)
        return resting

    def _suits_the_grasp(self, rotation: Array) -> bool:
        """True if the hand could hold the object while it turns it so, and then let go of it."""
        snapshot, item = self._context.snapshot, self._item
        if not can_let_go(self._group, dot(rotation, self._to_tool[:3, :3]), self._width):
            return False
        if norm(rotation[2] - to_matrix(item.pose)[2, :3]) < 0.3:
            return True
        lever = norm(load_offset(self._group, snapshot))
        return can_hold(
            self._group.require_holder(), laden(item, snapshot.objects), (lever, 0.0, 0.0), snapshot.robot.grip_force
        )

    def options(self) -> Iterator[Option]:
        item, candidates, context = self._item, self._spots, self._context
        attitudes = {label: way for label, way in self._attitudes.items() if self._suits_the_grasp(way)}
        if not attitudes:
            message = f"To {self.task} so, the hand would have to be under it, or it would pivot in the fingers."
            raise refusal(
                "unreachable",
                f"{message} Grip it another way.{what_upright_means(item, self._step)}",
                bodies=(item.name,),
            )
        lowest = min(own_extent(item, -way[2]) for way in attitudes.values()) + min(
            spot.point[2] for spot in candidates
        )
        self._room = room = Room(context, lowest)
        self._require_within_reach()
        may_fall = not (item.max_force or max_tilt_of(context.snapshot)) and candidates[0].support.is_container
        rooms = (_ROOM_FOR_A_GUESS, _ROOM_FOR_A_GUESS / 2, 0.0) if item.added_by_agent else (0.0,)
        drops = 0.0, *_DROPS * may_fall
        fits = [*itertools.product(drops, rooms, (False,)), *itertools.product(drops, (0.0,), (True,))]
        tried, failures, found = set[str](), Counter[tuple[str, float, float]](), False
        ways = itertools.product(fits, enumerate(candidates), attitudes.items())
        for (drop, extra, is_tight), (index, spot), (attitude, rotation) in ways:
            for turn in self._turns(spot, rotation):
                label, kind = f"spot{index}turn{turn:.2f}drop{drop}{attitude}", (attitude, turn, drop)
                if label in tried or failures[kind] >= _SPOTS_FOR_A_TURN or context.effort.left <= 0:
                    continue
                way = _Way(spot, self._resting(spot, dot(rotation_about(UP, turn), rotation)), drop, extra, is_tight)
                if self._opening(way) is None:
                    continue
                tried.add(label)
                hazards = len(self._hazards)
                if option := self._option(way):
                    found = True
                    yield replace(option, label=label)
                elif all(hazard.bodies == (item.name,) for hazard in self._hazards[hazards:]):
                    failures[kind] += 1
                elif not any(other.support.counts_as_support for other in candidates):
                    context.effort.left -= len(candidates)
                    raise self._unsafe()
        if not found:
            raise self._unsafe() if self._hazards else room.refusal_to(self.task)

    def _unsafe(self) -> Refusal:
        first = self._hazards[0]
        return Refusal([first.but(message=f"There is no safe way to {self.task}: {first.message}")])

    def _require_within_reach(self) -> None:
        """Refuses if the tool could not get near any of the spots, however it held the object."""
        nearer = radius_of(self._item)
        points = (spot.point * (1.0 - nearer / max(norm(spot.point), nearer)) + UP * nearer for spot in self._spots)
        if not any(self._room.is_within_reach(transform(point)) for point in points):
            next(self._room.postures(transform(self._spots[0].point + UP * nearer), self._width, math.pi), None)
            raise Hopeless(self._room.refusal_to(self.task).violations)

    def _opening(self, way: _Way) -> float | None:
        """Returns the width (m) to which the fingers can open there, or None if the hand does not fit."""
        tool = dot(shifted(way.resting, UP * (RELEASE_GAP + way.drop)), self._to_tool)
        if not self._room.fits(tool, self._width, way.room, way.is_tight):
            return None
        if self._group.suction:
            return self._width
        openings = (min(self._width + extra, self._group.hand.max_width) for extra in (math.inf, *OPEN_BY))
        return next((width for width in openings if self._room.fits(tool, width, way.room, way.is_tight)), None)

    def _swivelled(self, way: _Way) -> _Way | None:
        tool, centre = dot(shifted(way.resting, UP * way.drop), self._to_tool), way.resting[:3, 3]
        is_exact = bool(self._step.orientation) or self._step.yaw is not None
        if (turn := self._room.swivel(tool, centre, _EXACT_YAW if is_exact else _ROUGH_YAW)) is None:
            return None
        return replace(way, resting=about_the_vertical(way.resting, centre, turn))

    def _option(self, given: _Way) -> Option | None:
        context, site = self._context, self._site
        if (way := self._swivelled(given)) is None or (opening := self._opening(way)) is None:
            return None
        there = self._item.but(pose=to_pose(way.resting))
        landing = Landing(
            laden(self._item, context.snapshot.objects).but(pose=there.pose), 0.0, (way.spot.support,), ()
        )
        gap, feels = (
            way.drop + release_gap(context, site, landing),
            not way.drop and must_be_felt(context, site, landing),
        )
        if hazards := site.hazards(moved(there, UP * gap), feels) or taken(site, moved(there, UP * gap), way.spot):
            self._hazards += too_weak(site, landing, gap - way.drop) or hazards
            return None
        tool = dot(shifted(way.resting, UP * gap), self._to_tool)
        name, support, width = self._item.name, way.spot.support.name, VACUUM_OFF if self._group.suction else opening
        emptied = with_robot(
            with_object_at(context.snapshot, name, self._at_rest(way)), held=None, gripper_width=opening
        )
        if (moves := way_in_and_out(context, self._room, way.spot, tool, emptied)) is None:
            return None
        inwards, posture, away, end = moves
        # The goals are the object's, so that a chunk mapped again uses the grasp as it was measured.
        first, *between, last = (dot(pose, inverse(self._to_tool)) for pose in (*inwards, tool))
        chunks = [
            context.move(f"carry {name} {'to' if between else 'over'} {support}", first, posture, pose_of_held=True),
            *(context.straight(f"bring {name} over {support}", pose, pose_of_held=True) for pose in between),
            context.straight(f"lower {name}", last, pose_of_held=True, contacts=(support,)),
            *([touch_down(context, there, way.spot.support)] if feels else []),
            ActionChunk(kind="grip", summary=f"release {name}", width=width, effect="release", object=name),
            context.straight("retreat", away, placement=self._placement(way)),
        ]
        return Option(tuple(chunks[way.spot.is_beneath :]), with_arm_at(emptied, away, end))

    def _at_rest(self, way: _Way) -> Pose:
        """Returns the object's pose once it is let go. One that leans a little rights itself."""
        there = self._item.but(pose=to_pose(way.resting))
        landing = self._site.landing(there) if "leaning" in self._attitudes else None
        return landing.item.pose if landing else there.pose

    def _placement(self, way: _Way) -> Placement:
        step, support = self._step, way.spot.support
        placement = Placement(
            object=self._item.name,
            relation="at",
            position=vector(way.resting[:3, 3]),
            is_exact=bool(step.position) and not way.drop,
            orientation=() if self._asked is None else to_pose(way.resting).orientation,
            any_yaw=step.upright and step.yaw is None,
        )
        if step.relation == "next_to" or (step.position and not surface_heights(support, way.spot.point)):
            return placement
        return placement.but(relation="in" if support.is_container else "on", target=support.name)
