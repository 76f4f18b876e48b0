"""Conservative advancement: a proof that pairs of bodies keep their distance along a whole curve.

A pair's *slack* is its distance less the distance that it needs. Bounds on the joints' speeds and
on each body's reach say how fast slack can shrink, so one measurement clears the pair for a while.
Time advances to the first moment at which any slack could be used up, and it is measured again.
"""

from dataclasses import dataclass

import numpy as np

from mcp_robot.model.transforms import Array, Indices
from mcp_robot.safety.motion import Motion

# Less slack than this counts as none, which keeps the steps from shrinking for ever.
RESOLUTION = 2e-5
_SPEED_RESOLUTION = 5e-4
# With this much slack, a cheap lower bound on the distance serves as well as the exact one.
_EXACT_RANGE = 0.03


@dataclass(frozen=True)
class Hit:
    pair: int
    time: float


class Sweep:
    """Finds the first breach for each two named bodies.

    `floor` is the least distance for a slow, permitted touch. With `depth_only` it is the only
    bound, at any speed.
    """

    def __init__(self, motion: Motion, pairs: Indices, floor: Array, depth_only: bool = False) -> None:
        self._motion, self._pairs = motion, pairs
        proximity, contacts = motion.proximity, motion.contacts
        self._reach, self._lag = proximity.reach[pairs], contacts.lag[pairs]
        self._margin, self._floor, self._may_touch = contacts.margin[pairs], floor[pairs], contacts.may_touch[pairs]
        if depth_only:
            self._margin, self._lag, self._may_touch = self._floor, 0.0 * self._lag, np.zeros(len(pairs), dtype=bool)
        self._slack = np.zeros(len(pairs))
        self._measure_below = np.zeros(len(pairs))
        # Finite only for pairs that are cleared as slow touches.
        self._speed_slack = np.full(len(pairs), np.inf)
        self._next_cell = 0
        self.hits: list[Hit] = []
        self.least_slack, self.tightest_pair = np.inf, -1

    @property
    def done(self) -> bool:
        return self._next_cell == len(self._motion.cells.points) or not len(self._pairs)

    def advance(self, cells: float = np.inf) -> "Sweep":
        """Sweeps some more cells, or all that remain."""
        while cells > 0 and not self.done:
            self._motion.checkpoint()
            self._sweep_cell(self._next_cell)
            self._next_cell, cells = self._next_cell + 1, cells - 1
        return self

    def _sweep_cell(self, cell: int) -> None:
        curve = self._motion.cells
        speeds, accelerations = curve.derivative.magnitudes[cell], curve.derivative.derivative.magnitudes[cell]
        body_speed = self._reach @ speeds
        # The tiny terms let a pair that stands still be divided by.
        closing = body_speed + self._lag @ accelerations + 1e-12
        # A point accelerates with the joints, and as their axes turn or their levers change.
        quickening = self._reach @ accelerations + 2.0 * speeds.sum() * body_speed + 1e-12
        time, end = float(curve.times[cell]), float(curve.times[cell + 1])
        while True:
            cleared_for = min((self._slack / closing).min(), (self._speed_slack / quickening).min())
            step = min(max(cleared_for, 0.0), end - time)
            self._slack -= closing * step
            self._speed_slack -= quickening * step
            time += step
            if cleared_for > step:
                return
            # Pairs that will run out soon share the cost of placing the bodies.
            due = (self._slack <= self._measure_below) | np.isfinite(self._speed_slack)
            self._measure(cell, time, np.flatnonzero(due))

    def _measure(self, cell: int, time: float, due: Indices) -> None:
        motion, pairs = self._motion, self._pairs[due]
        x, rates = motion.cells.in_segment(cell, time), motion.cells.derivative.in_segment(cell, time)
        frames = motion.proximity.place(x)
        needed = self._margin[due] + self._lag[due] @ np.abs(rates)
        distances = motion.proximity.distances(frames, pairs, needed + _EXACT_RANGE)
        slack, speed_slack = distances - needed, np.full(len(due), np.inf)
        # Just outside the margin too, so that a slow approach is not measured in ever smaller steps.
        near = np.flatnonzero(self._may_touch[due] & (slack < needed / 4))
        if len(near):
            spare = motion.robot.safety.contact_speed - motion.contacts.speeds(x, rates, frames, pairs[near])
            slow = spare > np.where(slack[near] < RESOLUTION, _SPEED_RESOLUTION, 20 * _SPEED_RESOLUTION)
            near = near[slow]
            slack[near], speed_slack[near] = distances[near] - self._floor[due[near]], spare[slow]
        self._slack[due], self._speed_slack[due], self._measure_below[due] = slack, speed_slack, slack / 2

        tightest = int(slack.argmin())
        if slack[tightest] < self.least_slack:
            self.least_slack, self.tightest_pair = float(slack[tightest]), int(pairs[tightest])
        # Written so that a NaN from the distance library is a breach too.
        for index in due[~(slack >= RESOLUTION)].tolist():
            self._record(index, time)

    def _record(self, index: int, time: float) -> None:
        if self._slack[index] == np.inf:
            return
        pair, proximity = int(self._pairs[index]), self._motion.proximity
        self.hits.append(Hit(pair, time))
        same_names = proximity.name_keys[self._pairs] == proximity.name_keys[pair]
        self._slack[same_names] = self._speed_slack[same_names] = np.inf
        self._measure_below[same_names] = 0.0
