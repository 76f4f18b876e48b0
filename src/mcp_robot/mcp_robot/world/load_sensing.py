"""Estimates from the wrench how much a held object weighs, and whether something else supports it.

Readings are taken at rest, and compared with one in which the hand had the same tilt, so that the sensor's offset
cancels.
"""

import math
from typing import Self

import numpy as np

from mcp_robot.contracts.base import Contract, Vector
from mcp_robot.contracts.world import RobotState, SceneObject, Snapshot
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.collision_scene import CollisionScene
from mcp_robot.model.geometry.deterministic_math import norm
from mcp_robot.model.geometry.shapes import bottom, support_below
from mcp_robot.model.geometry.transforms import GRAVITY, to_matrix, vector
from mcp_robot.model.objects.containers import contents_of
from mcp_robot.model.objects.supports import standing_objects

# Two readings are compared only if the hand's tilt differs by at most this angle (rad).
_SAME_LEAN = 0.02
# An empty hand that is this far (m) from everything touches nothing.
_FINGERS_CLEAR = 0.0005
# A load hangs free once it is this far (m) from where it rested, and this far above what is under it.
_LIFTED = 0.002
# Closing on something may shift the tool by this much (m).
_CLOSING_SHIFT = 0.005
# A support must take this share of the weight before it is believed.
_BORNE_SHARE = 0.5


class VerticalForce(Contract):
    """The upward force on the tool in newtons, and which way is up in the tool's frame."""

    force: float
    up: Vector

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        return cls(force=snapshot.robot.wrench[2], up=vector(to_matrix(snapshot.robot.tool_pose)[2, :3]))

    def over(self, other: "VerticalForce | None", otherwise: float = 0.0) -> float:
        """Returns this force minus `other`'s (N), or minus `otherwise` if the two cannot be compared."""
        is_comparable = other is not None and norm(np.subtract(self.up, other.up)) <= _SAME_LEAN
        return self.force - (other.force if other and is_comparable else otherwise)


class LoadSensing:
    """Weighs the held object and tracks whether it is supported. `tare` is the last reading of the empty hand."""

    def __init__(self, bodies: CollisionModel) -> None:
        self._bodies, self._resolution = bodies, 0.2
        self.tare: VerticalForce | None = None
        self._grip: tuple[str | None, bool] = None, False
        # These are the tool's positions when the fingers were last free, and while their load rests on something.
        self._free_at: Vector | None = None
        self._resting_at: Vector | None = None
        self._hanging: VerticalForce | None = None

    @property
    def is_supported(self) -> bool:
        return self._resting_at is not None

    def follow(self, state: RobotState) -> None:
        """Updates whether the load is supported.

        A load rests where the fingers were seen to close on it, or where it touched down, until the tool moves away.
        """
        tool = state.tool_pose.position
        if not state.squeezing:
            self._free_at = tool
        if (state.held, state.squeezing) != self._grip:
            closed_here = state.squeezing and self._free_at and norm(np.subtract(tool, self._free_at)) <= _CLOSING_SHIFT
            self._grip, self._hanging = (state.held, state.squeezing), None
            self._resting_at = tool if closed_here else None
        elif self._resting_at and norm(np.subtract(tool, self._resting_at)) > _LIFTED:
            self._resting_at = None

    def feel_empty(self, snapshot: Snapshot) -> None:
        """Takes a new tare if the force has changed and the empty hand touches nothing."""
        now = VerticalForce.of(snapshot)
        if abs(now.over(self.tare, math.inf)) > self._resolution / 4:
            unclaimed = tuple(group for group in snapshot.clutter if group.under is None)
            collision_scene = CollisionScene(self._bodies, snapshot.but(clutter=unclaimed))
            pairs = collision_scene.of_the_hand
            if (
                collision_scene.distances(collision_scene.place(collision_scene.start), pairs, _FINGERS_CLEAR)
                >= _FINGERS_CLEAR
            ).all():
                self.tare = now

    def feel_load(self, snapshot: Snapshot, held: SceneObject) -> SceneObject:
        """Returns the held object with its mass as weighed, and notes whether it has touched down."""
        contents = sum(item.mass for item in contents_of(held, snapshot.objects))
        now, weight = VerticalForce.of(snapshot), (held.mass + contents) * GRAVITY
        is_known = held.weighed or not held.added_by_agent
        below = support_below(standing_objects(snapshot).objects, np.array(held.pose.position))
        if self.is_supported:
            return held
        if below and bottom(held) - below[0] < _LIFTED:
            if now.over(self._hanging, -weight * is_known) >= max(2 * self._resolution, _BORNE_SHARE * weight):
                self._resting_at = snapshot.robot.tool_pose.position
            return held
        self._hanging, pull = now, -now.over(self.tare)
        if pull < -2 * self._resolution:
            return held
        # A known mass can only turn out larger, as when the object had slid in a weak grip while it was weighed.
        if pull - weight > 2 * self._resolution if is_known else abs(pull - weight) > self._resolution:
            return held.but(
                mass=max(round(max(pull - contents * GRAVITY, self._resolution) / GRAVITY, 4), 1e-4), weighed=True
            )
        return held if is_known else held.but(weighed=True)
