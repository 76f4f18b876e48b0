"""Checks that the vacuum is switched on only where the cup seals on what it may hold.

A cup that sucked at nothing would take hold of the next thing that it met, with no check of that.
"""

from mcp_robot.contracts.violations import Violation
from mcp_robot.model.objects.seal import Cup
from mcp_robot.model.parts.suction import VACUUM_ON
from mcp_robot.safety.verifier.checks.base import Check, Report
from mcp_robot.safety.verifier.handling.hold import FRAGILE_SHARE
from mcp_robot.safety.verifier.motion import Motion


class Sealing(Check):
    name = "sealing"
    kinds = ("grip",)

    def run(self, motion: Motion) -> Report:
        suction, snapshot = motion.group.suction, motion.snapshot
        if suction is None or motion.chunk.action.width != VACUUM_ON or snapshot.robot.held:
            return Report()
        cup, item = Cup(motion.bodies, snapshot), motion.gripped
        # What the agent has declared may not be there, and so covers nothing.
        cover = item if item and not item.added_by_agent else None
        touched = [other.name for other in cup.near if other != item and cup.touches(other, cover)]
        if item is None:
            cause = f"would not seal on {touched[0]}, or may not hold it" if touched else "is on nothing"
            message = (
                f"The cup {cause}. Bring all of its lip on to a flat side of a graspable object, with the tool "
                f"{suction.stroke / 2:g} m from it, as pick does."
            )
            return Report((Violation(code="not_permitted", message=message, bodies=(suction.link, *touched[:1])),))
        if touched:
            message = f"The cup could take hold of {touched[0]} in place of {item.name}. Seal where that is not."
            return Report((Violation(code="not_permitted", message=message, bodies=(item.name, touched[0])),))
        if item.max_force and suction.max_force > (limit := round(FRAGILE_SHARE * item.max_force, 9)):
            message = (
                f"{item.name} may be held with {limit:g} N, and the cup cannot suck with less than its full force."
            )
            details = {"bodies": (suction.link, item.name), "value": suction.max_force, "limit": limit, "unit": "N"}
            return Report((Violation.model_validate({"code": "force_limit", "message": message, **details}),))
        return Report()
