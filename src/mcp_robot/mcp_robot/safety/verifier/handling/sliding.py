"""Models what can go wrong when the fingers slide an object, by pushing it or by closing on it off centre.

Lengths are in metres, and vectors are in the base frame.
"""

from collections.abc import Iterator

import numpy as np

from mcp_robot.contracts.violations import Violation
from mcp_robot.contracts.world import SceneObject, Snapshot
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.collision_scene import CollisionScene, separation
from mcp_robot.model.geometry.deterministic_math import atan2, dot, norm
from mcp_robot.model.geometry.polytope import as_text, beyond, polytope_of
from mcp_robot.model.geometry.shapes import bottom, extent, radius_of, span
from mcp_robot.model.geometry.transforms import UP, Array, to_matrix
from mcp_robot.model.objects.containers import contents_of
from mcp_robot.model.objects.grasp import Fingers
from mcp_robot.model.objects.resting import can_roll, footing_of
from mcp_robot.model.objects.supports import Landing, Supports, loose_riders, moved, sliding_friction
from mcp_robot.safety.verifier.allowed_collisions import top_of
from mcp_robot.safety.verifier.handling.hold import HOLD_SAFETY, grip_friction
from mcp_robot.safety.verifier.handling.release import ReleaseSite

# A push may act at this share of the height at which it would just tip an object, and of the object's own height.
_HEIGHT_SHARE = 0.8
# An object may rock by this share of the tilt at which it would fall over.
_ROCKING_SHARE = 0.5
# The fingers' taper is measured at this many heights.
_SLICES = 6
# At the object's top edge, the fingers' taper is measured over this height.
_EDGE = 0.002
# The fingers touch a part of an object if they meet it within this of meeting the whole.
_TOGETHER = 0.0015
# A face counts as square to a push if the cosine of the angle between its normal and the push is at least this.
_SQUARE = 0.999
# From the contact speed, a hard ball on a hard table rolls about this far.
_RUN_OUT = 0.1
# An object stays this far from an edge besides the clearance, as the arm lags and overshoots while it pushes.
_FROM_THE_EDGE = 0.005
_LOOK_EVERY = 0.01
_NO_CLOSER = 2e-5


def _slice(item: SceneObject, side: Array, length: float) -> SceneObject:
    """Returns the part of a mesh, a box or an upright cylinder that lies within `length` of its end towards `side`."""
    if item.mesh:
        own = dot(side, to_matrix(item.pose)[:3, :3])
        cut = (beyond(polytope_of(text), own, extent(item, side) - max(length, 1e-4)) for text in item.mesh.pieces)
        return item.but(mesh=item.mesh.but(pieces=tuple(as_text(points) for points in cut if len(points))))
    axis = 0 if item.shape == "cylinder" else int(np.abs(dot(side, to_matrix(item.pose)[:3, :3])).argmax())
    size = tuple(max(length, 1e-4) if index == axis else value for index, value in enumerate(item.size))
    return moved(item.but(size=size, wall=None), side * (item.size[axis] - size[axis]) / 2)


