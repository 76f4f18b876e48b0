"""The place skill: carry, lower, release and retreat."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
from pydantic import Field

from mcp_robot.contracts.arguments import Text
from mcp_robot.contracts.planning import ActionChunk, Placement, Relation, Subgoal
from mcp_robot.contracts.violations import Refusal, Violation, refusal
from mcp_robot.contracts.world import SceneObject
from mcp_robot.kernels.planning.free_space import HAIR
from mcp_robot.model.geometry.deterministic_math import atan2, dot, norm
from mcp_robot.model.geometry.shapes import outline, top
from mcp_robot.model.geometry.transforms import (
    UP,
    Array,
    inverse,
    rotation_about,
    shifted,
    to_matrix,
    to_pose,
    transform,
    vector,
)
from mcp_robot.model.group import Group
from mcp_robot.model.objects.containers import is_inside
from mcp_robot.model.objects.resting import levelled
from mcp_robot.model.objects.supports import Landing, moved
from mcp_robot.model.prediction import with_object_at, with_robot, with_tool_at
from mcp_robot.planning.grammar import PUT, RELATION
from mcp_robot.planning.skills.base import HandClearance, Option, PlanningContext
from mcp_robot.planning.skills.skill import BuiltInSkill, MovingArguments
from mcp_robot.planning.skills.spots import Spot, spots
from mcp_robot.safety.verifier.allowed_collisions import fragile_gap
from mcp_robot.safety.verifier.hold import WEIGHING_LIFT
from mcp_robot.safety.verifier.release import ReleaseSite

# The object is released this far (m) above the surface, so that an error in the grasp does not press it in.
_RELEASE_GAP = 0.001
# A release uses at most this share of the highest harmless fall. The rest allows for the error in the grasp.
_FALL_SHARE = 0.5
# Where the hand does not fit into a container, a sturdy object may fall by one of these heights (m).
_DROPS = (0.02, 0.04, 0.06, 0.08, 0.097)
# An agent's object may prove this much (m) wider on each side than declared, so a spot with that room comes first.
_ROOM_FOR_A_GUESS = 0.006
# To feel for its support, an object is lowered by this share of the depth to which it may be pressed on to it.
_PRESS_SHARE = 0.6
# This is the sine of the steepest slope at a release, both of the line between the fingers and of the hand upwards.
_STEEPEST = 0.5
# A held object leans slightly if its tilt (rad) is in this range.
_SLIGHT_LEAN = (0.01, 0.2)
# Where the fingers cannot open fully, they open by one of these widths (m).
OPEN_BY = (0.02, 0.008)
_TURNS = (0.0, math.pi / 2, -math.pi / 2, math.pi)


def _release_gap(context: PlanningContext, site: ReleaseSite, landing: Landing) -> float:
    """Returns the height (m) above its resting place at which to release the object.

    The weaker the object and its supports, the lower that is, down to the least distance that the mapper allows.
    """
    group = context.bodies.group
    nearest = 1.1 * HAIR + fragile_gap(group, landing.item) * (site.strength(landing) < group.safety.contact_force)
    return max(min(_FALL_SHARE * site.harmless_drop(landing), _RELEASE_GAP), nearest)


def _too_weak(site: ReleaseSite, landing: Landing, gap: float) -> list[Violation]:
    """Returns a violation if even the smallest fall would break the object itself.

    The verifier's usual advice, to put the object down, is no help then.
    """
    item = landing.item
    if site.strength(landing) != item.max_force or site.harmless_drop(landing) >= gap:
        return []
    message = (
        f"{item.name} weighs {item.mass:.3g} kg and bears {item.max_force:g} N, so it would not stand the fall of "
        f"{gap:.4f} m that the arm's errors need. If it is held, ask the operator to take it and run `release`."
    )
    return [Violation(code="force_limit", message=message, bodies=(item.name,))]


def _must_be_felt(context: PlanningContext, site: ReleaseSite, landing: Landing) -> bool:
    """True if only the wrench could confirm that the object is down, and pressing on it would do no harm."""
    group, item, (support,) = context.bodies.group, landing.item, landing.supports
    will_be_seen = item.measured or any(camera.depth_topic for camera in group.robot.cameras)
    is_firm = not (support.movable or support.missing) and site.strength(landing) >= group.safety.contact_force
    return group.can_weigh and is_firm and not (will_be_seen and support.counts_as_support)


def _level(group: Group, item: SceneObject, to_tool: Array) -> Array:
    """Returns the object's 3x3 rotation at rest: the nearest, unless a finger or the palm would then be under it."""
    nearest = to_matrix(levelled(item).pose)[:3, :3]
    tool = dot(nearest, to_tool[:3, :3])
    rise = float(tool[2, 2])
    slope = abs(float(dot(tool[2], group.hand.gripper.opens_along)))
    if max(slope, rise) < _STEEPEST:
        return nearest
    hinge = np.cross(tool[:, 2], -UP)
    down = rotation_about(hinge if norm(hinge) > 1e-6 else tool[:, 0], atan2(norm(hinge), -rise))
    return to_matrix(levelled(item.but(pose=to_pose(transform(item.pose.position, dot(down, nearest))))).pose)[:3, :3]


