"""From every point of a flight, a way leads to clear ground. Sampled; the filter keeps the same rule on each tick."""

import itertools

import numpy as np

from mcp_robot.model.landing import first_stranding, is_stranded, no_way_down
from mcp_robot.model.route import corners_of
from mcp_robot.safety.checks.base import Check, Report
from mcp_robot.safety.motion import Motion


class WayDown(Check):
    name = "way_down"
    kinds = ("travel",)

    def run(self, motion: Motion) -> Report:
        (travel, state), terrain = motion.journey, motion.terrain
        corners = corners_of(travel)
        corners[0] = state.pose.position
        # The route's check refuses a corner that is not clear, and it may be very far off.
        if motion.robot.rotors is None or any(terrain.room_at(corner).min() < 0.0 for corner in corners[1:]):
            return Report()
        if is_stranded(terrain, corners[-1]):
            return Report((no_way_down(terrain, corners[-1], "At the goal"),))
        for start, end in itertools.pairwise(corners):
            motion.checkpoint()
            if (position := first_stranding(terrain, start, end)) is not None:
                return Report((no_way_down(terrain, position, f"On the way, at {np.round(position, 2).tolist()}"),))
        return Report()
