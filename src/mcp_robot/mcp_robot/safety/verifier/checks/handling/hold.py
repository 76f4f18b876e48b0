"""Checks that what the hand holds is known, and that it neither slides out nor pivots.

The grip force that friction needs, in newtons, is sampled along the motion. The grip must be `HOLD_SAFETY` times that.
"""

import itertools
import math

import numpy as np

from mcp_robot.contracts.execution import Margin
from mcp_robot.contracts.violations import Violation
from mcp_robot.contracts.world import SceneObject
from mcp_robot.model.geometry.deterministic_math import norm, norms
from mcp_robot.model.objects.containers import laden
from mcp_robot.model.objects.supports import RESTING_GAP, standing_objects
from mcp_robot.model.prediction import with_joints_at
from mcp_robot.safety.verifier.checks.base import Check, Report, slowing
from mcp_robot.safety.verifier.handling.hold import (
    HOLD_SAFETY,
    WEIGHING_LIFT,
    lasting_grip,
    load_on,
    must_be_weighed,
    not_weighed,
    reasons_to_stay,
)
from mcp_robot.safety.verifier.handling.load_under_way import judged_share, needed_grip
from mcp_robot.safety.verifier.motion import Motion

# A move that only sets an object down may raise it by this many metres on the way.
_LEVEL_WITHIN = 0.0002
# A load within the first of these metres of its support is dragged, if it goes sideways by the second.
_TOUCHING, _MOST_DRAGGED = 0.0003, 0.001
# A contact bears the load if the cosine between its normal and straight down is more than this.
_BENEATH = 0.5


class Hold(Check):
    name = "hold"
    kinds = ("move", "grip", "travel")
    follows_the_path = True

    def run(self, motion: Motion) -> Report:
        action, snapshot, item = motion.chunk.action, motion.snapshot, motion.gripped
        if action.kind != "grip" and (reasons := reasons_to_stay(motion.robot.safety, snapshot)):
            return Report(tuple(reasons))
        if item and motion.group.suction and action.kind == "move" and (dragged := self._dragged(motion)):
            return Report((dragged,))
        if item is None or self._sets_it_down(motion):
            return Report()
        if must_be_weighed(motion.group, item) and action.kind != "grip" and not self._stays_near(motion):
            return Report((not_weighed(item),))
        if (grip := lasting_grip(motion.group, motion.after_grip)) is None:
            return Report()
        return self._friction(motion, item, grip)

    @staticmethod
    def _stays_near(motion: Motion) -> bool:
        """Returns whether the held object stays within twice the weighing lift of where it starts."""
        track = motion.held_track
        return motion.chunk.action.kind != "travel" and bool(norms(track - track[0]).max() <= 2 * WEIGHING_LIFT)

    @staticmethod
    def _dragged(motion: Motion) -> Violation | None:
        """Refuses, by samples, to slide a cup's load along anything. The friction there would peel it off the cup."""
        scene, contacts, slid = motion.collision_scene, motion.contacts, 0.0
        pairs = np.flatnonzero(contacts.may_touch & (scene.roles[scene.first] == "held") & np.isfinite(contacts.depth))
        for before, x in itertools.pairwise(motion.samples()[0] if len(pairs) else ()):
            motion.checkpoint()
            gaps = scene.distances(frames := scene.place(x), pairs, _TOUCHING)
            if gaps.min() < _TOUCHING and scene.separation(frames, pair := pairs[gaps.argmin()])[1][2] < -_BENEATH:
                slid += norm((motion.kinematics.tool_pose(x) - motion.kinematics.tool_pose(before))[:2, 3])
            if slid > _MOST_DRAGGED:
                message = "{} would be dragged along {}, and peel off the cup. Lift it clear first."
                return Violation(
                    code="force_limit", message=message.format(*scene.names(pair)), bodies=scene.names(pair)
                )
        return None

    def _sets_it_down(self, motion: Motion) -> bool:
        """A grip that is too weak does no harm to what lies on its support, or is only lowered back on to it."""
        end = motion.after_grip
        if motion.chunk.action.kind != "grip":
            heights = motion.held_track[:, 2]
            if not self._stays_near(motion) or heights.max() > heights[0] + _LEVEL_WITHIN:
                return False
            end = with_joints_at(motion.bodies, end, motion.curve.end[motion.group.joint_columns])
        landing = end.held_object and standing_objects(end).landing(end.held_object)
        return bool(landing and landing.drop <= RESTING_GAP / 2 and landing.margin() > 0.0)

    def _friction(self, motion: Motion, item: SceneObject, grip: float) -> Report:
        load, samples = load_on(motion.kinematics, motion.after_grip, item), motion.samples()
        demands = load.demands(*samples)
        worst = demands[int(norms(demands).argmax())]
        needed = HOLD_SAFETY * norm(worst)
        if motion.chunk.action.travel:
            share = judged_share(motion.kinematics, motion.snapshot)
            needed = needed_grip(motion.kinematics, motion.snapshot, share)
        if needed <= grip:
            return Report((), Margin(check=self.name, value=grip - needed, unit="N", where=item.name))
        # A drive is judged at its slowest already.
        factor, advice = slowing(None if motion.chunk.action.travel else load.slowing(*samples, grip / HOLD_SAFETY))
        failure, remedy = load.failure(worst)
        advice += f" {'Or ' + remedy if advice else remedy.capitalize()}." if remedy else ""
        message = (
            f"{item.name} would {failure}: holding {laden(item, motion.snapshot.objects).mass:.3g} kg takes a grip of "
            f"{math.ceil(needed * 10) / 10:g} N, and it has {grip:.3g} N.{advice}"
        )
        violation = Violation(
            code="force_limit", message=message, bodies=(item.name,), value=needed, limit=grip, unit="N", slow_by=factor
        )
        return Report((violation,))
