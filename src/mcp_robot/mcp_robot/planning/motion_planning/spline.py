"""Builds the uniform cubic B-spline that every planned motion is, and sets the share of the limits that it uses."""

import numpy as np

from mcp_robot.contracts.planning import Trajectory
from mcp_robot.model.geometry.trajectories import flat_trajectory
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.group import Group

# A plan uses at most these shares of each limit. The acceleration that is left over is for braking.
_VELOCITY_SHARE = 0.95
_ACCELERATION_SHARE = 0.55
# The controller has this long (s) to get from the measured state to the first point.
LEAD_IN = 0.08


def shares_of_limits(group: Group, speed: float) -> tuple[Array, Array, float]:
    """Returns what a plan may use at `speed`: each joint's velocity and acceleration, and the tool's speed (m/s)."""
    share = min(speed, _VELOCITY_SHARE)
    return group.velocity * share, group.acceleration * min(speed, _ACCELERATION_SHARE), group.arm.tool_speed * share


def spline_trajectory(joint_names: tuple[str, ...], control: Array, interval: float, lead_in: float) -> Trajectory:
    """Returns the trajectory of (N, joints) control points: N - 2 knots, `interval` (s) apart from `lead_in` on."""
    before, here, after = control[:-2], control[1:-1], control[2:]
    bend = (before - here) + (after - here)
    times = lead_in + interval * np.arange(len(here))
    return flat_trajectory(
        joint_names, times, here + bend / 6, (after - before) / (2 * interval), bend / (interval * interval)
    )
