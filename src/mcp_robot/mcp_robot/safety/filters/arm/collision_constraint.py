"""Proves that a stop keeps every pair of bodies apart, or finds how slow it must be for that.

A plane that separates two convex bodies at both ends of a segment separates them all along it, but
for the sag. Cheap planes between bounding boxes settle most pairs; the rest get the exact one.
"""

import math

import numpy as np

from mcp_robot.contracts.violations import refusal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.kernels import separating_planes
from mcp_robot.kernels.pairs import MARGIN
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.collision_scene import CollisionScene
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.objects.clutter import with_all_as_obstacles
from mcp_robot.model.objects.payload import with_payload
from mcp_robot.safety.filters.arm.approach import RESERVE, Approach, Touch
from mcp_robot.safety.filters.arm.loads import bearable_press
from mcp_robot.safety.filters.arm.stopping_trajectory import UNLIMITED, Allowance, tightest
from mcp_robot.safety.filters.arm.swept_segments import SweptSegmentCache, SweptSegments
from mcp_robot.safety.verifier.allowed_collisions import AllowedCollisions

# A pair that starts inside its margin may close in by this many metres, so that noise does not hold it fast.
_NOISE = 5e-5


class CollisionConstraint:
    """The pairs of bodies of one snapshot. It may be made on any thread, and must then be used on only one."""

    def __init__(self, bodies: CollisionModel, snapshot: Snapshot) -> None:
        self.snapshot, self._group = snapshot, bodies.group
        self._collision_scene = collision_scene = CollisionScene(bodies, with_all_as_obstacles(snapshot))
        held = snapshot.held_object
        contacts = AllowedCollisions(collision_scene, held.pose.position[2] if held else np.inf)
        # The fingers stay as they are, so pairs that only they move are left out.
        self._pairs = pairs = np.flatnonzero(collision_scene.joint_reach.any(axis=1))
        self._first, self._second = collision_scene.first[pairs], collision_scene.second[pairs]
        ours, theirs = (bodies.moves[collision_scene.joints[side]] for side in (self._first, self._second))
        if (theirs & ~ours & bodies.kinematics.coupling[:, bodies.group.joint_columns].any(axis=1)).any():
            raise refusal("unavailable", "Controllers need an arm whose joints form one chain.")
        self._joints = (ours & ~theirs).astype(float)
        self._levers = np.array([body.reach for body in collision_scene.bodies])[self._first] * self._joints
        self._full_margin, self._max_force = contacts.full_margin[pairs], contacts.max_force[pairs]
        self._is_fragile = contacts.is_fragile[pairs]
        touchable = np.array([bool(body.object and body.object.touchable) for body in collision_scene.bodies])
        self._with_object, self._may_start_touching = collision_scene.with_object[pairs], contacts.may_touch[pairs]
        self._may_touch = self._may_start_touching & self._with_object & touchable[self._second]
        # A loose object would slide or tip under the tool, and no rule here follows it.
        self._may_touch &= ~contacts.is_loose[pairs]
        self._inertias = with_payload(bodies.kinematics, snapshot, held)
        # The table holds the margins that a pair must keep to pass without a closer look.
        self._table = contacts.table(pairs, contacts.margin)
        self._table[:, MARGIN] = self._full_margin + RESERVE
        self._unsettled = np.empty(
            (len(pairs) + separating_planes.MOST_UNSETTLED + 1, separating_planes.UNSETTLED_WIDTH)
        )
        self._rates = np.zeros(len(collision_scene.start))

    def _frames_at(self, position: Array) -> Array:
        return self._collision_scene.place(self._collision_scene.with_joints(position))

    def begin_at(self, position: Array) -> None:
        self._position, self._bearable = position, math.nan
        # Each gap is a lower bound on a pair's distance at this position, in metres.
        self._gaps = self._collision_scene.distances(self._frames_at(position), self._pairs, self._full_margin + 0.001)
        # Bodies that overlap, and are not permitted to touch, get no way out.
        may_leave = ~self._may_touch & ((self._gaps > 0.0) | self._may_start_touching)
        self._margin = np.where(may_leave, -np.inf, self._full_margin)
        # Each start gives the allowance anew, so it must end well before one start after another could reach contact.
        self._leeway = RESERVE + _NOISE * (self._may_start_touching | (self._gaps > self._full_margin / 2))
        self._raise_margins()

    def _raise_margins(self) -> None:
        """A pair that starts inside its margin has a smaller one, which follows it outwards."""
        self._margin = np.minimum(np.maximum(self._margin, self._gaps - self._leeway), self._full_margin)

    def _move_to(self, position: Array) -> None:
        self._rates[self._group.joint_columns] = position - self._position
        separating_planes.close_in(self._table, self._rates, self._gaps)
        self._position, self._bearable = position, math.nan

    def contact_force_limit(self) -> float | None:
        """Returns the force limit in newtons of the weakest touchable surface at the tool, or None if none is near."""
        limits = self._max_force[self._may_touch & (self._gaps < self._full_margin)]
        return float(limits.min()) if len(limits) else None

    def spring_force(self, position: Array) -> Array:
        """Returns the force (3,) on the tool in newtons, if each touchable surface pushed with the arm's stiffness."""
        self._move_to(position)
        deepest: dict[str, Array] = {}
        if len(near := np.flatnonzero(self._may_touch & (self._gaps < 0.0))):
            frames = self._frames_at(position)
            contacts = [
                (*self._collision_scene.separation(frames, self._pairs[index]), index) for index in near.tolist()
            ]
            for gap, normal, index in sorted(contacts, key=lambda contact: contact[0]):
                self._gaps[index] = gap
                deepest.setdefault(self._collision_scene.names(self._pairs[index])[1], normal * min(gap, 0.0))
        return np.asarray(sum(deepest.values(), np.zeros(3)) * self._group.arm.stiffness)

    def allowance(self, segment_cache: SweptSegmentCache, swept: SweptSegments, force: float) -> Allowance:
        """Returns the share of the command's speed for which its stop is proven to keep every pair's margin.

        A permitted contact keeps to its own limits instead. `force` is measured on the tool, in newtons.
        """
        stopping, segments, collision_scene = swept.stopping, swept.segments, self._collision_scene
        self._move_to(stopping.start)
        self._rates[self._group.joint_columns], limit = stopping.velocity, UNLIMITED
        pairs = (
            collision_scene.shapes,
            collision_scene.points,
            self._table,
            self._levers,
            self._joints,
            segment_cache.turning,
        )
        along = swept.joints, segments, swept.travel, self._rates
        count, proven = separating_planes.unsettled(*pairs, *along, self._gaps, self._unsettled)
        for segment, index, first_gap, last_gap, sag, lag, fastest, far_gap in self._unsettled[:count].tolist():
            if segment and stopping.share_that_stops_within(segment / segments) >= limit.share:
                break
            approach = Approach(first_gap, last_gap, sag)
            share = approach.share_that_keeps_clear(swept, int(segment), float(self._margin[int(index)]), lag)
            if share < limit.share:
                touching = self._touching(swept, int(index), approach, fastest, lag, force)
                limit = tightest(limit, self._explain(swept, int(index), approach, share, touching, lag, far_gap))
        self._raise_margins()
        if proven < segments:
            limit = tightest(limit, Allowance(stopping.share_that_stops_within(proven / segments), "proximity"))
        return limit

    def _touching(
        self, swept: SweptSegments, index: int, approach: Approach, fastest: float, lag: float, force: float
    ) -> Allowance | None:
        if not self._may_touch[index]:
            return None
        safety, max_force, stiffness = self._group.safety, float(self._max_force[index]), self._group.arm.stiffness
        if math.isnan(self._bearable):
            x = self._collision_scene.with_joints(self._position)
            self._bearable = bearable_press(self._collision_scene.kinematics, self._inertias, x)
        limits = safety.contact_speed, safety.contact_depth, max_force
        touch = Touch(
            *limits, stiffness, force, self._group.robot.latency, self._bearable, bool(self._is_fragile[index])
        )
        return approach.touching(swept, touch, fastest + 4 * approach.sag, lag)

    def _explain(
        self,
        swept: SweptSegments,
        index: int,
        approach: Approach,
        share: float,
        touching: Allowance | None,
        lag: float,
        gap: float,
    ) -> Allowance:
        """Returns the allowance, with its cause, of a pair that cannot keep its margin at full speed.

        `gap` is the pair's distance in metres at the segment's far end.
        """
        if touching:
            share = max(share, touching.share)
            if approach.closing <= self._group.safety.contact_speed * swept.seconds:
                return Allowance(share, touching.cause)
        least = float(self._margin[index]) + RESERVE
        # So slow an approach is stopped by the margin's growth with speed, before it reaches the margin itself.
        creeping_in = swept.stopping.ticks <= 2 and gap < approach.first_gap - _NOISE / 10
        least += lag if creeping_in else 0.0
        if gap >= least:
            return Allowance(share, "proximity")
        cause = self._collision_scene.code_of(self._pairs[index])
        return Allowance(share, cause, self._collision_scene.names(self._pairs[index]), gap, least)
