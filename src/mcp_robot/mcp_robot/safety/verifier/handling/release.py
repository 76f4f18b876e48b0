"""Models what can go wrong when an object is let go. The verifier refuses these, and the skills plan around them."""

import math
from collections.abc import Iterator

import numpy as np

from mcp_robot.contracts.violations import Violation
from mcp_robot.contracts.world import SceneObject, Snapshot
from mcp_robot.model.geometry.deterministic_math import atan2, cos, norms
from mcp_robot.model.geometry.shapes import outline, radius_of
from mcp_robot.model.geometry.transforms import GRAVITY, angle_between, to_matrix
from mcp_robot.model.objects.clutter import boxes_of
from mcp_robot.model.objects.containers import Cavity, contents_of, is_inside, max_tilt_of
from mcp_robot.model.objects.resting import can_roll, footing_of, footings
from mcp_robot.model.objects.supports import Landing, Supports, gap_between, mass_is_known
from mcp_robot.model.parts.tolerances import Safety

# No object may fall further than the first of these metres, nor one that could spill further than the second.
MAX_DROP, _SPILLING_DROP = 0.1, 0.02
# A dropped object may come to rest this share of its fall away from where it lands.
_BOUNCE = 0.25
# A landing may have this share of the tilt, and of the energy, that would just topple the object.
_TOPPLING_SHARE = 0.5
# It may have strayed by this share of its scatter before it rocks. In MuJoCo, a quarter was too little.
_SCATTER_BEFORE_ROCKING = 0.5
# Nothing topples whose centre is at most this times as high as it can be brought.
_NEARLY_FLAT = 1.2
# A tall object may come to lean on a wall by this many radians.
_LEANING = 0.6
# A mesh that is to roll to rest must be within this many radians of an attitude in which its centre is low.
_ROLLING_TILT = 0.2


def _falls(item: SceneObject, message: str, *others: SceneObject, **details: float | str) -> Violation:
    bodies = (item.name, *(other.name for other in others))
    return Violation.model_validate({"code": "unsupported", "message": message, "bodies": bodies, **details})


def _names(objects: tuple[SceneObject, ...]) -> str:
    return " and ".join(item.name for item in objects)


def would_topple(level: SceneObject, tilt: float, drop: float, edge: float) -> bool:
    """Returns whether an object that lands on one edge may tip over the other, by Housner's rocking block model.

    `level` is the object as it would lie at rest. `tilt` is in radians, and `drop` in metres. It rocks on its
    support's edge, `edge` metres from its centre, if that is nearer than its own.
    """
    _, height, width, is_round = footing_of(level)
    if level.shape == "sphere" or (level.mesh and is_round):
        return bool(level.mesh and tilt > _ROLLING_TILT)
    width = min(width, max(edge, 0.0))
    diagonal, critical = math.hypot(width, height), atan2(width, height)
    squatness = width * width / (diagonal * diagonal)
    # Energies are given as heights of the centre.
    energy = diagonal * cos(critical - tilt) - height + 0.75 * squatness * max(drop, 0.0)
    kept = max(1.0 - 1.5 * squatness, 0.0)
    return bool(tilt > _TOPPLING_SHARE * critical or kept * kept * energy > _TOPPLING_SHARE * (diagonal - height))


def _settles_in_a_bowl(landing: Landing) -> bool:
    """Returns whether it lands in a mesh, whose floor may be curved, with its centre as low as it can be."""
    lowest = min(footing.height for footing in footings(landing.item))
    return all(other.mesh for other in landing.supports) and footing_of(landing.item).height <= _NEARLY_FLAT * lowest