def _attitudes(group: Group, item: SceneObject, to_tool: Array) -> dict[str, Array]:
    """Returns the 3x3 rotations in which the object may be put down, by label.

    An arm of fewer than six joints may be unable to level an object that leans a little in its hand. The object may
    then be released leaning, and rights itself.
    """
    level, as_held = _level(group, item, to_tool), to_matrix(item.pose)[:3, :3]
    leans = len(group.joint_names) < 6 and _SLIGHT_LEAN[0] < norm(level[2] - as_held[2]) < _SLIGHT_LEAN[1]
    return {"": level} | ({"leaning": as_held} if leans else {})


def _candidates(context: PlanningContext, subgoal: Subgoal, site: ReleaseSite, item: SceneObject) -> list[Spot]:
    """Returns the spots to try. With no target named, an object just above its support is put down right there."""
    here = site.landing(item) if subgoal.target is None else None
    if here is None or here.drop > 2 * WEIGHING_LIFT or here.margin() <= 0.0:
        return spots(context.snapshot, item, subgoal.relation, subgoal.target)
    point = here.item.pose.position - UP * outline(item).extent(to_matrix(here.item.pose)[2, :3])
    return [Spot(point, here.supports[0], is_beneath=True)]


class Place(BuiltInSkill):
    name, needs = "place", "gripper"
    phrases = ("put OBJECT|it in|on|next to the TARGET", "put it down")
    loose_expressions = (
        rf"{PUT} (?:down )?(?P<object>.+?) (?:down |back )?{RELATION} (?P<target>.+)",
        rf"{PUT} {RELATION} (?P<target>.+)",
        r"(?:put|set) (?P<object>.+) down",
        r"(?:put|set) down (?P<object>.+)",
    )

    class Arguments(MovingArguments):
        """Picks the object first if it is not held. Without relation and target, puts it straight down."""

        object: Text | None = Field(default=None, description="Default: what is held.")
        relation: Relation | None = None
        target: Text | None = None

    def label(self, step: Subgoal) -> str:
        where = f"{(step.relation or '').replace('_', ' ')} the {step.target}" if step.target else "down"
        return f"put {f'the {step.object}' if step.object else 'it'} {where}"

    def options(self, context: PlanningContext, subgoal: Subgoal) -> Iterator[Option]:
        group, snapshot, item = context.bodies.group, context.snapshot, context.snapshot.held_object
        if item is None or item.name != subgoal.object:
            raise refusal("not_permitted", f"The gripper will not be holding {subgoal.object} by then.")
        site = ReleaseSite(group.safety, snapshot, item.name)
        candidates = _candidates(context, subgoal, site, item)
        task = f"put {item.name} {(subgoal.relation or 'down').replace('_', ' ')} {subgoal.target or ''}".strip()
        if not candidates:
            raise refusal("unreachable", f"There is no surface on which to {task}.", bodies=(item.name,))

        to_tool = dot(inverse(to_matrix(item.pose)), to_matrix(snapshot.robot.tool_pose))
        attitudes = _attitudes(group, item, to_tool)
        half_heights = {name: outline(item).extent(rotation[2]) for name, rotation in attitudes.items()}
        hand = HandClearance(context.bodies, snapshot, min(spot.point[2] for spot in candidates) + half_heights[""])
        may_fall = item.max_force is None and candidates[0].support.wall is not None
        width, found, first_hazards = snapshot.robot.gripper_width, False, list[Violation]()
        openings = [min(width + extra, group.hand.max_width) for extra in (math.inf, *OPEN_BY)]
        rooms, tried = (_ROOM_FOR_A_GUESS, _ROOM_FOR_A_GUESS / 2, 0.0) if item.added_by_agent else (0.0,), set[str]()
        ways = itertools.product((0.0, *_DROPS * may_fall), rooms, enumerate(candidates), _TURNS, attitudes)
        for drop, room, (index, spot), turn, attitude in ways:
            label = f"spot{index}turn{turn:.1f}drop{drop}{attitude}"
            rotation = dot(rotation_about(UP, turn), attitudes[attitude])
            resting = transform(spot.point + UP * half_heights[attitude], rotation)
            tool = dot(shifted(resting, UP * (_RELEASE_GAP + drop)), to_tool)
            if label in tried or not hand.fits(tool, width, room=room):
                continue
            if not (opening := next((o for o in openings if hand.fits(tool, o, room=room)), None)):
                continue
            tried.add(label)
            there = item.but(pose=to_pose(resting))
            landing = Landing(there, 0.0, (spot.support,), ())
            gap, feels = drop + _release_gap(context, site, landing), not drop and _must_be_felt(context, site, landing)
            if hazards := site.hazards(moved(there, UP * gap), feels) or _taken(site, moved(there, UP * gap), spot):
                first_hazards = first_hazards or _too_weak(site, landing, gap - drop) or hazards
                if not any(other.support.counts_as_support for other in candidates):
                    break
                continue
            found, tool = True, dot(shifted(resting, UP * gap), to_tool)
            option = _option(context, subgoal, spot, resting, tool, opening)
            *carrying, release, retreat = option.chunks
            feeling = [_touch_down(context, there, spot.support)] if feels else []
            yield Option((*carrying, *feeling, release, retreat), option.after, label)
        if first_hazards and not found:
            raise Refusal(
                hazard.but(message=f"There is no safe way to {task}: {hazard.message}") for hazard in first_hazards
            )
        if not found:
            raise hand.blocked(task)


