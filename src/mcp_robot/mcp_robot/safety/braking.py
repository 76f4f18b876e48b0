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
# The controller starts from the measured state; it gets up to this long to absorb the difference from the path.
# The shorter the better, as the lead-in cuts across any bend.
_LEAD_IN_STEPS = 2


def _along_path(curve: Curve, time: float, budget: Array) -> list[Array]:
    """The velocity at each step, as the curve's own clock runs ever slower within a budget of acceleration."""
    velocity, acceleration = curve.derivative, curve.derivative.derivative
    rate, velocities = 1.0, [velocity.at(time)]
    while rate > 0.0 and time < curve.duration:
        slowing = rate / _STEP
        for ahead in (0.0, 0.5, 1.0):
            tangent, bend = (part.at(time + ahead * rate * _STEP)[:-1] for part in (velocity, acceleration))
            # Slowing also takes away from what the path itself asks for, so count on the lesser help.
            helping = np.sign(tangent) * bend
            room = budget + np.minimum(helping * rate**2, helping * max(rate - slowing * _STEP, 0.0) ** 2)
            slowing = min(slowing, float((np.maximum(room, 0.0) / (np.abs(tangent) + 1e-12)).min()))
        slower = 0.0 if slowing * _STEP >= rate * (1.0 - 1e-9) else rate - slowing * _STEP
        time, rate = time + _STEP * (rate + slower) / 2, slower
        velocities.append(velocity.at(time) * rate)
    return velocities


def _straight_on(velocity: Array, budget: Array) -> list[Array]:
    steps = int(np.ceil((np.abs(velocity[:-1]) / budget).max() / _STEP))
    return [velocity * share for share in np.linspace(1.0, 0.0, steps + 1)]


def _integrated(start: Array, rates: Array, planned: list[Array], lead_in: int) -> tuple[Array, Array, Array]:
    """Times, positions and velocities from the measured state to rest.

    Positions come from the velocities, not from the path. Each cubic between two points is then one
    steady acceleration, which cannot overshoot, and the small tracking error is kept, not jerked away.
    """
    velocities = np.array([rates, *planned[lead_in:-1], 0.0 * rates])
    times = np.append(0.0, (lead_in + np.arange(len(velocities) - 1)) * _STEP)
    travel = (velocities[1:] + velocities[:-1]) / 2 * np.diff(times)[:, None]
    return times, np.vstack([start, start + np.cumsum(travel, axis=0)]), velocities


def brake(motion: Motion, time: float, positions: Array, velocities: Array) -> Trajectory:
    """A trajectory to rest from the arm's state at `time` into a motion.

    It keeps to the certified path. An arm that has left the path, blocked or lagging, slows in
    the direction that it is really going.
    """
    robot, curve = motion.robot, motion.curve
    start, rates = np.append(robot.nearest(positions, curve.at(time)[:-1]), curve.end[-1]), np.append(velocities, 0.0)
    steps_to_absorb = (np.abs(rates - curve.derivative.at(time))[:-1] / (0.05 * robot.acceleration * _STEP)).max()
    on_path, lead_in = steps_to_absorb <= _LEAD_IN_STEPS, 1 if steps_to_absorb <= 1 else _LEAD_IN_STEPS
    candidates = []
    for effort in _EFFORTS:
        budget = effort * robot.acceleration
        planned = _along_path(curve, time, budget) if on_path else _straight_on(rates, budget)
        times, points, point_rates = _integrated(start, rates, planned, lead_in)
        candidates.append(flat_trajectory(robot.joint_names, times[1:], points[1:, :-1], point_rates[1:, :-1], None))
        braking = Motion(motion.bodies, motion.snapshot, motion.chunk, Curve.hermite(times, points, point_rates, None))
        if not any(check.run(braking).violations for check in (TorqueLimits(), Stability())):
            return candidates[-1]
    # No effort is clean, so the path itself is the trouble; leave it as soon as possible.
    return candidates[0]
