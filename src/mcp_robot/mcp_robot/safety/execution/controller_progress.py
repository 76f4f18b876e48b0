"""Tracks how far a real controller has got with a trajectory. Its clock may be scaled, so only its reports tell."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from mcp_robot.contracts.violations import Violation
from mcp_robot.model.geometry.curve import Curve
from mcp_robot.model.geometry.deterministic_math import dot
from mcp_robot.model.group import Group
from mcp_robot.model.reading import Reading
from mcp_robot.safety.monitors.path import nearest_place

# About a second of reports is kept. Over longer, the controller's two clocks drift apart.
_REPORTS_KEPT = 20
_CHORD_SECONDS = 0.005
_FASTEST_RATE = 1.01
# A scaled controller scales the braking too, so one that runs fast would be made faster still.
FASTEST_RATE_TO_BRAKE = 1.02


class Feedback(NamedTuple):
    """At a time of the driver's clock, the controller was so many seconds into the trajectory."""

    stamp_ns: int
    seconds: float


def overspeed(group: Group, curve: Curve, time: float, reading: Reading) -> list[Violation]:
    """Reports an arm that is ahead of the curve at `time` and gaining. Call it once the arm is out of its bound.

    That is a speed scaling above 1, which the sensors show sooner than the controller reports it.
    """
    place, tangent = (part.at(time)[group.joint_columns] for part in (curve, curve.derivative))
    ahead, squared = float(dot(group.nearest(reading.positions, place) - place, tangent)), float(dot(tangent, tangent))
    if ahead <= 0.0 or squared <= group.safety.rest_speed**2:
        return []
    if (rate := float(dot(reading.velocities, tangent)) / squared) <= FASTEST_RATE_TO_BRAKE:
        return []
    message = f"The arm goes {rate:.3g} times as fast as it was certified for. Set its speed scaling to 1 or less."
    return [Violation(code="velocity_limit", message=message, time=time, value=rate, limit=1.0)]


class ControllerProgress:
    """Estimates the time into the trajectory from the controller's feedback.

    `start` is from before the trajectory was sent. One thread may report while another reads.
    """

    def __init__(self, group: Group, curve: Curve, start: Feedback) -> None:
        self._group, self._curve, self._start = group, curve, start
        self._reports: deque[Feedback] = deque(maxlen=_REPORTS_KEPT)
        self._end: Feedback | None = None
        self._doubted: Feedback | None = None

    def report(self, report: Feedback) -> None:
        """Takes one report.

        An outlier counts only if the next is one too, as its stamp and its time may be from different control cycles.
        """
        if self._reports and report.stamp_ns <= (self._doubted or self._reports[-1]).stamp_ns:
            return
        if self._is_in_line(report):
            self._reports.append(report)
        elif self._doubted:
            self._reports.extend((self._doubted, report))
        else:
            self._doubted = report
            return
        self._doubted = None

    def _is_in_line(self, report: Feedback) -> bool:
        if not self._reports:
            return True
        last, rate = self._fitted() or (self._reports[-1], 1.0)
        expected = last.seconds + rate * (report.stamp_ns - last.stamp_ns) / 1e9
        return abs(report.seconds - expected) <= 2 * self._group.arm.control_period

    def end(self, stamp_ns: int) -> None:
        """Notes that the controller had reached the last point by that stamp."""
        self._end = self._end or Feedback(stamp_ns, self._curve.duration)

    def latest(self) -> tuple[Feedback, float] | None:
        """Returns the newest report, and the seconds of trajectory per second. It is None while either is in doubt."""
        return None if self._doubted else self._fitted()

    def _fitted(self) -> tuple[Feedback, float] | None:
        """Fits a report and a rate to as many of the newest reports as lie on one line. It needs at least two."""
        if len(reports := list(self._reports)) < 2:
            return None
        stamp_ns, slack = reports[-1].stamp_ns, 2 * self._group.arm.control_period
        stamps, seconds = np.array([((report.stamp_ns - stamp_ns) / 1e9, report.seconds) for report in reports]).T
        for first in range(len(reports) - 1):
            for rate in (1.0, max(float((seconds[first] - seconds[-1]) / stamps[first]), 0.0)):
                estimates = seconds[first:] - rate * stamps[first:]
                if np.ptp(estimates) <= slack:
                    return Feedback(stamp_ns, float(np.median(estimates[-3:]))), rate
        return None

    def steady(self) -> Feedback | None:
        """Returns the newest report, or None if the controller has ended or was slowed or paused of late."""
        starts = [report.stamp_ns / 1e9 - report.seconds for report in list(self._reports)]
        if self._end or (latest := self.latest()) is None:
            return None
        return latest[0] if max(starts) - min(starts) <= 2 * self._group.arm.control_period else None

    def window(self, stamp_ns: int) -> tuple[float, float]:
        """Returns the earliest and the latest time of the trajectory, in seconds, that the arm may be at."""
        arm, report = self._group.arm, self._end or (self._reports[-1] if self._reports else self._start)
        since = (stamp_ns - report.stamp_ns) / 1e9
        # The controller may have been paused right after its report.
        earliest = report.seconds + (since if self._end else min(since, 0.0)) - arm.delay
        return earliest - arm.control_period, report.seconds + max(since, 0.0) + arm.control_period

    def locate(self, reading: Reading) -> float:
        """Returns the time within the window, in seconds, at which the trajectory is nearest to the arm."""
        curve = self._curve
        earliest, latest = np.clip(self.window(reading.stamp_ns), 0.0, curve.duration).tolist()
        times = np.linspace(earliest, latest, max(math.ceil((latest - earliest) / _CHORD_SECONDS), 1) + 1)
        corners = curve.at_each(times)[:, self._group.joint_columns]
        bounds = self._group.tracking_bounds(curve.derivative.at_each(times[:-1])[:, self._group.joint_columns])
        piece, fraction, _ = nearest_place(corners, bounds, self._group.nearest(reading.positions, corners[-1]))
        return float(times[piece] + fraction * (times[piece + 1] - times[piece]))

    def _is_ahead(self, report: Feedback, of: Feedback) -> bool:
        passed, covered = (report.stamp_ns - of.stamp_ns) / 1e9, report.seconds - of.seconds
        return covered > _FASTEST_RATE * passed + 2 * self._group.arm.control_period

    def too_fast(self) -> list[Violation]:
        """Reports a speed scaling above 1, for which nothing has been proven. One report alone never shows it."""
        reports = list(self._reports)
        # The first was taken on trust, so it counts only once two later ones bear it out.
        trusted = reports if len(reports) > 2 and self._is_in_line(reports[0]) else reports[1:]
        pairs = [(report, trusted[-1]) for report in reversed(trusted[:-1])]
        newest = [*reports, *filter(None, [self._doubted])][-2:]
        if len(newest) == 2 and all(self._is_ahead(report, self._start) for report in newest):
            pairs.append((newest[0], newest[1]))
        for earlier, last in pairs:
            if self._is_ahead(last, earlier):
                rate = (last.seconds - earlier.seconds) * 1e9 / (last.stamp_ns - earlier.stamp_ns)
                message = f"The controller plays the trajectory {rate:.3g} times as fast as it was certified for."
                return [Violation(code="velocity_limit", message=message, time=last.seconds, value=rate, limit=1.0)]
        return []
