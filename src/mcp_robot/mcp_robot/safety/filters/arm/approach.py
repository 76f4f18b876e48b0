"""Bounds how fast two bodies may pass each other within one segment of a stopping trajectory."""

import math
from dataclasses import dataclass

from mcp_robot.safety.filters.arm.stopping_trajectory import Allowance, tightest
from mcp_robot.safety.filters.arm.swept_segments import SweptSegments

# Bodies that close in stop this many metres outside their margin, which leaves room to back away.
RESERVE = 0.0002
# Commands keep to these shares of the limits on a contact's speed and force.
_CONTACT_SPEED_SHARE = 0.9
_CONTACT_FORCE_SHARE = 0.6
# Pressing may use up the force that is left no sooner than this, so that the sensor has time to tell.
_PRESSING_SECONDS = 0.15
_PRESSING_LATENCIES = 2.0
# A tool that slides on something fragile may catch. Its travel in this many seconds then counts as depth.
_CATCHING_SECONDS = 0.04
# That may always add this share of the force limit, so that the tool can leave a surface that it presses on.
_LEAVING_FORCE_SHARE = 0.2
_NOT_CLOSING = 1e-9


@dataclass(frozen=True)
class Touch:
    """The limits of a permitted contact, and the force that is measured now. All are in SI units."""

    speed: float
    depth: float
    max_force: float
    stiffness: float
    force: float
    latency: float
    # The motors can press with this force there.
    bearable: float
    is_fragile: bool


@dataclass(frozen=True)
class Approach:
    """The gap in metres across one separating plane, at the two ends of a segment.

    In between, the gap falls below the straight line from one to the other by `sag` at most.
    """

    first_gap: float
    last_gap: float
    sag: float

    @property
    def closing(self) -> float:
        """The gap shrinks by no more than this times the fraction of the segment."""
        return self.first_gap - self.last_gap + 4 * self.sag

    @property
    def lowest(self) -> float:
        """A lower bound on the gap anywhere in the segment."""
        if self.closing >= 8 * self.sag:
            return min(self.first_gap, self.last_gap)
        return self.first_gap - (0.0 if self.closing <= 0.0 else self.closing * self.closing / (16 * self.sag))

    def share_that_keeps_clear(self, swept: SweptSegments, segment: int, margin: float, lag: float) -> float:
        """Returns the share of the speed at which the pair keeps its margin, by passing slowly or stopping short.

        `lag` is how many metres the margin grows by at full speed.
        """
        room = self.lowest - margin - (RESERVE if self.closing > _NOT_CLOSING else 0.0)
        if room >= lag:
            return math.inf
        by_passing = room / lag if room > 0.0 else 0.0
        spare = self.first_gap - margin - RESERVE - lag
        fraction = spare / self.closing if spare > 0.0 else 0.0
        return max(by_passing, swept.stopping.share_that_stops_within((segment + fraction) / swept.segments))

    def touching(self, swept: SweptSegments, touch: Touch, fastest_point: float, lag: float) -> Allowance:
        """Returns the share of the speed that keeps a permitted contact within its speed, depth and force.

        `fastest_point` is the furthest that any point of the body travels in the segment, and `lag` how far it may be
        from its command at full speed. Both are in metres.
        """
        by_speed = _CONTACT_SPEED_SHARE * touch.speed * swept.seconds / max(fastest_point, 1e-12)
        by_force, force = math.inf, max(touch.force, -self.first_gap * touch.stiffness)
        if not self.closing <= _NOT_CLOSING:
            most = min(_CONTACT_FORCE_SHARE * touch.max_force, touch.bearable)
            room = max(self.first_gap, 0.0) + (most - force) / touch.stiffness
            room = min(room, self.first_gap + touch.depth)
            seconds = max(_PRESSING_SECONDS + _PRESSING_LATENCIES * touch.latency, swept.stopping.seconds)
            wanted = self.closing / swept.seconds * seconds
            by_force = room / wanted if room > 0.0 else 0.0
        if touch.is_fragile:
            astray = lag + fastest_point / swept.seconds * _CATCHING_SECONDS
            spare = max(_CONTACT_FORCE_SHARE * touch.max_force - force, _LEAVING_FORCE_SHARE * touch.max_force)
            by_force = min(by_force, (max(self.lowest, 0.0) + spare / touch.stiffness) / max(astray, 1e-12))
        return tightest(Allowance(by_speed, "contact_speed"), Allowance(by_force, "contact_force"))
