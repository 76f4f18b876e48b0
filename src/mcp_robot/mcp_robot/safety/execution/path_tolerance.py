"""The path tolerance that keeps a late goal from making the command jump.

A goal that replaces a running one is stamped, and copies that one up to a deadline. joint_trajectory_controller
rejects it only once its *end* is past. Between the two, it would set the command to wherever the new goal is by
then. But in a cycle in which the command is further from the measured position than the goal's path tolerance,
it writes nothing, gives the goal up and holds the arm. So that tolerance is made as tight as the arm can keep.
"""

import numpy as np

from mcp_robot.contracts.planning import Trajectory
from mcp_robot.model.geometry.curve import Curve
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.group import Group

# A drive's lag may grow by half, with its load, before it is held for that.
_LAG_RESERVE = 1.5


def path_tolerance(group: Group, running: Curve, time: float, rate: float, actual: Array, goal: Trajectory) -> Array:
    """Returns how far each joint may be, in rad or m, from the command of `goal`, which begins at time zero.

    The controller was `time` into `running`, at `rate` times its pace, when it measured the positions `actual`.
    Where one of those is NaN, the joint is taken to lag by the profile's whole `delay`.
    """
    desired, delay = running.at(time)[group.joint_columns], group.arm.delay
    errors = np.abs(group.nearest(actual, desired) - desired)
    # The error is the way that the command has gone within the lag, so its least speed in that time bounds the lag.
    now, before = (rate * running.derivative.at(then)[group.joint_columns] for then in (time, time - rate * delay))
    slowest = np.where(now * before > 0.0, np.minimum(np.abs(now), np.abs(before)), 0.0)
    lags = np.fmin((_LAG_RESERVE * errors + group.tracking_at_rest) / (slowest + 1e-12), delay)
    fastest = Curve.followed(goal, desired, now).derivative.peak()[0]
    return np.asarray(np.fmax(errors, lags * fastest) + group.tracking_bounds(fastest))
