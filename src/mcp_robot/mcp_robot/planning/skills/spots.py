"""Finds the spots where an object may be set down in, on or next to another."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mcp_robot.contracts.planning import Relation, Subgoal
from mcp_robot.contracts.violations import refusal
from mcp_robot.contracts.world import SceneObject, Snapshot
from mcp_robot.model.geometry.deterministic_math import cos, dot, norm, sin
from mcp_robot.model.geometry.shapes import (
    bottom,
    extent,
    outline,
    placed_outline,
    placed_solids,
    support_below,
    surface_heights,
    top,
)
from mcp_robot.model.geometry.support_polygon import LEVEL, level_face
from mcp_robot.model.geometry.transforms import UP, Array
from mcp_robot.model.objects.containers import Cavity, carried_names, contents_of, tilt_of
from mcp_robot.model.objects.resting import can_roll

_GAPS = (0.025, 0.045)
_RING = 0.06
# These radii are in units of _RING (m). The later ones fill the gaps, for a container that is getting full.
_RINGS = (0.5, 1.0, 2.0, 3.0, 0.75, 1.25, 1.5)


@dataclass(frozen=True)
class Spot:
    """A point, in the base frame, on the surface of `support`.

    If the spot `is_beneath` the held object, that need only be lowered and not carried.
    """

    point: Array
    support: SceneObject
    is_beneath: bool = False


def _compass(towards: Array) -> list[Array]:
    """Returns eight horizontal unit vectors, those nearest to `towards` first."""
    directions = [np.array([cos(k * math.pi / 4), sin(k * math.pi / 4), 0.0]) for k in range(8)]
    return sorted(directions, key=lambda direction: -round(float(dot(direction, towards)), 6))


def _upon(item: SceneObject, target: SceneObject, first: Array, rings: Sequence[float] = _RINGS) -> Iterator[Spot]:
    """Yields spots at `first` and in rings around it, where the target's surface is under all the object's middle."""
    points = [first] + [first + direction * _RING * ring for ring in rings for direction in _compass(-first)]
    reach = min(outline(item).half_extents.min(), outline(target).half_extents[:2].min()) / 2
    for point in points:
        under = [surface_heights(target, point + direction * reach) for direction in _compass(UP)[::2]]
        if all(under) and (not target.is_container or Cavity.of(target).locate(point)[0] > 0.0):
            height = min(map(min if target.is_container else max, under))
            yield Spot(np.array([point[0], point[1], height]), target)


def nearest_upon(target: SceneObject, point: Array) -> Array:
    """Returns the point of a target's top that is nearest to `point`, but well inside its edge."""
    solid, frame = placed_outline(target)
    inside = np.maximum(solid.half_extents - 2 * _RING, 0.0)
    own = dot(point - frame[:3, 3], frame[:3, :3])
    if target.shape == "cylinder":
        own[:2] *= min(inside[0] / max(norm(own[:2]), 1e-9), 1.0)
    return np.append((dot(frame[:3, :3], np.clip(own, -inside, inside)) + frame[:3, 3])[:2], top(target))


def _is_covered(spot: Spot, others: Sequence[SceneObject]) -> bool:
    fixed = (other for other in others if other is not spot.support and not other.movable)
    return any(height > spot.point[2] for other in fixed for height in surface_heights(other, spot.point))


def _beside(item: SceneObject, target: SceneObject, others: list[SceneObject]) -> Iterator[Spot]:
    centre = np.array([*target.pose.position[:2], bottom(target) + 0.005])
    for gap in _GAPS:
        for direction in _compass(np.array(item.pose.position) - centre):
            point = centre + direction * (extent(target, direction) + extent(item, -direction) + gap)
            support = support_below(others, point)
            if support and support[0] > bottom(target) - 0.02 and not support[1].max_force:
                yield Spot(np.array([point[0], point[1], support[0]]), support[1])


def _require_surface(item: SceneObject, relation: Relation, target: SceneObject, snapshot: Snapshot) -> None:
    if relation == "in" and not target.is_container:
        containers = ", ".join(other.name for other in snapshot.objects if other.is_container) or "none"
        raise refusal(
            "not_permitted", f"{target.name} is not a container. Containers: {containers}.", bodies=(target.name,)
        )
    if relation == "on" and target.is_container:
        raise refusal("not_permitted", f"{target.name} is open at the top; put things in it.", bodies=(target.name,))
    has_a_top = any(level_face(*placed) for placed in placed_solids(target))
    if not (cos(tilt_of(target)) >= LEVEL if target.is_container else has_a_top):
        raise refusal(
            "not_permitted", f"{target.name} has no level surface to bear {item.name}.", bodies=(target.name,)
        )


def _bearers(item: SceneObject, others: Sequence[SceneObject]) -> list[SceneObject]:
    """Returns what it may be put down on when no target is named.

    That is nothing that can roll. After a pour, a container goes beside the other and not into what was poured.
    """
    bearers = [other for other in others if not (other.movable and can_roll(other))]
    if not item.is_container:
        return bearers
    unfit = [each for other in others if other.is_container for each in (other, *contents_of(other, others))]
    return [other for other in bearers if other not in unfit]


def spots(snapshot: Snapshot, item: SceneObject, relation: Relation | None, target_name: str | None) -> list[Spot]:
    """Returns the candidate spots, best first. Without a target, they are on whatever is under the object now."""
    others = [other for other in snapshot.objects if other.name != item.name]
    here = np.array(item.pose.position)
    if relation is None or target_name is None:
        below = support_below(_bearers(item, others), here) or support_below(others, here)
        if below is None:
            raise refusal("unreachable", f"There is nothing under {item.name} to put it on.", bodies=(item.name,))
        relation, target_name = "in" if below[1].is_container else "on", below[1].name
    target = snapshot.find(target_name)
    if target.name == item.name:
        raise refusal("malformed", f"{item.name} cannot be placed relative to itself.")
    if relation == "next_to":
        return list(_beside(item, target, others))
    _require_surface(item, relation, target, snapshot)
    # A large surface is used where the object already is, or where a base has parked; a small one in its middle.
    here = nearest_upon(target, np.zeros(3)) if snapshot.robot.vehicle and not surface_heights(target, here) else here
    centre = Cavity.of(target).mouth if target.is_container else np.array([*target.pose.position[:2], top(target)])
    large = relation == "on" and outline(target).half_extents[:2].min() > 2 * _RING
    found = [*(_upon(item, target, here) if large else ()), *_upon(item, target, centre)]
    above = [other for other in others if bottom(other) > top(target) + _RING]
    return sorted(found, key=lambda spot: _is_covered(spot, above)) if large else found


def spot_at(snapshot: Snapshot, item: SceneObject, step: Subgoal) -> Spot:
    """Returns the spot under a step's position: on its target if it names one, or else on whatever is there."""
    carried, point = carried_names(snapshot), np.array([*step.position, math.inf][:3])
    others = [other for other in snapshot.objects if other.name not in carried and not other.keep_out]
    if step.target and step.relation != "next_to":
        _require_surface(item, step.relation or "on", target := snapshot.find(step.target), snapshot)
        others = [target]
    if (below := support_below(others, point)) is None:
        what = f"{step.target} is not" if len(others) == 1 and step.target else "Nothing is"
        raise refusal("unsupported", f"{what} under {list(step.position)} to put {item.name} on.", bodies=(item.name,))
    return Spot(np.array([*point[:2], below[0]]), below[1])
