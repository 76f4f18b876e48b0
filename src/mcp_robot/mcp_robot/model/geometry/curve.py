"""The exact curve that ros2_control's trajectory controller follows, in Bernstein form.

A polynomial lies between its least and greatest Bernstein coefficient, and splitting it tightens
that bound. That gives true extrema with no root finding.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from math import comb

import numpy as np

from mcp_robot.contracts.planning import Trajectory
from mcp_robot.kernels import polynomials
from mcp_robot.model.geometry.transforms import Array, Indices


@cache
def _binomials(degree: int) -> tuple[Array, Array]:
    return np.array([comb(degree, k) for k in range(degree + 1)], dtype=float), np.arange(degree + 1.0)


def bernstein(degree: int, fractions: Array) -> Array:
    """Returns one row of Bernstein basis values for each fraction of a segment."""
    binomials, powers = _binomials(degree)
    u = fractions[..., None]
    return np.asarray(binomials * u**powers * (1.0 - u) ** powers[::-1])


def _split(points: Array, fraction: Array | float) -> tuple[Array, Array]:
    """Splits Bézier segments at a fraction by de Casteljau's algorithm. Their control points are along axis 1."""
    left, right = [points[:, 0]], [points[:, -1]]
    while points.shape[1] > 1:
        points = points[:, :-1] + fraction * (points[:, 1:] - points[:, :-1])
        left.append(points[:, 0])
        right.append(points[:, -1])
    return np.stack(left, axis=1), np.stack(right[::-1], axis=1)


@dataclass(frozen=True)
class Curve:
    """Segment i runs from `times[i]` to `times[i + 1]`. `points` is [segment, coefficient, coordinate]."""

    times: Array
    points: Array

    @classmethod
    def hermite(cls, times: Array, positions: Array, velocities: Array, accelerations: Array | None) -> "Curve":
        """Returns the Hermite spline through the waypoints. It is cubic, or quintic if accelerations are given."""
        h = np.diff(times)[:, None]
        p0, p1, v0, v1 = positions[:-1], positions[1:], velocities[:-1] * h, velocities[1:] * h
        if accelerations is None:
            return cls(times, np.stack([p0, p0 + v0 / 3, p1 - v1 / 3, p1], axis=1))
        a0, a1 = accelerations[:-1] * h * h, accelerations[1:] * h * h
        inner = [p0 + v0 / 5, p0 + 2 * v0 / 5 + a0 / 20, p1 - 2 * v1 / 5 + a1 / 20, p1 - v1 / 5]
        return cls(times, np.stack([p0, *inner, p1], axis=1))

    @classmethod
    def followed(cls, trajectory: Trajectory, start: Array, start_velocity: Array) -> "Curve":
        """Returns the curve of a well-formed trajectory, with the controller's lead-in from the measured state."""
        times = np.array(trajectory.times)
        positions, velocities, accelerations = (
            np.array(values).reshape(-1, len(start))
            for values in (trajectory.positions, trajectory.velocities, trajectory.accelerations)
        )
        if times[0] > 0.0:
            times = np.concatenate([[0.0], times])
            positions, velocities = np.vstack([start, positions]), np.vstack([start_velocity, velocities])
            accelerations = np.vstack([np.zeros_like(start), accelerations])
        return cls.hermite(times, positions, velocities, accelerations if trajectory.accelerations else None)

    @property
    def duration(self) -> float:
        return float(self.times[-1])

    @property
    def end(self) -> Array:
        return np.array(self.points[-1, -1])

    @cached_property
    def lengths(self) -> Array:
        return np.diff(self.times)

    @cached_property
    def derivative(self) -> "Curve":
        degree = self.points.shape[1] - 1
        return Curve(self.times, degree * np.diff(self.points, axis=1) / self.lengths[:, None, None])

    @cached_property
    def magnitudes(self) -> Array:
        """An upper bound (segments, coordinates) on the absolute value within each segment."""
        return np.asarray(np.abs(self.points).max(axis=1))

    def with_constant(self, value: float) -> "Curve":
        """Returns the curve with one more coordinate, which stays at `value`."""
        return Curve(self.times, np.pad(self.points, ((0, 0), (0, 0), (0, 1)), constant_values=value))

    def in_segment(self, segment: int, time: float) -> Array:
        u = (time - float(self.times[segment])) / float(self.lengths[segment])
        binomials, powers = _binomials(self.points.shape[1] - 1)
        return np.asarray((binomials * u**powers * (1.0 - u) ** powers[::-1]) @ self.points[segment])

    def at(self, time: float) -> Array:
        """Returns the value at a time in seconds, which is clamped to the curve's start and end."""
        time = min(max(time, 0.0), self.duration)
        return self.in_segment(min(int(self.times.searchsorted(time, "right")), len(self.points)) - 1, time)

    def at_each(self, times: Array) -> Array:
        """Returns the values (times, coordinates) at times that lie within the curve."""
        segments = np.minimum(self.times.searchsorted(times, "right"), len(self.points)) - 1
        shares = (times - self.times[segments]) / self.lengths[segments]
        return np.asarray(_split(self.points[segments], shares[:, None, None])[0][:, -1])

    def sampled(self, fractions: Array) -> Array:
        """Returns the values (segments, fractions, coordinates) at the same fractions of every segment."""
        return np.asarray(bernstein(self.points.shape[1] - 1, fractions) @ self.points)

    def after(self, time: float) -> "Curve":
        """Returns the rest of the curve from the segment that contains `time`. Its times are not shifted."""
        first = min(max(int(self.times.searchsorted(time, "right")), 1), len(self.points)) - 1
        return Curve(self.times[first:], self.points[first:])

    def subdivided(self, counts: Indices) -> "Curve":
        """Returns the same curve with segment i cut into `counts[i]` equal ones."""
        if counts.max() == 1:
            return self
        segment = np.repeat(np.arange(len(counts)), counts)
        piece = np.arange(len(segment)) - np.repeat(np.cumsum(counts) - counts, counts)
        up_to_end, _ = _split(self.points[segment], ((piece + 1) / counts[segment])[:, None, None])
        _, points = _split(up_to_end, (piece / (piece + 1))[:, None, None])
        starts = self.times[segment] + self.lengths[segment] * piece / counts[segment]
        return Curve(np.append(starts, self.times[-1]), points)

    def _greatest(self, sign: float) -> tuple[Array, Array]:
        values, when = np.empty((2, self.points.shape[2]))
        polynomials.greatest(self.times, self.points, sign, values, when)
        return sign * values, when

    def extremes(self) -> tuple[Array, Array, Array, Array]:
        """Returns each coordinate's minimum over the curve and its time, then its maximum and its time."""
        return *self._greatest(-1.0), *self._greatest(1.0)

    def peak(self) -> tuple[Array, Array]:
        """Each coordinate's greatest absolute value, and when it is reached."""
        least, least_time, greatest, greatest_time = self.extremes()
        return np.maximum(-least, greatest), np.where(-least > greatest, least_time, greatest_time)