class Pushed:
    """An object that the fingers, as they stand in a snapshot, meet by moving along a level unit vector."""

    def __init__(self, bodies: CollisionModel, snapshot: Snapshot, item: SceneObject, direction: Array) -> None:
        self._fingers, self._item, self._direction = Fingers(bodies, snapshot), item, direction
        self._reach = norm(np.subtract(item.pose.position, snapshot.robot.tool_pose.position)) + 2 * self._radius
        self._meeting = self._fingers.travel_to(item, direction, self._reach)
        self._friction = sliding_friction(snapshot, item)
        self._grip = grip_friction(bodies.group.hand.gripper, item) / HOLD_SAFETY
        self._is_sturdy = item.name not in Supports(snapshot.objects).strengths

    @property
    def _radius(self) -> float:
        return radius_of(self._item)

    def _touches(self, part: SceneObject) -> bool:
        travel = self._fingers.travel_to(part, self._direction, self._reach)
        return travel is not None and self._meeting is not None and travel <= self._meeting + _TOGETHER

    @property
    def _slides_straight(self) -> bool:
        """Whether the object slides without turning.

        Only a box does, with a face square to the push and touched on both sides of its centre.
        """
        item, across = self._item, np.cross(UP, self._direction)
        if item.shape != "box" or np.abs(dot(self._direction, to_matrix(item.pose)[:3, :3])).max() < _SQUARE:
            return False
        return all(self._touches(_slice(item, side, extent(item, side))) for side in (across, -across))

    def stray(self, distance: float) -> float:
        """Returns how far the object may end up beside or beyond its straight path, when it is pushed by `distance`."""
        if self._slides_straight:
            return 0.0
        width = norm([span(self._item, self._direction), span(self._item, np.cross(UP, self._direction))])
        return min(distance, width) + (_RUN_OUT if can_roll(self._item) else 0.0)

    def _travel_below(self, height: float) -> float | None:
        """Returns how far the fingers go until they meet the part of the object that is below `height`."""
        return self._fingers.travel_to(_slice(self._item, -UP, height), self._direction, self._reach)

    def _is_held_down(self, to_edge: float) -> bool:
        """Returns whether tapered fingers press the object's top edge down enough to keep it from tipping.

        Half of their friction is counted as helping. Too much taper would jam the object.
        """
        height = span(self._item, UP)
        if self._meeting is None or (lower := self._travel_below(height - _EDGE)) is None:
            return False
        taper = (lower - self._meeting) / _EDGE
        if max(self._friction, self._grip) * taper > _HEIGHT_SHARE:
            return False
        downwards = (taper + self._grip) / (1.0 - taper * self._grip)
        return height <= _HEIGHT_SHARE * to_edge * (1.0 / self._friction + downwards)

    def _only_rocks(self, highest: float, to_edge: float) -> bool:
        """Returns whether tapered fingers that meet the object too high only rock it.

        It then tilts until it lies against their tips, and falls back afterwards.
        """
        steepest = _ROCKING_SHARE * atan2(to_edge, extent(self._item, -UP))
        heights = np.linspace(highest, span(self._item, UP), _SLICES).tolist()
        low, *higher = map(self._travel_below, heights)
        return low is not None and all(
            travel is not None and atan2(low - travel, height - highest) <= steepest
            for travel, height in zip(higher, heights[1:], strict=True)
        )

    def tipping(self) -> list[Violation]:
        """Refuses a push that could topple the object.

        It slides only if friction times the push's height is less than the distance from its centre to its edge.
        """
        item = self._item
        if can_roll(item):
            return []
        to_edge = extent(item, self._direction) if self._slides_straight else footing_of(item).width
        highest = _HEIGHT_SHARE * min(to_edge / self._friction, span(item, UP))
        if self._touches(_slice(item, -UP, highest)):
            return []
        if self._is_sturdy and item.measured and (self._only_rocks(highest, to_edge) or self._is_held_down(to_edge)):
            return []
        message = (
            f"{item.name} could topple or jam, unless the fingertips meet it within {highest:.4f} m of its underside. "
            "Push it lower, or pick it up."
        )
        return [Violation(code="unsupported", message=message, bodies=(item.name,), limit=highest, unit="m")]


