"""Keeps a command, and the stop after it, within each joint's position, velocity and acceleration limits."""

from itertools import compress

import numpy as np

from mcp_robot.contracts.control import PERIOD
from mcp_robot.kernels import stopping_trajectory
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.group import Group
from mcp_robot.safety.filters.arm.stopping_trajectory import UNLIMITED, Allowance, StoppingTrajectory

# Commands keep to this share of the joint and tool speed limits. The rest is for the servos' overshoot.
SPEED_SHARE = 0.95
# Commands and braking use these shares of the acceleration limits. Acceleration can jump between ticks, and the
# servos then overshoot: more with a payload that they do not know, and most on a body that rocks on its feet.
_FREE_SHARE, _CARRYING_SHARE, _STANDING_SHARE = 0.8, 0.5, 0.15
# The check on the grip sees the hand's acceleration but not its spin, which can work a held object loose.
_CARRYING_SPEED_SHARE = 0.5
# A command that another rule has slowed may use this many times the acceleration.
_SLOWED_EXTRA = 1.1


class JointLimits:
    def __init__(self, group: Group, carrying: bool) -> None:
        speed = (_CARRYING_SPEED_SHARE if carrying else SPEED_SHARE) * group.velocity
        share = _STANDING_SHARE if group.robot.stance else _CARRYING_SHARE if carrying else _FREE_SHARE
        self.acceleration = share * group.acceleration
        self._table = np.array([*joint_range(group), speed, self.acceleration])
        self._largest_change = _SLOWED_EXTRA * self.acceleration * PERIOD

    def clamp(
        self, braking: StoppingTrajectory, velocity: Array, wanted: Array, together: bool, causes: set[str]
    ) -> Array:
        """Returns the velocity nearest to `wanted` that may follow `velocity`, in rad/s or m/s.

        `together` keeps the joints in proportion. The limits that acted are added to `causes`.
        """
        # Slowing this early, a joint comes up to its limit without making the others brake.
        horizon, wanted = PERIOD * (braking.ticks + 3), np.array(wanted, float).reshape(velocity.shape)
        felt = stopping_trajectory.clamp(self._table, braking.start, velocity, PERIOD, horizon, together, wanted)
        causes.update(compress(("velocity", "position", "acceleration"), felt))
        return wanted

    def can_change(self, velocity: Array, to: Array) -> bool:
        return bool((np.abs(to - velocity) <= self._largest_change).all())

    def allowance(self, stopping: StoppingTrajectory) -> Allowance:
        share = stopping_trajectory.share_in_range(self._table, stopping.start, stopping.travel)
        return UNLIMITED if share == 1.0 else Allowance(stopping.share_that_stops_within(share), "position")


def joint_range(group: Group) -> tuple[Array, Array]:
    """Returns lower and upper positions far enough inside the limits that tracking error cannot carry a joint out."""
    return group.lower + group.tracking_at_rest, group.upper - group.tracking_at_rest
