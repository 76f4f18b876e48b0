"""Checks that a permitted contact stays within its force limit, in newtons.

The depth of the contact, in metres, is proven by conservative advancement. The force is a model: the arm is taken for a
spring, so the force is the depth times the arm's stiffness in N/m.
"""

import numpy as np

from mcp_robot.contracts.execution import Margin
from mcp_robot.contracts.violations import Violation
from mcp_robot.safety.verifier.checks.base import Check, Report
from mcp_robot.safety.verifier.continuous_collision import Sweep
from mcp_robot.safety.verifier.explain import look_ahead
from mcp_robot.safety.verifier.motion import Motion

_MOST_REPORTED = 4


class ContactForce(Check):
    name = "contact_force"
    kinds = ("move", "grip")
    follows_the_path = True

    def run(self, motion: Motion) -> Report:
        contacts = motion.contacts
        floor = contacts.floor(contacts.depth_at_max_force)
        pairs = np.flatnonzero(contacts.may_touch & (contacts.depth_at_max_force < contacts.depth))
        violations = []
        sweep = Sweep(motion, pairs, floor, depth_only=True).advance()
        for hit in sweep.hits[:_MOST_REPORTED]:
            names, limit = motion.collision_scene.names(hit.pair), float(contacts.max_force[hit.pair])
            force = max(-look_ahead(motion, hit, floor).closest * motion.group.arm.stiffness, limit)
            message = f"{names[0]} would press on {names[1]} with {force:.0f} N after t = {hit.time:.3f} s"
            if (gap := floor[hit.pair]) > 0.0:
                message = f"{names[0]} could press on {names[1]} too hard, unless it stays {gap:.4f} m above it"
            violations.append(
                Violation(
                    code="force_limit",
                    message=f"{message}; the limit is {limit:g} N.",
                    bodies=names,
                    time=hit.time,
                    value=force,
                    limit=limit,
                    unit="N",
                )
            )
        if sweep.tightest_pair < 0:
            return Report(tuple(violations))
        spare = min(sweep.least_slack * motion.group.arm.stiffness, float(contacts.max_force[sweep.tightest_pair]))
        where = " and ".join(motion.collision_scene.names(sweep.tightest_pair))
        return Report(tuple(violations), Margin(check=self.name, value=spare, unit="N", where=where))
