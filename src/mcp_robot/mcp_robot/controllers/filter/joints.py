"""Each joint's own limits: position, velocity and acceleration."""

import numpy as np

from mcp_robot.controllers.abi import PERIOD
from mcp_robot.controllers.channels import SPEED_SHARE, joint_range
from mcp_robot.controllers.filter.ray import UNLIMITED, Allowance, Ray
from mcp_robot.model.robot import Robot
from mcp_robot.model.transforms import Array

# Of the acceleration limits, for commands and braking. Acceleration can jump from tick to tick, and the
# servos then overshoot: more with a payload that they do not know, and most on a body that rocks on its feet.
_FREE_SHARE, _CARRYING_SHARE, _STANDING_SHARE = 0.8, 0.5, 0.15
# The check on the grip sees the hand's acceleration but not its spin, which can work a held object loose.
_CARRYING_SPEED_SHARE = 0.5
# A command that another rule has slowed may need a little more.
_SLOWED_EXTRA = 1.1
_ROUNDING = 1e-9


class JointLimits:
    def __init__(self, robot: Robot, carrying: bool) -> None:
        self._lower, self._upper = joint_range(robot)
        self._speed = (_CARRYING_SPEED_SHARE if carrying else SPEED_SHARE) * robot.velocity
        share = _STANDING_SHARE if robot.stance else _CARRYING_SHARE if carrying else _FREE_SHARE
        self.acceleration = share * robot.acceleration
        self._largest_change = _SLOWED_EXTRA * self.acceleration * PERIOD

    def _room(self, position: Array, direction: Array) -> Array:
        return np.asarray(np.maximum(np.where(direction > 0.0, self._upper - position, position - self._lower), 0.0))

    def clamp(self, braking: Ray, velocity: Array, wanted: Array, together: bool, causes: set[str]) -> Array:
        """The velocity nearest to `wanted` that may follow `velocity`. `together` keeps the joints in proportion."""

        def within(values: Array, caps: Array, cause: str) -> Array:
            sizes = np.abs(values)
            over = sizes > caps
            if not over.any():
                return values
            if (sizes > caps + _ROUNDING).any():
                causes.add(cause)
            return np.asarray(values * (caps[over] / sizes[over]).min() if together else np.clip(values, -caps, caps))

        wanted = within(wanted, self._speed, "velocity")
        # Slowing this early, a joint comes up to its limit without making the others brake.
        wanted = within(wanted, self._room(braking.start, wanted) / (PERIOD * (braking.ticks + 3)), "position")
        change = wanted - velocity
        possible = within(change, self.acceleration * PERIOD, "acceleration")
        return wanted if possible is change else velocity + possible

    def can_change(self, velocity: Array, to: Array) -> bool:
        return bool((np.abs(to - velocity) <= self._largest_change).all())

    def allowance(self, ray: Ray) -> Allowance:
        travel, room = np.abs(ray.travel), self._room(ray.start, ray.velocity)
        over = travel > room
        if not over.any():
            return UNLIMITED
        return Allowance(ray.share_that_stops_within(float((room[over] / travel[over]).min())), "position")