def _touch_down(context: PlanningContext, resting: SceneObject, support: SceneObject) -> ActionChunk:
    group = context.bodies.group
    depth = _PRESS_SHARE * min(group.safety.contact_depth, group.safety.contact_force / group.arm.stiffness)
    summary, pressed = f"feel for {support.name} with {resting.name}", shifted(to_matrix(resting.pose), -UP * depth)
    return context.straight(summary, pressed, pose_of_held=True, effect="touch_down", contacts=(support.name,))


def _taken(site: ReleaseSite, released: SceneObject, spot: Spot) -> list[Violation]:
    """Returns a violation if the object would land on a container's rim, or on something that lies on the spot."""
    landing = site.landing(released)
    if landing and spot.support.wall and spot.support in landing.supports and not is_inside(landing.item, spot.support):
        bodies = released.name, spot.support.name
        return [
            Violation(code="scene_collision", message="{} would land on the rim of {}.".format(*bodies), bodies=bodies)
        ]
    if landing is None or spot.support in landing.supports:
        return []
    bodies = released.name, landing.supports[0].name
    return [Violation(code="scene_collision", message="{} would land on {}.".format(*bodies), bodies=bodies)]


def _option(
    context: PlanningContext, subgoal: Subgoal, spot: Spot, resting: Array, tool: Array, opening: float
) -> Option:
    snapshot, name = context.snapshot, subgoal.object or ""
    # The goals are the object's, so that a chunk mapped again uses the grasp as it was measured.
    released = to_matrix(with_tool_at(snapshot, tool).find(name).pose)
    rim = top(spot.support) - spot.point[2]
    away = shifted(tool, -tool[:3, 2] * context.stand_off)
    placement = Placement(object=name, relation="at", position=vector(resting[:3, 3]))
    if subgoal.relation != "next_to":
        placement = placement.but(relation="in" if spot.support.wall else "on", target=spot.support.name)
    above = shifted(released, UP * max(context.stand_off, rim + context.stand_off / 2))
    chunks = (
        context.move(f"carry {name} over {spot.support.name}", above, pose_of_held=True),
        context.straight(f"lower {name}", released, pose_of_held=True, contacts=(spot.support.name,)),
        ActionChunk(kind="grip", summary=f"release {name}", width=opening, effect="release", object=name),
        context.straight("retreat", away, placement=placement),
    )
    emptied = with_robot(with_object_at(snapshot, name, to_pose(resting)), held=None, gripper_width=opening)
    return Option(chunks[spot.is_beneath :], with_tool_at(emptied, away))
