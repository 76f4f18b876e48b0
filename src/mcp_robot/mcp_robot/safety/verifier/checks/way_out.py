"""Proves that a parked arm's links part slowly and fully from each other, or from a table that they overlap.

Each such pair must end with its full margin, in metres. The reach bound on its speed must be within `contact_speed`, in
m/s. The collision checks prove that on the way it goes deeper by `ESCAPE_ALLOWANCE` at most.

The arm really is in that posture, so either the shapes are too large there, or it rests on them.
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
