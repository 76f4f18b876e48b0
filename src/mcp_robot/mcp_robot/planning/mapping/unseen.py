"""The mapper's view of the unseen space that the hand may enter: it goes around if it can, and slowly if not."""

import numpy as np

from mcp_robot.kernels import free_space
from mcp_robot.kernels.pairs import MARGIN, MAY_TOUCH
from mcp_robot.model.proximity import Proximity
from mcp_robot.model.transforms import Array
from mcp_robot.safety.contacts import Contacts

# In metres. Smoothing blurs the speed along a path, so the hand is slow from this far outside.
_AHEAD = 0.01


class Blindness:
    """`proximity` is of a snapshot that has nothing but that space."""

    def __init__(self, proximity: Proximity) -> None:
        self._proximity, self._pairs = proximity, proximity.of_the_hand
        self._table = Contacts(proximity, from_rest=False).table(self._pairs, np.zeros(len(proximity.everything)))
        self._table[:, MARGIN] += _AHEAD
        self._table[:, MAY_TOUCH] = True
        self._keep, self._frames = self._table[:, MARGIN].copy(), proximity.placements.copy()

    def is_free(self, start: Array, end: Array) -> bool:
        """Of a straight line of the coordinates."""
        return free_space.is_free(*self._proximity.tables, self._table, self._keep, start, end, self._frames)

    def lower_caps(self, x: Array, rates: Array, tool_speed: float, caps: Array) -> None:
        speed = self._proximity.robot.safety.unseen_speed
        free_space.speed_caps(*self._proximity.tables, self._table, x, rates, speed, tool_speed, self._frames, caps)
