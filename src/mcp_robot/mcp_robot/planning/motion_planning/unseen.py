"""Handles the unseen space that the hand may enter: the mapper goes around it if it can, and slowly if not."""

import numpy as np

from mcp_robot.kernels.pairs import MARGIN, MAY_TOUCH, RELIEF
from mcp_robot.kernels.planning import free_space
from mcp_robot.model.collision_scene import CollisionScene
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.safety.verifier.allowed_collisions import AllowedCollisions

# Smoothing blurs the speed along a path, so the hand is already slow this far (m) outside that space.
_AHEAD = 0.01


class Blindness:
    """Checks the hand against enterable unseen space. `collision_scene` must contain nothing but that space."""

    def __init__(self, collision_scene: CollisionScene) -> None:
        self._collision_scene, self._pairs = collision_scene, collision_scene.of_the_hand
        self._table = AllowedCollisions(collision_scene, from_rest=False).table(
            self._pairs, np.zeros(len(collision_scene.everything))
        )
        self._table[:, MARGIN] += _AHEAD
        self._table[:, MAY_TOUCH], self._table[:, RELIEF] = True, 0.0
        self._keep, self._frames = self._table[:, MARGIN].copy(), collision_scene.placements.copy()

    def is_free(self, start: Array, end: Array) -> bool:
        """True if the hand stays out of unseen space on a straight line in coordinates (joints, then gripper width)."""
        return free_space.is_free(*self._collision_scene.tables, self._table, self._keep, start, end, self._frames)

    def lower_caps(self, x: Array, rates: Array, tool_speed: float, caps: Array) -> None:
        speed = self._collision_scene.robot.safety.unseen_speed
        free_space.speed_caps(
            *self._collision_scene.tables, self._table, x, rates, speed, tool_speed, self._frames, caps
        )