class ReleaseSite:
    """Judges letting go of one object, at any pose, in the rest of a scene."""

    def __init__(self, safety: Safety, snapshot: Snapshot, name: str) -> None:
        self._safety, self._snapshot = safety, snapshot
        self._unknown = [box for group in snapshot.clutter if group.under is None for box in boxes_of(group)]
        self._contents = contents_of(next((i for i in snapshot.objects if i.name == name), None), snapshot.objects)
        self._declared = Supports(item for item in snapshot.objects if item.name != name and item not in self._contents)
        self._highest = _SPILLING_DROP if name == snapshot.robot.held and max_tilt_of(snapshot) else MAX_DROP
        self._everything = Supports([*self._declared.objects, *self._unknown])

    def landing(self, item: SceneObject) -> Landing | None:
        """The landing's item has the mass of its contents too."""
        added = sum(other.mass for other in self._contents)
        return self._everything.landing(item.but(mass=item.mass + added) if added else item)

    def _weakest(self, landing: Landing) -> tuple[float, SceneObject]:
        """Returns the most force in newtons that the landing may have, and the object that sets that limit."""
        limits = [(self._declared.spare_strength(other), other) for other in self._declared.chain(landing.supports)]
        # Each of the contents takes its own share of the landing.
        limits += [((i.max_force or math.inf) * landing.item.mass / i.mass, i) for i in self._contents]
        return min([(landing.item.max_force or math.inf, landing.item), *limits], key=lambda limit: limit[0])

    def strength(self, landing: Landing) -> float:
        return self._weakest(landing)[0]

    def harmless_drop(self, landing: Landing) -> float:
        """Returns how many metres the object may fall on to those supports without breaking itself or one of them."""
        speed = max(self.strength(landing) / landing.item.mass - GRAVITY, 0.0) * self._safety.impact_time
        return min(speed * speed / (2 * GRAVITY), self._highest)

    def hazards(self, item: SceneObject, is_felt: bool = False) -> list[Violation]:
        """Returns the reasons not to let go of `item` at its pose.

        `is_felt` says that it is known to rest on something there.
        """
        landing, name = self.landing(item), item.name
        if landing is None:
            return [_falls(item, f"Nothing is under {name}, so it would fall. Put it down on a surface instead.")]
        for support in landing.supports:
            if support.keep_out or support in self._unknown:
                return [_falls(item, f"{name} would fall on to {support.name}. Put it down somewhere else.", support)]
        tilt = angle_between(to_matrix(item.pose), to_matrix(landing.item.pose))
        scatter = _BOUNCE * max(landing.drop, 0.0) + tilt * radius_of(item)
        hazards = [
            *self.overloads(landing),
            *self._neighbours(landing, scatter),
            *self._tumbles(landing, tilt, scatter),
        ]
        return hazards if hazards or is_felt else self._unconfirmed(item, landing)

    def _unconfirmed(self, item: SceneObject, landing: Landing) -> list[Violation]:
        """Judges the release again without the supports that only the agent has declared, as they may not be there."""
        snapshot, doubted = self._snapshot, [support for support in landing.supports if not support.counts_as_support]
        if not doubted:
            return []
        if absent := [support for support in doubted if support.missing]:
            message = f"The camera shows that {absent[0].name} is not where it is believed to be, so it bears nothing."
            return [_falls(item, f"{message} Find it with detect_objects, or put {item.name} elsewhere.", *absent)]
        without = snapshot.but(objects=tuple(other for other in snapshot.objects if other not in doubted))
        cause = f"Neither depth nor touch has confirmed a level top of {_names(tuple(doubted))}. Without it: "
        hazards = ReleaseSite(self._safety, without, item.name).hazards(item)
        return [hazard.but(message=cause + hazard.message) for hazard in hazards]

    def overloads(self, landing: Landing) -> Iterator[Violation]:
        item, (limit, weakest) = landing.item, self._weakest(landing)
        weight = item.mass * GRAVITY
        force = weight + item.mass * math.sqrt(2 * GRAVITY * max(landing.drop, 0.0)) / self._safety.impact_time
        bodies = tuple(dict.fromkeys((item.name, weakest.name)))
        if any(other.max_force for other in self._declared.chain(landing.supports)) and not mass_is_known(item):
            message = f"{item.name} has not been weighed, so it may not be put where something fragile would bear it."
            yield Violation(code="force_limit", message=message, bodies=bodies)
        elif force > limit:
            message = (
                f"{item.name} weighs {weight:.3g} N, and {weakest.name} can bear only {max(limit, 0.0):.3g} N of it. "
                "Put it somewhere else."
                if weight > limit
                else f"{item.name} would fall {landing.drop:.4f} m on to {_names(landing.supports)} and land with "
                f"{force:.3g} N, and {weakest.name} bears {limit:.3g} N. Put it down instead of letting go."
            )
            yield Violation(code="force_limit", message=message, bodies=bodies, value=force, limit=limit, unit="N")

    def _neighbours(self, landing: Landing, scatter: float) -> Iterator[Violation]:
        item, bearing = landing.item, self._declared.chain(landing.supports)
        for other in self._declared.near(item, scatter):
            if other.max_force and other not in bearing and (gap := gap_between(item, other, scatter)) < scatter:
                message = f"{item.name} would land {gap:.4f} m from the fragile {other.name}, and could strike it."
                yield Violation(
                    code="force_limit",
                    message=f"{message} Put it down instead of letting go.",
                    bodies=(item.name, other.name),
                    value=gap,
                    limit=scatter,
                    unit="m",
                )

    def _tumbles(self, landing: Landing, tilt: float, scatter: float) -> Iterator[Violation]:
        item, supports, drop = landing.item, landing.supports, landing.drop
        walled_in = any(support.is_container and is_inside(item, support) for support in supports)
        needed = min(self._safety.clearance, outline(item).half_extents.min() / 2) + (0.0 if walled_in else scatter)
        edge = math.inf if walled_in else landing.margin() - _SCATTER_BEFORE_ROCKING * scatter
        if drop > (most := self._highest):
            message = f"{item.name} would fall {drop:.3f} m on to {_names(supports)}; the most is {most:g}."
            yield _falls(item, f"{message} Put it down instead.", *supports, value=drop, limit=most, unit="m")
        elif not (landing.margin() >= needed or (walled_in and _settles_in_a_bowl(landing))):
            message = f"{item.name} could fall off {_names(supports)}, which has no level surface around its centre."
            yield _falls(item, f"{message} Put it down further from the edge, or somewhere else.", *supports)
        elif would_topple(item, tilt, drop, edge) and not (walled_in and self._only_leans(landing)):
            message = f"{item.name} could topple, as it is tilted by {tilt:.2f} rad and would fall {drop:.3f} m."
            yield _falls(item, f"{message} Put it down instead of letting go.")
        else:
            yield from self.overturned_supports(landing)

    def _only_leans(self, landing: Landing) -> bool:
        """Returns whether a sturdy object that tips over in a fixed container would come to lean on its wall."""
        item, container = landing.item, landing.supports[0]
        if len(landing.supports) > 1 or container.movable or self.strength(landing) < math.inf:
            return False
        cavity, (_, height, width, _) = Cavity.of(container), footing_of(item)
        furthest = float(norms(cavity.rim[:, :2] - item.pose.position[:2]).max()) - width
        is_alone = not any(other.max_force for other in self._declared.near(item, furthest))
        return is_alone and atan2(furthest, cavity.depth) <= _LEANING and height * cos(_LEANING) <= cavity.depth

    def overturned_supports(self, landing: Landing) -> Iterator[Violation]:
        """Each loose object in the chain must keep its balance with all that it alone carries."""
        pile = Supports([*self._declared.objects, landing.item])
        for support in (other for other in pile.chain(landing.supports) if other.movable):
            load = [support, *pile.riders(support)]
            load = [other for other in load if other is support or all(under in load for under in pile.under(other))]
            centre = sum(np.multiply(other.pose.position, other.mass) for other in load) / sum(o.mass for o in load)
            standing = self._declared.landing(support)
            if can_roll(support) or (standing and not standing.margin(np.asarray(centre).tolist()) > 0.0):
                verb = "could roll away" if can_roll(support) else "would tip over"
                message = f"{support.name} {verb} under {landing.item.name}. Put that somewhere else."
                yield _falls(landing.item, message, support)
