"""Computes braking trajectories. A controller's cancel holds at once, so the adapter slows along the path instead."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from mcp_robot.contracts.planning import Trajectory
from mcp_robot.model.geometry.curve import Curve
from mcp_robot.model.geometry.trajectories import flat_trajectory
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.group import Group
from mcp_robot.model.reading import Reading
from mcp_robot.safety.verifier.checks.stability import Stability
from mcp_robot.safety.verifier.checks.torque import TorqueLimits
from mcp_robot.safety.verifier.motion import Motion

# The points of a braking trajectory are this many seconds apart.
_STEP = 0.01
# Braking tries these shares of the acceleration limits, and uses the hardest that the motors and the balance allow.
_EFFORTS = (0.8, 0.4, 0.2, 0.1)
# The controller starts from the measured state; it gets up to this long to absorb the difference from the path.
# The shorter the better, as the lead-in cuts across any bend.
_LEAD_IN_STEPS = 2
# A speed is compared with the one before the last, as neighbours differ mostly by noise.
_READINGS_COMPARED = 3

# These are the times, the positions and the velocities of a trajectory's points.
type _Points = tuple[Array, Array, Array]


def _along_path(curve: Curve, time: float, budget: Array, rate: float = 1.0) -> list[Array]:
    """Returns the velocity at each step of a stop along the curve, by time scaling from `rate` down to zero.

    `budget` is the acceleration that each joint may use, in rad/s^2 or m/s^2.
    """
    velocity, acceleration = curve.derivative, curve.derivative.derivative
    velocities, joints = [velocity.at(time) * rate], slice(len(budget))
    while rate > 0.0 and time < curve.duration:
        slowing = rate / _STEP
        for ahead in (0.0, 0.5, 1.0):
            tangent, bend = (part.at(time + ahead * rate * _STEP)[joints] for part in (velocity, acceleration))
            # Slowing also takes away from what the path itself asks for, so count on the lesser help.
            helping = np.sign(tangent) * bend
            room = budget + np.minimum(helping * rate**2, helping * max(rate - slowing * _STEP, 0.0) ** 2)
            slowing = min(slowing, float((np.maximum(room, 0.0) / (np.abs(tangent) + 1e-12)).min()))
        slower = 0.0 if slowing * _STEP >= rate * (1.0 - 1e-9) else rate - slowing * _STEP
        time, rate = time + _STEP * (rate + slower) / 2, slower
        velocities.append(velocity.at(time) * rate)
    return velocities


def _straight_on(velocity: Array, budget: Array) -> list[Array]:
    steps = int(np.ceil((np.abs(velocity[: len(budget)]) / budget).max() / _STEP))
    return [velocity * share for share in np.linspace(1.0, 0.0, steps + 1)]


def _integrated(start: Array, rates: Array, planned: list[Array], lead_in: int) -> _Points:
    """Returns the times, positions and velocities from the measured state to rest.

    Positions come from the velocities, not from the path. Each cubic between two points is then one
    steady acceleration, which cannot overshoot, and the small tracking error is kept, not jerked away.
    """
    velocities = np.array([rates, *planned[lead_in:-1], 0.0 * rates])
    times = np.append(0.0, (lead_in + np.arange(len(velocities) - 1)) * _STEP)
    travel = (velocities[1:] + velocities[:-1]) / 2 * np.diff(times)[:, None]
    return times, np.vstack([start, start + np.cumsum(travel, axis=0)]), velocities


def _hardest(motion: Motion, stop_within: Callable[[Array], _Points], first_point: int) -> Trajectory:
    """Returns the hardest stop that passes the torque and stability checks, or the hardest of all if none does."""
    group, candidates = motion.group, []
    for effort in _EFFORTS:
        times, points, rates = stop_within(effort * group.acceleration)
        sent, joints = slice(first_point, None), group.joint_columns
        candidates.append(
            flat_trajectory(group.joint_names, times[sent], points[sent, joints], rates[sent, joints], None)
        )
        braking = Motion(motion.bodies, motion.snapshot, motion.chunk, Curve.hermite(times, points, rates, None))
        if not any(check.run(braking).violations for check in (TorqueLimits(), Stability())):
            return candidates[-1]
    # No effort is clean, so the path itself is the trouble; leave it as soon as possible.
    return candidates[0]


def _state(motion: Motion, time: float, positions: Array, velocities: Array) -> tuple[Array, Array]:
    group, curve = motion.group, motion.curve
    nearest = group.nearest(positions, curve.at(time)[group.joint_columns])
    return group.coordinates(nearest, group.width_in(curve.end)), group.coordinates(velocities)


def brake(motion: Motion, time: float, positions: Array, velocities: Array) -> Trajectory:
    """Returns a trajectory to rest from the arm's state at `time` seconds into a motion.

    It keeps to the certified path. An arm that has left the path, blocked or lagging, slows in
    the direction that it is really going.
    """
    group, curve = motion.group, motion.curve
    start, rates = _state(motion, time, positions, velocities)
    difference = np.abs(rates - curve.derivative.at(time))[group.joint_columns]
    steps_to_absorb = (difference / (0.05 * group.acceleration * _STEP)).max()
    on_path, lead_in = steps_to_absorb <= _LEAD_IN_STEPS, 1 if steps_to_absorb <= 1 else _LEAD_IN_STEPS

    def stop_within(budget: Array) -> _Points:
        planned = _along_path(curve, time, budget) if on_path else _straight_on(rates, budget)
        return _integrated(start, rates, planned, lead_in)

    return _hardest(motion, stop_within, first_point=1)


def brake_later(motion: Motion, time: float, rate: float, lead: float) -> Trajectory:
    """Returns the path from `time` on, at `rate` times its pace for `lead` seconds, and then slowing to rest.

    Stamped with the moment at which the controller was at `time`, it takes over with no jump
    whenever it arrives within the lead. path_tolerance.py is for when it does not.
    """
    curve, steps = motion.curve, math.ceil(lead / _STEP)
    ahead = np.minimum(time + rate * _STEP * np.arange(steps + 1), curve.duration)
    points, rates = curve.at_each(ahead), curve.derivative.at_each(ahead) * rate

    def stop_within(budget: Array) -> _Points:
        planned = _along_path(curve, float(ahead[-1]), budget, rate)
        _, tail, tail_rates = _integrated(points[-1], rates[-1], planned, 1)
        times = np.arange(steps + len(tail), dtype=float) * _STEP
        return times, np.vstack([points[:-1], tail]), np.vstack([rates[:-1], tail_rates])

    return _hardest(motion, stop_within, first_point=0)


class DecelerationMeter:
    """Records whether the measured joint speeds of a stop have changed within the acceleration limits."""

    def __init__(self, group: Group) -> None:
        self._group, self.within_limits = group, True
        self._recent: deque[Reading] = deque(maxlen=_READINGS_COMPARED)

    def hear(self, reading: Reading) -> None:
        self._recent.append(reading)
        group, earlier = self._group, self._recent[0]
        # Each of the two speeds may be off by as much as still counts as rest.
        allowed = group.acceleration * (reading.stamp_ns - earlier.stamp_ns) / 1e9 + 2 * group.safety.rest_speed
        self.within_limits &= bool((np.abs(reading.velocities - earlier.velocities) <= allowed).all())
