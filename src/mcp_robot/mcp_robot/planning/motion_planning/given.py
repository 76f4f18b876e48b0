"""Converts another planner's trajectory to the form that the controller is sent."""

import numpy as np

from mcp_robot.contracts.planning import Trajectory
from mcp_robot.model.geometry.deterministic_math import spline_slopes
from mcp_robot.model.geometry.trajectories import flat_trajectory
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.group import Group
from mcp_robot.planning.motion_planning.spline import LEAD_IN
from mcp_robot.safety.verifier.command_validation import require_well_formed_trajectory


def as_commanded(group: Group, given: Trajectory, current: Array) -> Trajectory:
    """Returns the trajectory with its joints in the profile's order, and continuous joints in their current turn.

    If it has no velocities, they come from a rest-to-rest spline through the points.
    """
    require_well_formed_trajectory(group, given)
    order = [given.joint_names.index(name) for name in group.joint_names]
    positions, velocities, accelerations = (
        np.array(values).reshape(-1, len(order))[:, order]
        for values in (given.positions, given.velocities, given.accelerations)
    )
    times, positions = np.array(given.times), positions + group.turns_between(positions[0], current)
    if not given.velocities:
        knots, points = (
            (times, positions) if times[0] == 0.0 else (np.append(0.0, times), np.vstack([current, positions]))
        )
        velocities = spline_slopes(knots, points, at_rest=True)[-len(times) :]
    return flat_trajectory(
        group.joint_names, times, positions, velocities, accelerations if given.accelerations else None
    )


def led_in(group: Group, trajectory: Trajectory, measured: Array, command: Array) -> Trajectory:
    """Delays a trajectory that begins at once at the measured positions, if the standing command is elsewhere.

    The command then has time to get to the first point.
    """
    first, tolerance = np.array(trajectory.positions[: len(measured)]), group.safety.step_tolerance
    gaps = np.abs(first - command)
    begins_there = trajectory.times[0] <= group.arm.control_period and (np.abs(first - measured) <= tolerance).all()
    if not begins_there or (gaps <= tolerance).all():
        return trajectory
    # A rest-to-rest cubic peaks at an acceleration of 6 * gap / time^2. This time keeps that to half the limit.
    seconds = max(LEAD_IN, float(np.sqrt(12 * gaps / group.acceleration).max()))
    return trajectory.but(times=tuple(round(time + seconds, 9) for time in trajectory.times))