def strikes(
    collision_scene: CollisionScene, item: SceneObject, travel: Array, stray: float, is_a_nudge: bool = False
) -> list[Violation]:
    """Returns a violation for each body that the object would be slid into.

    It may leave or pass what it touches already, if it goes straight. A nudge may be passed on to loose neighbours.
    """
    bodies, safety, found = collision_scene.robot_bodies, collision_scene.robot.safety, {}
    start, swept = (bodies.of_swept_object(item, way) for way in (0.0 * travel, travel))
    own = {other.name for other in (item, *contents_of(item, collision_scene.snapshot.objects))}
    if is_a_nudge:
        own |= Supports(collision_scene.snapshot.objects).firm_neighbours(item)
    for body in collision_scene.bodies:
        is_a_floor = body.role == "object" and top_of(body) <= bottom(item) + safety.pose_tolerance and body.object
        if body.joint or is_a_floor or own.intersection((body.name, body.under)):
            continue
        distance, _ = separation(swept, swept.placement, body, body.placement)
        if distance >= safety.clearance + stray:
            continue
        before, _ = separation(start, start.placement, body, body.placement)
        if distance < (needed := min(safety.clearance, before - _NO_CLOSER) + stray):
            verb = "would be pushed" if distance < needed - stray else "may not slide straight, and could be pushed"
            found[body.name] = Violation(
                code="scene_collision",
                message=f"{item.name} {verb} into {body.name}.",
                bodies=(item.name, body.name),
                value=distance,
                limit=needed,
                unit="m",
            )
    return list(found.values())


def burdens(snapshot: Snapshot, item: SceneObject, is_pushed: bool = False) -> Iterator[Violation]:
    """Refuses to move an object that carries others. Its contents count only if it is pushed."""
    found = Supports(snapshot.objects).upon(item) if is_pushed else loose_riders(snapshot.objects, item)
    if riders := [other.name for other in found]:
        message = f"{item.name} carries {', '.join(riders)}, which could fall. Take that off first."
        yield Violation(code="unsupported", message=message, bodies=(item.name, *riders))


def goes_astray(item: SceneObject, stray: float, tolerance: float) -> Iterator[Violation]:
    """Refuses to let an untracked object stray by more than `tolerance`, unless the agent declared it.

    Later motions keep clear of where an object is believed to be, so that must stay true.
    """
    if stray > tolerance and not (item.measured or item.added_by_agent):
        message = (
            f"{item.name} may turn or slide aside, and no sensor would tell where to. "
            "Meet one of its flat sides squarely, across its middle."
        )
        yield Violation(
            code="not_permitted", message=message, bodies=(item.name,), value=stray, limit=tolerance, unit="m"
        )


def falls(
    bodies: CollisionModel, snapshot: Snapshot, item: SceneObject, travel: Array, stray: float
) -> list[Violation]:
    """Refuses a push that takes the object off a fixed surface that bears it. The way is sampled every 0.01 m.

    The object must lie well within the surface, or no nearer to the edge than it began.
    """
    safety = bodies.robot.safety
    site, steps = ReleaseSite(safety, snapshot, item.name), int(norm(travel) / _LOOK_EVERY) + 1
    start = site.landing(item)
    spare = min(_FROM_THE_EDGE, start.margin() - safety.clearance - _NO_CLOSER) if start else 0.0
    needed = safety.clearance + max(spare, 0.0) + stray
    for step in range(steps + 1):
        landing = site.landing(moved(item, travel * step / steps))
        if landing is None or landing.drop > safety.clearance or landing.margin() < needed:
            verb = "may not slide straight, and could be" if stray else "would be"
            message = f"{item.name} {verb} pushed off its support after {norm(travel) * step / steps:.3f} m."
            return [Violation(code="unsupported", message=message, bodies=(item.name,))]
        if loose := [support.name for support in landing.supports if support.movable]:
            message = f"{item.name} would drag {loose[0]} along, which is loose. Pick {item.name} up instead."
            return [Violation(code="unsupported", message=message, bodies=(item.name, loose[0]))]
        resting = Landing(landing.item, 0.0, landing.supports, landing.surfaces)
        if overloads := list(site.overloads(resting)):
            return overloads
        # Stiff fingers can wedge it against its support, with many times the force that slides it.
        if (strength := site.strength(resting)) < safety.contact_force:
            message = (
                f"{item.name}, or what it lies on, bears only {max(strength, 0.0):.3g} N, and a push that jams may "
                f"take {safety.contact_force:g} N. Pick {item.name} up instead."
            )
            jam, names = safety.contact_force, (item.name,)
            return [Violation(code="force_limit", message=message, bodies=names, value=jam, limit=strength, unit="N")]
    return []
