"""A parked arm's links that overlap each other or their table may only part from them: slowly, and all the way.

The arm really is in that posture, so the shapes are too large there, or it rests on them.
The collision checks prove that they never go deeper.
"""

import numpy as np

from mcp_robot.contracts.violations import Violation
from mcp_robot.safety.verifier.checks.base import Check, Report, slowing
from mcp_robot.safety.verifier.motion import Motion


class WayOut(Check):
    name = "way_out"
    follows_the_path = True

    def run(self, motion: Motion) -> Report:
        collision_scene, contacts = motion.collision_scene, motion.contacts
        if not len(pairs := np.flatnonzero(contacts.resting)):
            return Report()
        gaps = collision_scene.distances(collision_scene.place(motion.curve.end), pairs, contacts.full_margin[pairs])
        if (still := gaps < contacts.full_margin[pairs]).any():
            names = collision_scene.names(pairs[still][0])
            message = (
                f"{names[0]} rests on {names[1]}, and the next move must part them. A move to a named target does."
            )
            return Report((Violation(code=collision_scene.code_of(pairs[still][0]), message=message, bodies=names),))
        speeds = (collision_scene.reach[pairs] @ motion.cells.derivative.magnitudes.T).max(axis=1)
        if (fastest := float(speeds.max())) <= (limit := motion.robot.safety.contact_speed):
            return Report()
        names, (factor, advice) = collision_scene.names(pair := pairs[speeds.argmax()]), slowing(fastest / limit)
        message = f"{names[0]} rests on {names[1]}, so it may leave at only {limit:g} m/s.{advice}"
        violation = Violation(
            code=collision_scene.code_of(pair),
            message=message,
            bodies=names,
            value=fastest,
            limit=limit,
            unit="m/s",
            slow_by=factor,
        )
        return Report((violation,))
