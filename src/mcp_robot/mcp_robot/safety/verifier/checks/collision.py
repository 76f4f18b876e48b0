"""Proves by conservative advancement that each pair of bodies keeps its margin, in metres, along the whole curve.

allowed_collisions.py gives the margins and the permitted contacts. continuous_collision.py has the proof.
"""

from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from mcp_robot.contracts.execution import Margin
from mcp_robot.contracts.violations import Code, Violation
from mcp_robot.model.geometry.transforms import Indices
from mcp_robot.safety.verifier.checks.base import Check, Report
from mcp_robot.safety.verifier.continuous_collision import Sweep
from mcp_robot.safety.verifier.explain import collision
from mcp_robot.safety.verifier.motion import Motion

# Only the earliest collisions are reported, as explaining each one means sampling the curve again.
_MOST_REPORTED = 8
# A pair that starts inside its margin may end this many metres closer, for the sensors' noise.
_MEASUREMENT_NOISE = 5e-5
# Rounding a snapshot's poses can change a distance by this many metres.
_ROUNDING = 2e-6


class _Collision(Check):
    name: ClassVar[Code]
    kinds = ("move", "grip")
    follows_the_path = True

    @abstractmethod
    def pairs(self, motion: Motion) -> Indices: ...

    def run(self, motion: Motion) -> Report:
        pairs, floor = self.pairs(motion), motion.contacts.floor(motion.contacts.depth)
        sweep = Sweep(motion, pairs, floor).advance()
        hits = sweep.hits[:_MOST_REPORTED]
        violations = [collision(motion.collision_scene.code_of(hit.pair), motion, hit, floor) for hit in hits]
        violations = violations or list(self._ending_closer(motion, pairs))
        if sweep.tightest_pair < 0:
            return Report(tuple(violations))
        where = " and ".join(motion.collision_scene.names(sweep.tightest_pair))
        return Report(tuple(violations), Margin(check=self.name, value=sweep.least_slack, unit="m", where=where))

    def _ending_closer(self, motion: Motion, pairs: Indices) -> Iterator[Violation]:
        """Refuses a pair that starts inside its margin, or at its contact's limit, and would end closer.

        Without this, one motion after another could spend the allowance for leaving a margin, and creep in.
        """
        collision_scene, contacts = motion.collision_scene, motion.contacts
        touching = contacts.may_touch & (contacts.floor(contacts.deepest) < -contacts.deepest)
        pairs = pairs[(contacts.escaping | touching)[pairs]]
        if not len(pairs):
            return
        out_of_margin = np.minimum(contacts.at_start + contacts.relief - _MEASUREMENT_NOISE, contacts.full_margin)
        needed = np.where(touching, np.minimum(contacts.at_start, -contacts.deepest) - _ROUNDING, out_of_margin)[pairs]
        distances, reliefs, _ = contacts.measured(motion.curve.end, pairs, needed)
        needed -= reliefs
        for index in np.flatnonzero(distances < needed)[:_MOST_REPORTED].tolist():
            names = collision_scene.names(pairs[index])
            where = "against" if touching[pairs[index]] else "inside its margin from"
            yield Violation(
                code=collision_scene.code_of(pairs[index]),
                message=f"{names[0]} starts {where} {names[1]} and would end closer. Move away from it.",
                bodies=names,
                time=motion.curve.duration,
                value=float(distances[index]),
                limit=float(needed[index]),
                unit="m",
            )


class SelfCollision(_Collision):
    name = "self_collision"

    def pairs(self, motion: Motion) -> Indices:
        return np.flatnonzero(~motion.collision_scene.with_object)


class SceneCollision(_Collision):
    name = "scene_collision"

    def pairs(self, motion: Motion) -> Indices:
        return np.flatnonzero(motion.collision_scene.with_object)
