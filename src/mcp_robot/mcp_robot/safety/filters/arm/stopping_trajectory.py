"""A command together with the way to stop after it."""

import math
from dataclasses import dataclass

from mcp_robot.contracts.control import PERIOD
from mcp_robot.model.geometry.transforms import Array


class StoppingTrajectory:
    """Moves from `start` for one tick at `velocity`, and then slows evenly, so that it moves for `ticks` in all.

    All joints slow in proportion, so command and stop lie on one straight line in joint space.
    """

    def __init__(self, start: Array, velocity: Array, ticks: int) -> None:
        self.start, self.velocity, self.ticks = start, velocity, ticks
        # The whole line would take this long at the first tick's velocity.
        self.seconds = PERIOD * (ticks + 1) / 2
        self.travel = velocity * self.seconds

    @classmethod
    def braking_at(cls, start: Array, velocity: Array, deceleration: Array) -> "StoppingTrajectory":
        return cls(start, velocity, math.ceil(max(map(abs, (velocity / deceleration).tolist())) / PERIOD))

    @property
    def acceleration(self) -> Array:
        return self.velocity / (-PERIOD * self.ticks)

    def remainder(self) -> "StoppingTrajectory":
        """Returns what is left of the stop after its first tick."""
        ticks = max(self.ticks - 1, 0)
        return StoppingTrajectory(
            self.start + self.velocity * PERIOD, self.velocity * (ticks / max(self.ticks, 1)), ticks
        )

    def slowed(self, share: float) -> "StoppingTrajectory":
        """Returns a shorter piece of the same line, which is nowhere faster and brakes no harder."""
        return StoppingTrajectory(self.start, self.velocity * share, math.ceil(self.ticks * share))

    def share_that_stops_within(self, fraction: float) -> float:
        """Returns the share to give `slowed` so that the stop ends within that fraction of the line."""
        ticks, allowed = self.ticks, max(fraction, 0.0) * (self.ticks + 1)
        in_one_tick = min(allowed / 2, 0.999 / ticks)
        return max(in_one_tick, (math.sqrt(1.0 + ticks * allowed) - 1.0) / ticks)


@dataclass(frozen=True)
class Allowance:
    """The share of a command's speed that one rule permits. A collision also has the gap that it would leave."""

    share: float
    cause: str = ""
    bodies: tuple[str, ...] = ()
    gap: float = 0.0
    least_gap: float = 0.0


UNLIMITED = Allowance(1.0)


def tightest(*allowances: Allowance) -> Allowance:
    return min(UNLIMITED, *allowances, key=lambda allowance: allowance.share)
