"""Plans a recovery move: a short, straight, slow move out of a posture beyond a limit or in self-contact."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from mcp_robot.contracts.planning import ActionChunk
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.model.collision_scene import CollisionScene
from mcp_robot.model.geometry.deterministic_math import dot, norms
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.implausible_positions import far_beyond_limits
from mcp_robot.model.prediction import with_joints_at
from mcp_robot.planning.motion_planning.clearance import Clearance
from mcp_robot.planning.skills.base import Option, PlanningContext
from mcp_robot.safety.verifier.allowed_collisions import AllowedCollisions

# These are the lengths of move that are tried, and how far inside its limit a joint goes (rad, or m if it slides).
_LENGTHS = np.array([0.0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.45, 0.7, 1.0])
_INSIDE = 0.01
# Bodies that rested on each other must end this far (m) beyond their margin.
_ROOM = 0.002
# The move uses this share of the contact speed.
_SPEED_SHARE = 0.5
_PADDING_SHARE = 0.3
_MOST_JOINTS_AT_ONCE = 3
# A gap that changes by less than _FLAT metres per radian gives no useful direction.
_NUDGE, _FLAT, _GRADIENT_STEPS = 0.005, 0.002, 2000
_MOST_WAYS = 4


class _Start:
    def __init__(self, context: PlanningContext) -> None:
        self._group, snapshot = context.bodies.group, context.snapshot
        self._positions, self._collision_scene = (
            np.array(snapshot.robot.positions),
            CollisionScene(context.bodies, snapshot),
        )
        self._lowest_held = snapshot.held_object.pose.position[2] if snapshot.held_object else np.inf
        self._contacts = AllowedCollisions(self._collision_scene, self._lowest_held)
        excess = np.abs(self._positions - np.clip(self._positions, self._group.lower, self._group.upper))
        self.beyond = excess > self._group.safety.step_tolerance

    @property
    def troubles(self) -> list[str]:
        beyond = [f"{name} is beyond its limit" for name in itertools.compress(self._group.joint_names, self.beyond)]
        pairs = np.flatnonzero(self._contacts.resting).tolist()
        return beyond + sorted({" rests on ".join(self._collision_scene.names(pair)) for pair in pairs})

    def _away(self) -> Array:
        """Returns the direction in joint space that best widens every narrow gap.

        It is the point nearest to zero in the convex hull of the gaps' gradients.
        """
        group, start, collision_scene = self._group, self._positions, self._collision_scene
        near, axes = np.flatnonzero(self._contacts.at_start < self._contacts.full_margin), np.eye(len(start))

        def gaps(positions: Array) -> Array:
            return collision_scene.distances(
                collision_scene.place(collision_scene.with_joints(positions)), near, np.inf
            )

        slopes = np.array([gaps(start + _NUDGE * axis) - gaps(start - _NUDGE * axis) for axis in axes]).T
        rows = np.vstack([slopes, axes[start < group.lower + _INSIDE], -axes[start > group.upper - _INSIDE]])
        rows = rows[(lengths := norms(rows)) > _NUDGE * _FLAT] / lengths[lengths > _NUDGE * _FLAT, None]
        nearest = np.zeros(len(start))
        for step in range(1, _GRADIENT_STEPS * bool(len(rows))):
            nearest += (rows[dot(rows, nearest).argmin()] - nearest) / step
        return np.asarray(nearest / max(np.abs(nearest).max(), _NUDGE))

    def _directions(self) -> Iterator[Array]:
        """Yields directions to try: away from all that is near, to each named target, then a few joints at a time."""
        yield self._away()
        for target in self._group.named_targets.values():
            yield (travel := target - self._positions) / max(np.abs(travel).max(), _LENGTHS[-1])
        axes = np.eye(len(self._positions))
        for count in range(1, _MOST_JOINTS_AT_ONCE + 1):
            for chosen in itertools.combinations(axes, count):
                yield from (
                    dot(np.array(signs), np.array(chosen)) for signs in itertools.product((1, -1), repeat=count)
                )

    def ends(self) -> Iterator[Array]:
        """Yields postures within the limits and out of contact, to which the straight line is free, nearest first."""
        group, start, collision_scene, contacts = self._group, self._positions, self._collision_scene, self._contacts
        steps = (_LENGTHS[:, None, None] * np.array(list(self._directions()))).reshape(-1, len(start))
        ends = np.clip(start + steps, group.lower + _INSIDE * self.beyond, group.upper - _INSIDE * self.beyond)
        ends = np.unique(ends, axis=0)
        clearance = Clearance(collision_scene, self._lowest_held)
        needed = np.where(
            contacts.resting, contacts.full_margin + _ROOM, np.minimum(contacts.at_start, contacts.full_margin)
        )
        for end in ends[np.argsort(norms(ends - start), kind="stable")]:
            frames = collision_scene.place(collision_scene.with_joints(end))
            if (collision_scene.distances(frames, collision_scene.everything, needed) >= needed).all():
                clearance.between(start, end, _PADDING_SHARE)
                if clearance.is_free(start, end):
                    yield end

    def speed(self, end: Array) -> float:
        """Returns the share of full speed that keeps every link well below the contact speed on the way to `end`."""
        travel = np.abs(end - self._positions)
        rates = travel / (travel / self._group.velocity).max()
        reach = np.array([body.reach for body in self._collision_scene.robot_bodies.links])
        fastest = float(
            dot(
                reach,
                np.abs(self._collision_scene.kinematics.coupling[:, self._collision_scene.group.joint_columns]),
                rates,
            ).max()
        )
        return math.floor(_SPEED_SHARE * self._group.safety.contact_speed / fastest * 1e4) / 1e4


def ways_out(context: PlanningContext) -> Iterator[Option]:
    """Yields the options for a recovery move. An arm that needs none gets one option, with no chunks."""
    if not context.bodies.group.has_arm or not (trouble := ", and ".join((start := _Start(context)).troubles)):
        yield Option((), context.snapshot)
        return
    if implausible := far_beyond_limits(context.bodies.group, np.array(context.snapshot.robot.positions)):
        raise Refusal(implausible)
    if not (ends := list(itertools.islice(start.ends(), _MOST_WAYS))):
        message = f"{trouble}, and no straight way out is free. Have the operator move the arm clear."
        raise refusal("position_limit" if start.beyond.any() else "self_collision", message)
    for index, end in enumerate(ends):
        speed, positions = min(context.speed, start.speed(end)), tuple(end.tolist())
        chunk = ActionChunk(
            kind="move", summary=f"ease out, as {trouble}", joint_positions=positions, linear=True, speed=speed
        )
        yield Option((chunk,), with_joints_at(context.bodies, context.snapshot, end), f"out{index}")
