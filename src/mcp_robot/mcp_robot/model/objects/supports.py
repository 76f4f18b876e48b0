"""What rests on what, where a released object comes down, and how much more each object can bear."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from mcp_robot.contracts.limits import MAX_OBJECTS
from mcp_robot.contracts.world import SceneObject, Snapshot
from mcp_robot.kernels import gjk
from mcp_robot.model.geometry.convex import Convex, convex_of, tables
from mcp_robot.model.geometry.deterministic_math import dot
from mcp_robot.model.geometry.shapes import Solid, extent, placed_outline, placed_solids
from mcp_robot.model.geometry.support_polygon import LEVEL, Polygon, balance_margin, level_face
from mcp_robot.model.geometry.transforms import GRAVITY, UP, Array, shifted
from mcp_robot.model.objects.containers import carried_names, contents_of
from mcp_robot.model.objects.resting import levelled

# An object rests on another if it is within this of it, straight down. That allows for the errors of their poses.
RESTING_GAP = 0.004
# Surfaces that an object would meet within this of the first all carry it.
_SAME_HEIGHT = 0.0005
# A search for a contact stops this far short of it, where its direction is still well defined.
_NEARLY_TOUCHING = 1e-4
_MAX_ADVANCES = 40
# Two bodies slide past each other in a fall if their gap shrinks by less than this per unit of the fall.
_PASSING = 0.01
# The boxes around what a camera has seen of an object stand out from it by up to this many metres.
_BESIDE = 0.025
# An object stands firmly if its centre is this many metres within what bears it.
_FIRMLY = 0.005

type _Part = tuple[Solid, Convex, Array]


@lru_cache(maxsize=4 * MAX_OBJECTS)
def _parts(item: SceneObject) -> list[_Part]:
    return [(solid, convex_of(solid), frame) for solid, frame in placed_solids(item)]


def _neighbours(first: SceneObject, second: SceneObject, axes: int, reach: float) -> list[tuple[_Part, _Part]]:
    """Returns the pairs of parts whose bounding boxes are within `reach` of each other along the first `axes` axes."""
    centres, halves = [], []
    for parts in (_parts(first), _parts(second)):
        centres.append(np.array([frame[:axes, 3] for _, _, frame in parts]))
        halves.append(np.array([dot(np.abs(frame[:axes, :3]), shape.half_extents) for _, shape, frame in parts]))
    gaps = np.abs(centres[0][:, None] - centres[1]) - halves[0][:, None] - halves[1]
    return [(_parts(first)[i], _parts(second)[j]) for i, j in np.argwhere((gaps <= reach).all(axis=2)).tolist()]


@lru_cache(maxsize=4 * MAX_OBJECTS)
def _bounds(item: SceneObject) -> Array:
    """Returns an object's axis-aligned bounding box (2, 3) in the base frame, as its lower and upper corner."""
    return np.add([[side * extent(item, side * axis) for axis in np.eye(3)] for side in (-1, 1)], item.pose.position)


def _separation(first: _Part, second: _Part, lowered: float = 0.0) -> tuple[float, float]:
    """Returns the signed distance between two parts, and how much it shrinks per unit that the first one falls."""
    frames = np.array([shifted(first[2], -UP * lowered), second[2]])
    gap, normal = gjk.separation(*tables([first[1], second[1]]), frames, 0, 1)
    return gap, -normal[2]


def gap_between(first: SceneObject, second: SceneObject, reach: float) -> float:
    """Returns their signed distance in metres, or `reach` if that is less."""
    return min([reach, *(_separation(*pair)[0] for pair in _neighbours(first, second, 3, reach))])


@dataclass(frozen=True)
class _Contact:
    """After a fall of `drop`, an object meets `support`. `surface` is empty unless it meets a level face."""

    drop: float
    support: SceneObject
    surface: Polygon


@lru_cache(maxsize=4 * MAX_OBJECTS)
def _contacts(item: SceneObject, support: SceneObject) -> list[_Contact]:
    """Returns a contact for each pair of parts that would meet in a straight fall, by conservative advancement."""
    found = []
    for ours, theirs in _neighbours(item, support, 2, _NEARLY_TOUCHING):
        drop = -RESTING_GAP
        for _ in range(_MAX_ADVANCES):
            gap, closing = _separation(ours, theirs, drop)
            if closing < _PASSING:
                break
            if gap < _NEARLY_TOUCHING:
                surface = level_face(theirs[0], theirs[2]) if closing >= LEVEL else []
                found.append(_Contact(drop + gap / closing, support, surface))
                break
            drop += (gap - _NEARLY_TOUCHING / 2) / closing
    return found


def moved(item: SceneObject, offset: Array) -> SceneObject:
    return item.but(pose=item.pose.but(position=tuple((item.pose.position + offset).tolist())))


def mass_is_known(item: SceneObject) -> bool:
    """A mass is known if the operator declared it or the robot weighed it. The agent's word does not count."""
    return item.weighed or not item.added_by_agent


@dataclass(frozen=True)
class Landing:
    """`item` is the object at rest, after its centre has fallen by `drop` on to `supports`.

    `surfaces` are the level faces of those supports that it touches.
    """

    item: SceneObject
    drop: float
    supports: tuple[SceneObject, ...]
    surfaces: tuple[Polygon, ...]

    def margin(self, centre: Sequence[float] | None = None) -> float:
        """Returns how far its centre, or another point, is inside its support polygon. Below zero, it tips off."""
        x, y, *_ = centre or self.item.pose.position
        return balance_margin(level_face(*placed_outline(self.item), -1.0), self.surfaces, (x, y))


