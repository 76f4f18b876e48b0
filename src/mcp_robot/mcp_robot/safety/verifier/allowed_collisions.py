"""Decides how close each pair of bodies may come, from the scene and its geometry and never from the request.

Distances are signed and in metres, so an overlap is negative. Forces are in newtons.
"""

import numpy as np

from mcp_robot.contracts.world import SceneObject
from mcp_robot.kernels.continuous_collision import measure, point_speeds
from mcp_robot.model.collision_model import Body
from mcp_robot.model.collision_scene import CollisionScene
from mcp_robot.model.geometry.deterministic_math import dot
from mcp_robot.model.geometry.shapes import top
from mcp_robot.model.geometry.transforms import GRAVITY, Array, Indices, Mask
from mcp_robot.model.group import Group
from mcp_robot.model.objects.containers import laden
from mcp_robot.model.objects.supports import standing_objects

# A pair that starts inside its margin may close in by this much on its way out, and by half its gap at most.
ESCAPE_ALLOWANCE = 0.0002
# On its way out of a fragile object, a body may go deeper by only this, which is the least that a proof resolves.
_FRAGILE_ALLOWANCE = 4e-5
# Links that overlap by more than this many metres show that the model or a sensor is wrong.
_DEEPEST_REST = 0.02
# The distances at the start need be exact only up to this many metres beyond the margin.
_START_RANGE = 0.001
# A held object may go this many metres further into the declared shape of a thing that it stands beside.
_MISFIT = 0.002
# A slow arm may be this many metres lower than its command.
_POSITION_ERROR = 0.0002


def fragile_gap(group: Group, held: SceneObject) -> float:
    """Returns how many metres a held object must stay above its support if either is fragile.

    It has no soft pads, so the least error of the arm, or its sag under the load, would press too hard.
    """
    return _POSITION_ERROR + held.mass * GRAVITY / group.arm.stiffness


def top_of(body: Body) -> float:
    """Returns the height in metres of the top of a fixed body's bounding box."""
    return float(body.placement[2, 3] + dot(np.abs(body.placement[2, :3]), body.half_extents))


