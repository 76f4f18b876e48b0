"""Proves that a route stays inside the geofence and keeps the vehicle's margin, in metres, from every obstacle.

Each straight leg is proven by conservative advancement. A vehicle that starts inside a margin may go no deeper, and a
landing may reach the ground. For `navigate_to` a navigator picks the way, so only the start and the goal are checked.
The planned duration must be within `max_duration` seconds.
"""

import itertools

import numpy as np

from mcp_robot.contracts.execution import Margin
from mcp_robot.contracts.violations import Violation
from mcp_robot.model.vehicles.route import corners_of, duration_of
from mcp_robot.safety.verifier.checks.base import Check, Report
from mcp_robot.safety.verifier.motion import Motion


class Route(Check):
    name = "route"
    kinds = ("travel",)

    def run(self, motion: Motion) -> Report:
        (travel, state), obstacle_map = motion.journey, motion.obstacle_map
        corners, landing = corners_of(travel), travel.skill == "land"
        corners[0] = state.pose.position
        violations = obstacle_map.breaches_at(corners[-1], "At the goal", landing)
        if (cut := obstacle_map.overlap(obstacle_map.planes(corners[0])[1])) is not None:
            violations.append(obstacle_map.breach(cut, corners[0], "At the start already"))
        if not violations and travel.skill != "navigate_to":
            for corner in corners[1:-1]:
                violations += obstacle_map.breaches_at(corner, "At a corner")
            for start, end in itertools.pairwise([] if violations else corners):
                motion.checkpoint()
                if hit := obstacle_map.first_breach(start, end, landing):
                    violations.append(obstacle_map.breach(*hit, f"On the way, at {np.round(hit[1], 2).tolist()}"))
        seconds, longest = duration_of(obstacle_map.vehicle, motion.chunk.action), obstacle_map.vehicle.max_duration
        if not violations and seconds > longest:
            message = f"It would take {seconds:.0f} s; the most is {longest:g}. Go faster, or in stages."
            violations.append(Violation(code="too_large", message=message, value=seconds, limit=longest, unit="s"))
        room = obstacle_map.room_at(corners[-1], landing)
        where = f"{obstacle_map.barriers[int(room.argmin())].name}, at the goal"
        return Report(tuple(violations), Margin(check=self.name, value=float(room.min()), unit="m", where=where))
