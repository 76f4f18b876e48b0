"""Notices streamed positions that left on time, but reached the arm in a bunch."""

import math
from collections import deque

import numpy as np

from mcp_robot.contracts.control import PERIOD
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.group import Group
from mcp_robot.model.reading import Reading

# Positions may arrive this much (s) late. As with a command that is sent late, one period does no harm.
_SPARE_SECONDS = 1.5 * PERIOD


class Bunching:
    def __init__(self, group: Group) -> None:
        self._group, self._state_period = group, math.inf
        # These are all the commands that the arm may still be following.
        self._sent: deque[Array] = deque(maxlen=2 + math.ceil((group.robot.latency + group.arm.delay) / PERIOD))
        self._last: Reading | None = None

    def has_leapt(self, reading: Reading, command: Array) -> bool:
        """True if a joint moved further since the last tick than it was commanded to between two joint states."""
        group, last, self._last = self._group, self._last, reading
        self._sent.append(command)
        if last is None or reading.stamp_ns <= last.stamp_ns:
            return False
        self._state_period = min(self._state_period, (reading.stamp_ns - last.stamp_ns) / 1e9)
        speeds = np.abs(np.diff(np.array(self._sent), axis=0)).max(axis=0) / PERIOD
        most = speeds * (max(self._state_period, PERIOD) + _SPARE_SECONDS) + group.tracking_at_rest
        return bool((np.abs(group.nearest(reading.positions, last.positions) - last.positions) > most).any())
