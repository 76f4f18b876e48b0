"""Checks that a permitted contact stays within its force limit, in newtons.

The depth of the contact, in metres, is proven by conservative advancement. The force is a model: the arm is taken for a
spring, so the force is the depth times the arm's stiffness in N/m.
"""

from collections.abc import Iterator

import numpy as np

from mcp_robot.contracts.execution import Margin
from mcp_robot.contracts.violations import Violation
from mcp_robot.model.geometry.deterministic_math import dot
from mcp_robot.model.geometry.transforms import Array, Indices
from mcp_robot.safety.verifier.allowed_collisions import ESCAPE_ALLOWANCE
from mcp_robot.safety.verifier.checks.base import Check, Report, slowing
from mcp_robot.safety.verifier.continuous_collision import Hit, Sweep
from mcp_robot.safety.verifier.explain import look_ahead
from mcp_robot.safety.verifier.motion import Motion

_MOST_REPORTED = 4
_SLOWER = (1.5, 2.0, 3.0, 5.0, 10.0, 20.0)
# A contact has caught on an edge if the cosine between its first direction and a later one is less than this.
_SAME_SIDE = 0.7
# A contact is from above if the cosine between its direction and the vertical is at least this.
_FROM_ABOVE = 0.5
# Bodies that overlap by less than this many metres only graze.
_GRAZING = 2e-5


def _edges_met(motion: Motion) -> Iterator[Violation]:
    """Refuses, by samples, a contact that begins on one side of an edge and goes on beyond it.

    The overlap stays small all the while, as it is measured towards the nearest face. But a real tool would jam there.
    """
    scene, contacts = motion.collision_scene, motion.contacts
    pairs = np.flatnonzero(
        contacts.may_touch & np.isfinite(contacts.depth) & (contacts.deepest > 0.0) & ~contacts.is_loose
    )
    hits = Sweep(motion, pairs, np.minimum(contacts.at_start, 0.0) - _GRAZING, depth_only=True).advance().hits
    for hit in (hit for hit in hits if contacts.at_start[hit.pair] > 0.0):
        own, first = pairs[scene.name_keys[pairs] == scene.name_keys[hit.pair]], None
        for x in motion.samples()[0]:
            motion.checkpoint()
            gaps = scene.distances(frames := scene.place(x), own, contacts.full_margin[own])
            gap, normal = scene.separation(frames, own[gaps.argmin()])
            if gap > 0.0:
                first = normal
            elif gap < -_GRAZING and first is not None and dot(first, normal) < _SAME_SIDE:
                names = scene.names(hit.pair)
                message = "{} would catch on the edge of {}. Pass above it, and then come down on it.".format(*names)
                yield Violation(code="force_limit", message=message, bodies=names, time=hit.time)
                break
            else:
                first = first if gap >= -_GRAZING else None


def _held_against_a_side(motion: Motion) -> Iterator[Violation]:
    """Refuses, by samples, a held object that comes within the clearance of a fixed one other than from above.

    It could catch on an edge, and no grip is made to bear a push from the side.
    """
    scene, contacts = motion.collision_scene, motion.contacts
    is_held = scene.roles[scene.first] == "held"
    pairs = np.flatnonzero(is_held & contacts.may_touch & np.isfinite(contacts.depth) & ~contacts.is_loose)
    least = np.minimum(contacts.at_start - ESCAPE_ALLOWANCE, motion.group.safety.clearance)
    for x in motion.samples()[0] if len(pairs) and Sweep(motion, pairs, least, depth_only=True).advance().hits else ():
        motion.checkpoint()
        frames = scene.place(x)
        for pair in pairs[scene.distances(frames, pairs, contacts.full_margin[pairs]) < least[pairs]].tolist():
            gap, normal = scene.separation(frames, pair)
            if normal[2] > -_FROM_ABOVE:
                names, limit = scene.names(pair), float(least[pair])
                message = "{} would meet the side of {}. Keep further from it, or come down on its top.".format(*names)
                yield Violation(code="scene_collision", message=message, bodies=names, value=gap, limit=limit, unit="m")
                return


def _sliding_too_fast(motion: Motion, pairs: Indices, floor: Array) -> Iterator[Violation]:
    """Refuses a motion along something fragile, on which the arm could press too hard as it lags its command."""
    fragile = pairs[motion.contacts.is_fragile[pairs]]

    def hits(slowed_by: float) -> list[Hit]:
        return Sweep(motion, fragile, floor, depth_only=True, lags=1.0 / slowed_by).advance().hits

    for hit in hits(1.0)[:1]:
        names = motion.collision_scene.names(hit.pair)
        factor, advice = slowing(next((factor for factor in _SLOWER if not hits(factor)), None))
        message = f"{names[0]} could press on {names[1]} too hard as it lags. Keep further from it.{advice}"
        yield Violation(code="force_limit", message=message, bodies=names, time=hit.time, slow_by=factor)


class ContactForce(Check):
    name = "contact_force"
    kinds = ("move", "grip")
    follows_the_path = True

    def run(self, motion: Motion) -> Report:
        contacts = motion.contacts
        floor = contacts.floor(contacts.depth_at_max_force)
        pairs = np.flatnonzero(contacts.may_touch & (contacts.depth_at_max_force < contacts.depth))
        violations = [*_edges_met(motion), *_held_against_a_side(motion)]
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
        violations = violations or list(_sliding_too_fast(motion, pairs, floor))
        if sweep.tightest_pair < 0:
            return Report(tuple(violations))
        spare = min(sweep.least_slack * motion.group.arm.stiffness, float(contacts.max_force[sweep.tightest_pair]))
        where = " and ".join(motion.collision_scene.names(sweep.tightest_pair))
        return Report(tuple(violations), Margin(check=self.name, value=spare, unit="N", where=where))
