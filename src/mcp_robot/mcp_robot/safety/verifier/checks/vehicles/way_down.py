"""Samples a flight to check that the drone could always reach clear ground for an emergency landing.

The samples are 0.05 m apart, or further where the ground below is clear. The filter keeps the same rule on each tick.
"""

import itertools

import numpy as np

from mcp_robot.model.vehicles.landing import first_stranding, is_stranded, no_way_down
from mcp_robot.model.vehicles.route import corners_of
from mcp_robot.safety.verifier.checks.base import Check, Report
from mcp_robot.safety.verifier.motion import Motion


class WayDown(Check):
    name = "way_down"
    kinds = ("travel",)

    def run(self, motion: Motion) -> Report:
        (travel, state), obstacle_map = motion.journey, motion.obstacle_map
        corners = corners_of(travel)
        corners[0] = state.pose.position
        # The route's check refuses a corner that is not clear, and it may be very far off.
        if motion.robot.rotors is None or any(obstacle_map.room_at(corner).min() < 0.0 for corner in corners[1:]):
            return Report()
        if is_stranded(obstacle_map, corners[-1]):
            return Report((no_way_down(obstacle_map, corners[-1], "At the goal"),))
        for start, end in itertools.pairwise(corners):
            motion.checkpoint()
            if (position := first_stranding(obstacle_map, start, end)) is not None:
                return Report(
                    (no_way_down(obstacle_map, position, f"On the way, at {np.round(position, 2).tolist()}"),)
                )
        return Report()