class AllowedCollisions:
    """The margins and the permitted contacts, as arrays over the pairs of a CollisionScene.

    A pair must stay `margin + lag @ |rates|` apart in the worst posture. In any other it needs less lag, and up to
    `relief` less margin. Where `may_touch`, it may instead come closer at no more than the contact speed, and press in
    by `depth`, or by as much as `max_force` allows.
    A loose object may be grazed but not pressed: it would give way, and offer its depth anew to each move.
    `lowest_held` is the least height of the held object's centre, and `pinched` the object that the
    fingers are closing on. Only a motion `from_rest` may start inside a margin: one that is joined again and again
    never ends, and could use the allowance to creep in.
    """

    def __init__(
        self,
        collision_scene: CollisionScene,
        lowest_held: float = np.inf,
        pinched: str | None = None,
        from_rest: bool = True,
    ) -> None:
        self._collision_scene, self._from_rest = collision_scene, from_rest
        group, safety = collision_scene.group, collision_scene.robot.safety
        self.full_margin = safety.clearance + dot(collision_scene.joint_reach, group.tracking_at_rest)
        self._at_rest = collision_scene.reach * group.coordinates(group.tracking_at_rest)
        self.lag = collision_scene.reach * group.coordinates(group.tracking_per_speed)

        def of_second(values: list[float] | list[bool]) -> Array:
            return np.array(values)[collision_scene.second]

        items = [body.object if body.role == "object" else None for body in collision_scene.bodies]
        mover = collision_scene.roles[collision_scene.first]
        tool = mover == ("finger" if group.holder else "hand")
        graspable = of_second([bool(item and item.graspable) for item in items])
        for_the_tool = of_second([bool(item and (item.touchable or item.pushable)) for item in items])
        # Clutter gets a NaN, so it is never a support: nobody knows what it would bear.
        tops = [top_of(body) if item else np.nan for body, item in zip(collision_scene.bodies, items, strict=True)]
        supports = of_second(tops) <= lowest_held
        self.may_touch = ((mover == "finger") & graspable) | (tool & for_the_tool) | ((mover == "held") & supports)
        # Within these boxes the fingers must be slow, and it is the declared object that bounds their depth.
        claimed = (mover == "finger") & of_second([body.under is not None for body in collision_scene.bodies])
        # The held object may enter them too, on its way on to a top that a depth camera has confirmed.
        seen_tops = {
            item.name for item in collision_scene.snapshot.objects if item.top_seen and top(item) <= lowest_held
        }
        # It may also graze the loose things that it stands among, on its way out.
        snapshot, held = collision_scene.snapshot, collision_scene.snapshot.held_object
        standing = standing_objects(snapshot)
        among = standing.firm_neighbours(held) if held else set()
        # It is not dragged down from one that it may rest on.
        among -= {item.name for item in standing.objects if held and lowest_held < top(item) <= held.pose.position[2]}
        grazed = (mover == "held") & of_second([bool(item and item.name in among) for item in items])
        claimed |= (mover == "held") & of_second([body.under in seen_tops | among for body in collision_scene.bodies])
        self.may_touch |= claimed | grazed

        # These give way to the fingers, so depth means nothing; the force checks bound what they feel.
        yielding = {pinched, collision_scene.push.name if collision_scene.push else None}
        gives_way = (tool & of_second([bool(item and item.name in yielding) for item in items])) | claimed
        strengths = standing.strengths
        strengths |= {held.name: held.max_force} if held and held.max_force else {}
        strength = np.array([max(strengths.get(body.name, np.inf), 0.0) for body in collision_scene.bodies])
        self.max_force = np.minimum(
            safety.contact_force, np.minimum(strength[collision_scene.first], strength[collision_scene.second])
        )
        self.is_loose: Mask = np.array([bool(item and item.movable) for item in items])[collision_scene.second]
        self.depth = np.where(gives_way, np.inf, np.where(self.is_loose, 0.0, safety.contact_depth))
        self._way_out = np.where(self.max_force < safety.contact_force, _FRAGILE_ALLOWANCE, ESCAPE_ALLOWANCE)
        self.is_fragile: Mask = self.max_force < safety.contact_force
        bearable = self.max_force / group.arm.stiffness
        if held:
            bearable = np.where(
                self.is_fragile & (mover == "held"), -fragile_gap(group, laden(held, snapshot.objects)), bearable
            )
        self.depth_at_max_force = np.where(gives_way, np.inf, bearable)

        self.margin, self.relief = self.full_margin, np.where(self.may_touch, 0.0, self.full_margin - safety.clearance)
        frames = collision_scene.place(collision_scene.start)
        self.at_start = collision_scene.distances(frames, collision_scene.everything, self.full_margin + _START_RANGE)
        # A neighbour that the agent declared is only roughly where it seems. If it is pushed away, a camera sees that.
        misfit = grazed & of_second([bool(item and item.added_by_agent) for item in items])
        self.depth[misfit] = self.depth_at_max_force[misfit] = np.maximum(-self.at_start[misfit], 0.0) + _MISFIT
        near, relief = np.flatnonzero(self.at_start < self.full_margin + _START_RANGE), np.zeros(len(self.at_start))
        relief[near] = self.measured(collision_scene.start, near, np.inf)[1]
        # A pair that starts inside its margin may leave it. Its margin is less by what it lacks at the start.
        self.escaping = (self.at_start > 0.0) & (self.at_start + relief < self.full_margin + ESCAPE_ALLOWANCE)
        self.escaping &= ~self.may_touch & from_rest
        least = np.maximum(self.at_start - ESCAPE_ALLOWANCE, self.at_start / 2)
        self.margin = np.where(self.escaping, least + relief, self.full_margin)
        self.relief = np.where(self.escaping, relief, self.relief)
        # A parked arm rests on itself, or on a surface that may be touched. checks/way_out.py lets them part.
        firm = np.array([bool(item and item.touchable and not (item.movable or item.max_force)) for item in items])
        self.resting = (
            (~collision_scene.with_object | firm[collision_scene.second])
            & ~self.may_touch
            & (mover != "held")
            & from_rest
        )
        self.resting &= (self.at_start >= -_DEEPEST_REST) & (self.at_start < ESCAPE_ALLOWANCE)
        self.resting &= collision_scene.joint_reach.any(axis=1)
        self.margin = np.where(self.resting, self.at_start - ESCAPE_ALLOWANCE, self.margin)
        self.relief = np.where(self.resting, 0.0, self.relief)

    @property
    def deepest(self) -> Array:
        """How far each pair that may touch may press in, by both its depth and its force."""
        return np.asarray(np.minimum(self.depth, self.depth_at_max_force))

    def floor(self, depth: Array, way_out: float = 0.0) -> Array:
        """Returns the least distance that each pair may have when it is slow.

        `depth` is how far each permitted contact may press in. A contact that starts deeper from rest may go a little
        deeper still on its way out, and a planner may widen that allowance with `way_out`.
        """
        touching = np.minimum(-depth, self.at_start - np.maximum(self._way_out, way_out)) if self._from_rest else -depth
        return np.where(self.may_touch, touching, self.margin)

    def table(self, pairs: Indices, floor: Array) -> Array:
        """Returns one row for each of `pairs`, as kernels/pairs.py lays them out."""
        collision_scene = self._collision_scene
        columns = (
            collision_scene.first,
            collision_scene.second,
            self.margin,
            floor,
            self.may_touch,
            np.full(len(floor), len(collision_scene.group.joint_names)),
            self.relief,
            collision_scene.reach,
            self.lag,
            self._at_rest,
        )
        return np.column_stack([column[pairs] for column in columns])

    def measured(self, x: Array, pairs: Indices, exact_below: Array | float, rates: Array | None = None) -> Array:
        """Returns three rows: those pairs' distances at the coordinates `x`, their reliefs there, and their lags."""
        scene, out = self._collision_scene, np.full((3, len(pairs)), exact_below, dtype=float)
        rates = 0.0 * x if rates is None else rates
        measure(*scene.tables, self.table(pairs, self.margin), x, rates, scene.placements.copy(), out)
        return out

    def speeds(self, x: Array, rates: Array, frames: Array, pairs: Indices) -> Array:
        """Returns the speed in m/s of the fastest point of each pair's first body, which is in or on the hand."""
        speeds, (chain, shapes, _) = np.empty(len(pairs)), self._collision_scene.tables
        point_speeds(chain, shapes, self.table(pairs, self.margin), x, rates, frames, speeds)
        return speeds
