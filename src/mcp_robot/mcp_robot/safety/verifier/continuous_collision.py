"""Conservative advancement: a proof that pairs of bodies keep their distance along a whole curve.

A pair's *slack* is its distance less the distance that it needs. Bounds on the joints' speeds and
on each body's reach say how fast slack can shrink, so one measurement clears the pair for a while.
Time advances to the first moment at which any slack could be used up, and it is measured again.
"""

from dataclasses import dataclass

import numpy as np

from mcp_robot.kernels import continuous_collision as kernel
from mcp_robot.kernels.continuous_collision import CELL, LEAST_SLACK, MEASURE_BELOW, SLACK, SPEED_SLACK, TIGHTEST, TIME
from mcp_robot.kernels.pairs import MARGIN, MAY_TOUCH, REACH, RELIEF
from mcp_robot.model.geometry.transforms import Array, Indices
from mcp_robot.safety.verifier.motion import Motion

RESOLUTION = kernel.RESOLUTION


@dataclass(frozen=True)
class Hit:
    """A pair of bodies whose slack is used up at `time`, in seconds into the motion."""

    pair: int
    time: float


class Sweep:
    """Finds the first breach of the margin for each two named bodies, by continuous collision checking.

    `floor` is each pair's least distance, in metres, for a slow, permitted touch. With `depth_only` it is the only
    bound, at any speed, but for the share `lags` of the arm's lag. With `slower_than`, every pair may come that
    close below that speed in m/s.
    """

    def __init__(
        self,
        motion: Motion,
        pairs: Indices,
        floor: Array,
        depth_only: bool = False,
        slower_than: float | None = None,
        lags: float = 0.0,
    ) -> None:
        self._motion, self._pairs = motion, pairs
        self._table = motion.contacts.table(pairs, floor)
        self._slow = slower_than or motion.robot.safety.contact_speed
        if slower_than:
            self._table[:, MARGIN], self._table[:, MAY_TOUCH] = motion.contacts.full_margin[pairs], True
        if depth_only:
            self._table[:, MARGIN], self._table[:, MAY_TOUCH] = floor[pairs], False
            self._table[:, REACH + len(motion.start) : REACH + 2 * len(motion.start)] *= lags
        if slower_than or depth_only:
            self._table[:, RELIEF] = 0.0
        self._frames = motion.collision_scene.placements.copy()
        self._state = np.zeros((len(pairs), kernel.STATE_WIDTH))
        self._state[:, SPEED_SLACK] = np.inf
        self._cursor = np.array([0.0, motion.cells.times[0], np.inf, -1.0])
        self.hits: list[Hit] = []

    @property
    def least_slack(self) -> float:
        """The least slack in metres at the instants that were measured. It may be less between them."""
        return float(self._cursor[LEAST_SLACK])

    @property
    def tightest_pair(self) -> int:
        return -1 if self._cursor[TIGHTEST] < 0 else int(self._pairs[int(self._cursor[TIGHTEST])])

    @property
    def done(self) -> bool:
        return bool(self._cursor[CELL] == len(self._motion.cells.points)) or not len(self._pairs)

    def advance(self, cells: float = np.inf) -> "Sweep":
        """Sweeps some more cells, or all that remain."""
        motion, curve = self._motion, self._motion.cells
        end, rates = int(min(self._cursor[CELL] + cells, len(curve.points))), curve.derivative
        along = curve.times, curve.points, rates.points, rates.magnitudes, rates.derivative.magnitudes
        given = *motion.collision_scene.tables, self._table, *along, self._slow, end
        while len(self._pairs) and self._cursor[CELL] < end:
            motion.checkpoint()
            if kernel.sweep(*given, self._frames, self._state, self._cursor):
                self._record_breaches()
        return self

    def _record_breaches(self) -> None:
        state, keys = self._state, self._motion.collision_scene.name_keys[self._pairs]
        # MEASURE_BELOW holds half of the slack that was last measured. The test is negated so that a NaN is a breach.
        breached = ~(state[:, MEASURE_BELOW] >= RESOLUTION / 2)
        for index in np.flatnonzero(breached).tolist():
            if state[index, SLACK] != np.inf:
                self.hits.append(Hit(int(self._pairs[index]), float(self._cursor[TIME])))
                state[keys == keys[index], : MEASURE_BELOW + 1] = np.inf, np.inf, 0.0
