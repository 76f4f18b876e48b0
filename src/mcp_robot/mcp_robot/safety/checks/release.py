"""An object that is let go comes to rest, and neither it nor anything under it is harmed."""

from mcp_robot.contracts.execution import Margin
from mcp_robot.safety.checks.base import Check, Report
from mcp_robot.safety.motion import Motion
from mcp_robot.safety.release import ReleaseSite

# Fingers squeeze only while they are told to close further than they can. Within this of the object, they may let go.
_SQUEEZE_TRAVEL = 0.005


class Release(Check):
    name = "release"
    kinds = ("grip",)

    def run(self, motion: Motion) -> Report:
        snapshot, width = motion.snapshot, motion.chunk.action.width
        held = snapshot.held_object
        if held is None or not width or width <= snapshot.robot.gripper_width - _SQUEEZE_TRAVEL:
            return Report()
        site = ReleaseSite(motion.robot.safety, snapshot, held.name)
        if hazards := site.hazards(held, snapshot.robot.supported):
            cause = f"A width of {width:g} m may let go; ask for 0 to keep hold. " if motion.gripped else ""
            return Report(tuple(hazard.but(message=cause + hazard.message) for hazard in hazards))
        landing = site.landing(held)
        assert landing is not None
        spare = max(site.harmless_drop(landing) - landing.drop, 0.0)
        return Report((), Margin(check=self.name, value=spare, unit="m", where=held.name))
