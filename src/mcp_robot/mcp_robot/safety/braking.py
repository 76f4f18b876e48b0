"""Stopping. A controller's cancel holds at once, so the adapter sends a slowing retiming of the path instead."""

import numpy as np

from mcp_robot.contracts.planning import Trajectory
from mcp_robot.model.curve import Curve, flat_trajectory
from mcp_robot.model.transforms import Array
from mcp_robot.safety.checks.stability import Stability
from mcp_robot.safety.checks.torque import TorqueLimits
from mcp_robot.safety.motion import Motion

_STEP = 0.01
# Shares of the acceleration limits. The hardest that the motors and the robot's balance allow is used.
_EFFORTS = (0.8, 0.4, 0.2, 0.1)
# The controller starts from the measured state; this is its time to absorb the difference from the path.
_LEAD_IN_STEPS = 2

type _Samples = tuple[list[Array], list[Array]]


def _along_path(curve: Curve, time: float, budget: Array) -> _Samples:
    """Lets the curve's own clock run ever slower, as fast as the budget of acceleration allows."""
    velocity, acceleration = curve.derivative, curve.derivative.derivative
    rate, positions, velocities = 1.0, [curve.at(time)], [velocity.at(time)]
    while len(positions) == 1 or (rate > 0.0 and time < curve.duration):
        slowing = rate / _STEP
        for ahead in (0.0, 0.5, 1.0):
            tangent, bend = (part.at(time + ahead * rate * _STEP)[:-1] for part in (velocity, acceleration))
            # Slowing also takes away from what the path itself asks for, so count on the lesser help.
            helping = np.sign(tangent) * bend
            room = budget + np.minimum(helping * rate**2, helping * max(rate - slowing * _STEP, 0.0) ** 2)
            slowing = min(slowing, float((np.maximum(room, 0.0) / (np.abs(tangent) + 1e-12)).min()))
        slower = 0.0 if slowing * _STEP >= rate * (1.0 - 1e-9) else rate - slowing * _STEP
        time, rate = time + _STEP * (rate + slower) / 2, slower
        positions.append(curve.at(time))
        velocities.append(velocity.at(time) * (rate if time < curve.duration else 0.0))
    return positions, velocities


def _straight_on(velocity: Array, budget: Array) -> _Samples:
    steps = max(int(np.ceil((np.abs(velocity[:-1]) / budget).max() / _STEP)), 1)
    times = np.arange(steps + 1) * _STEP
    return [velocity * t * (1 - t / (2 * times[-1])) for t in times], [velocity * (1 - t / times[-1]) for t in times]


def brake(motion: Motion, time: float, positions: Array, velocities: Array) -> Trajectory:
    """A trajectory to rest from the arm's state at `time` into a motion.

    It keeps to the certified path. An arm that has left the path, blocked or lagging, slows in
    the direction that it is really going.
    """
    robot, curve = motion.robot, motion.curve
    start, rates = np.append(positions, curve.end[-1]), np.append(velocities, 0.0)
    absorbable = 0.05 * robot.acceleration * _LEAD_IN_STEPS * _STEP
    on_path = (np.abs(rates - curve.derivative.at(time))[:-1] <= absorbable).all()
    candidates = []
    for effort in _EFFORTS:
        budget = effort * robot.acceleration
        path, speeds = _along_path(curve, time, budget) if on_path else _straight_on(rates, budget)
        rest = max(_LEAD_IN_STEPS + 1 - len(path), 0)
        path, speeds = path + path[-1:] * rest, speeds + [0.0 * rates] * rest
        # The small tracking error is kept, as closing it would need a jerk.
        points, point_rates = np.array(path) + (start - path[0]), np.array([*speeds[:-1], 0.0 * rates])
        times: Array = np.arange(len(points), dtype=np.float64) * _STEP
        sent = slice(_LEAD_IN_STEPS, None)
        candidates.append(
            flat_trajectory(robot.joint_names, times[sent], points[sent, :-1], point_rates[sent, :-1], None)
        )
        braking = Motion(motion.bodies, motion.snapshot, motion.chunk, Curve.hermite(times, points, point_rates, None))
        if not any(check.run(braking).violations for check in (TorqueLimits(), Stability())):
            return candidates[-1]
    # No effort is clean, so the path itself is the trouble; leave it as soon as possible.
    return candidates[0]
