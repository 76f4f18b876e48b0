"""Checks that a drone has the charge for its flight, a landing and its reserve. A landing is never refused for this.

The charge is a fraction of a full battery. The need is estimated from the flight's duration, and is not proven.
"""

import numpy as np

from mcp_robot.contracts.execution import Margin
from mcp_robot.contracts.violations import Violation
from mcp_robot.model.vehicles.landing import seconds_aside
from mcp_robot.model.vehicles.route import duration_of
from mcp_robot.safety.verifier.checks.base import Check, Report
from mcp_robot.safety.verifier.motion import Motion

# The planned duration is multiplied by this, as the filter slows a flight near obstacles.
_LONGER = 1.5


class Battery(Check):
    name = "battery"
    kinds = ("travel",)

    def run(self, motion: Motion) -> Report:
        (travel, state), rotors = motion.journey, motion.robot.rotors
        if rotors is None or travel.skill == "land":
            return Report()
        if state.battery is None:
            return Report((Violation(code="stale_state", message="The autopilot reports no battery level."),))
        seconds = _LONGER * duration_of(rotors, motion.chunk.action) + seconds_aside(
            motion.obstacle_map, np.array(travel.goal)
        )
        needed = rotors.battery_needed(seconds, travel.goal[2])
        margin = Margin(check=self.name, value=state.battery - needed, unit="of the battery", where="after landing")
        # A goal beyond the geofence or inside a margin is left to the route's check, as any battery may be too small.
        if state.battery >= needed or motion.obstacle_map.room_at(np.array(travel.goal)).min() < 0.0:
            return Report((), margin)
        message = f"The battery is at {state.battery:.0%}; this flight, a landing and the reserve need {needed:.0%}."
        message += " Land now." if state.airborne else ""
        violation = Violation(code="not_permitted", message=message, value=state.battery, limit=needed, unit="battery")
        return Report((violation,), margin)