class Supports:
    """Works out what rests on what, among objects that stand by themselves and are not held."""

    def __init__(self, objects: Iterable[SceneObject]) -> None:
        self.objects = tuple(objects)

    @cached_property
    def _boxes(self) -> Array:
        return np.array([_bounds(item) for item in self.objects]).reshape(-1, 2, 3)

    def near(self, item: SceneObject, reach: float, below: float = 0.0) -> list[SceneObject]:
        """Returns the other objects whose bounding boxes are within `reach` of its own, or `below` further down."""
        lower, upper = _bounds(item)
        close = (self._boxes[:, 0] <= upper + reach) & (self._boxes[:, 1] >= lower - (reach, reach, reach + below))
        found = (self.objects[index] for index in np.flatnonzero(close.all(axis=1)).tolist())
        return [other for other in found if other.name != item.name]

    def landing(self, item: SceneObject) -> Landing | None:
        """Returns where an object comes to rest if it is released where it is, or None if nothing is under it."""
        level = levelled(item)
        lower = (other for other in self.near(level, 0.0, math.inf) if _bounds(other)[0, 2] < item.pose.position[2])
        if not (contacts := [contact for other in lower for contact in _contacts(level, other)]):
            return None
        drop = min(contact.drop for contact in contacts)
        first = [contact for contact in contacts if contact.drop <= drop + _SAME_HEIGHT]
        supports = tuple(dict.fromkeys(contact.support for contact in first))
        return Landing(moved(level, -UP * drop), drop, supports, tuple(contact.surface for contact in first))

    @staticmethod
    def _rests_on(item: SceneObject, support: SceneObject) -> bool:
        if item.keep_out or support.keep_out or _bounds(support)[0, 2] >= _bounds(item)[0, 2]:
            return False
        return any(contact.drop <= RESTING_GAP for contact in _contacts(item, support))

    def under(self, item: SceneObject) -> list[SceneObject]:
        """Returns the objects that `item` rests on directly."""
        return [other for other in self.near(item, RESTING_GAP) if self._rests_on(item, other)]

    def upon(self, item: SceneObject) -> list[SceneObject]:
        """Returns the objects that rest directly on or in `item`."""
        return [other for other in self.near(item, RESTING_GAP) if self._rests_on(other, item)]

    @staticmethod
    def _closure(first: Iterable[SceneObject], step: Callable[[SceneObject], list[SceneObject]]) -> list[SceneObject]:
        found = list(dict.fromkeys(first))
        for item in found:
            found.extend(other for other in step(item) if other not in found)
        return found

    def chain(self, supports: Iterable[SceneObject]) -> list[SceneObject]:
        """Returns the given supports and every object below that they pass a load down to."""
        return self._closure(supports, self.under)

    def riders(self, item: SceneObject) -> list[SceneObject]:
        """Returns every object whose weight comes down on `item`, directly or through others."""
        return self._closure(self.upon(item), self.upon)

    def firm_neighbours(self, item: SceneObject) -> set[str]:
        """Returns the names of the loose objects beside it that a nudge cannot harm.

        They stand well within their supports, and nothing fragile is near them.
        """
        loose = [other for other in self.near(item, _BESIDE) if other.movable]
        around = (near for other in loose for near in (other, *self.near(other, _BESIDE)))
        if item.max_force or any(near.name in self.strengths for near in around):
            return set()
        # What stands on something fixed may seem to lean on a neighbour that it only touches.
        fixed = Supports(other for other in self.objects if not other.movable)
        landings = ((other, supports.landing(other)) for other in loose for supports in (fixed, self))
        return {other.name for other, at in landings if at and at.drop <= RESTING_GAP and at.margin() > _FIRMLY}

    def spare_strength(self, item: SceneObject) -> float:
        """Returns the newtons that it can bear besides its present load. Each object on it counts in full."""
        if item.max_force is None:
            return math.inf
        return item.max_force - GRAVITY * (sum(rider.mass for rider in self.riders(item)) + item.mass * item.movable)

    @cached_property
    def strengths(self) -> dict[str, float]:
        """For each object that is fragile or rests on a fragile one, the newtons with which it may be pressed."""
        strengths: dict[str, float] = {}
        for fragile in (item for item in self.objects if item.max_force is not None):
            spare = self.spare_strength(fragile)
            for item in (fragile, *self.riders(fragile)):
                strengths[item.name] = min(strengths.get(item.name, math.inf), spare)
        return strengths


def standing_objects(snapshot: Snapshot) -> Supports:
    """Returns the objects that the hand does not carry."""
    carried = carried_names(snapshot)
    return Supports(item for item in snapshot.objects if item.name not in carried)


def loose_riders(objects: Sequence[SceneObject], item: SceneObject) -> list[SceneObject]:
    """Returns what rests on an object or on its contents, and would not be kept by its walls if it moved."""
    contents, supports = contents_of(item, objects), Supports(objects)
    riders = (rider for carrier in (item, *contents) for rider in supports.upon(carrier))
    return [rider for rider in dict.fromkeys(riders) if rider not in contents and rider.name != item.name]


def sliding_friction(snapshot: Snapshot, item: SceneObject) -> float:
    """Returns the object's coefficient of friction, or its support's if that is greater."""
    return max(other.friction for other in (item, *Supports(snapshot.objects).under(item)))
