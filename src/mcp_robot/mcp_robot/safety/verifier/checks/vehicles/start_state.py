"""Checks that a vehicle is at rest before it or its arm moves, and that its state allows the travel.

The measured position must be within `tolerance + drift` metres of the planned start.
"""

import numpy as np

from mcp_robot.contracts.violations import Violation
from mcp_robot.model.geometry.deterministic_math import norm
from mcp_robot.model.vehicles.standstill import still_travelling
from mcp_robot.safety.verifier.checks.base import Check, Report
from mcp_robot.safety.verifier.motion import Motion


class Departure(Check):
    name = "departure"
    kinds = ("move", "grip", "travel")

    def run(self, motion: Motion) -> Report:
        vehicle, state, travel = motion.robot.vehicle, motion.snapshot.robot.vehicle, motion.chunk.action.travel
        if vehicle is None or state is None:
            return Report()
        violations = still_travelling(motion.robot, state)
        if travel is not None:
            violations += vehicle.objections(state, travel.skill)
            gap = norm([now - planned for now, planned in zip(state.pose.position, travel.start, strict=True)])
            if gap > (limit := vehicle.tolerance + vehicle.drift):
                message = f"It is {gap:.3f} m from where this was planned to begin. Submit it again."
                violations.append(Violation(code="discontinuity", message=message, value=gap, limit=limit, unit="m"))
            if travel.skill == "takeoff" and not state.airborne:
                violations += _off_the_ground(motion)
        return Report(tuple(violations))


def _off_the_ground(motion: Motion) -> list[Violation]:
    """Refuses a take-off if the landed drone's height estimate disagrees with the map.

    Such a drone would have the ground, the ceiling and every object wrong by as much.
    """
    obstacle_map, position = motion.obstacle_map, np.array(motion.journey[1].pose.position)
    error, limit = (
        obstacle_map.height_over_support(position),
        obstacle_map.vehicle.tolerance + obstacle_map.vehicle.drift,
    )
    if abs(error) <= limit:
        return []
    message = (
        f"The drone has landed, but reports z = {position[2]:.2f} m, where the map has it stand at "
        f"{position[2] - error:.2f}. Have its autopilot restarted on the ground, or `ground_height` corrected."
    )
    return [Violation(code="not_permitted", message=message, value=abs(error), limit=limit, unit="m")]
