"""A standing robot keeps its balance, judged by the zero moment point (ZMP). Sampled, with a margin.

The score is the ZMP's distance to the support polygon's edge, over that of the polygon's centre.
"""

import numpy as np
import pinocchio as pin

from mcp_robot.contracts.execution import Margin
from mcp_robot.contracts.violations import Violation
from mcp_robot.model.profile import Stance
from mcp_robot.model.transforms import GRAVITY, Array
from mcp_robot.safety.checks.base import Check, Report, slowing
from mcp_robot.safety.motion import Motion

# Of the score. The tests hold the error of Motion.sample to a tenth of it.
SAMPLING_MARGIN = 0.005
_SLOW_DOWNS = 1.05 ** np.arange(1, 80)


def ground_reactions(motion: Motion, stance: Stance, still: bool = False) -> Array:
    """At each sample: the ground's upward force times the ZMP's x and y, then that force."""
    # With a fixed base, Pinocchio would leave the base's own mass out.
    model = motion.loaded(motion.kinematics.floating_model)
    data, weight = model.createData(), pin.computeTotalMass(model) * GRAVITY
    base, base_at_rest = pin.neutral(model)[:7], np.zeros(6)

    def reaction(q: Array, v: Array, a: Array) -> Array:
        v, a = (np.concatenate([base_at_rest, 0.0 * rates if still else rates]) for rates in (v, a))
        change = pin.computeCentroidalMomentumTimeVariation(model, data, np.concatenate([base, q]), v, a)
        (fx, fy, fz), (mx, my, _), (x, y, z) = change.linear, change.angular, data.com[0]
        up, height = fz + weight, z - stance.ground_height
        return np.array([x * up - height * fx - my, y * up - height * fy + mx, up])

    return motion.sample(reaction)


def scores(reactions: Array, stance: Stance) -> Array:
    corners = np.array(stance.support_polygon)
    following = np.roll(corners, -1, axis=0)
    inwards = (following - corners) @ np.array([[0.0, 1.0], [-1.0, 0.0]])
    inwards /= np.linalg.norm(inwards, axis=1, keepdims=True)
    areas = corners[:, 0] * following[:, 1] - corners[:, 1] * following[:, 0]
    centre = areas @ (corners + following) / (3.0 * areas.sum())

    def distance_to_edge(points: Array) -> Array:
        return np.asarray((points @ inwards.T - (corners * inwards).sum(axis=1)).min(axis=-1))

    # Feet that would leave the ground have no ZMP at all.
    lifted = reactions[:, 2] <= 0.0
    points = reactions[:, :2] / np.where(lifted, 1.0, reactions[:, 2])[:, None]
    return np.where(lifted, -1.0, distance_to_edge(points) / distance_to_edge(centre))


class Stability(Check):
    name = "unstable"
    follows_the_path = True

    def run(self, motion: Motion) -> Report:
        stance = motion.robot.stance
        if stance is None:
            return Report(margin=Margin(check=self.name, value=None, where="not applicable: the base is fixed"))
        reactions = ground_reactions(motion, stance)
        along = scores(reactions, stance)
        score, time, limit = (
            float(along.min()),
            float(motion.sample_times[along.argmin()]),
            stance.min_score + SAMPLING_MARGIN,
        )
        margin = Margin(check=self.name, value=score - limit, unit="score", where=motion.robot.profile.base_frame)
        if score >= limit:
            return Report((), margin)
        # All but gravity's share falls with the square of the speed.
        standing = ground_reactions(motion, stance, still=True)
        cures = (k for k in _SLOW_DOWNS if scores(standing + (reactions - standing) / k**2, stance).min() >= limit)
        factor, advice = slowing(next(cures, None))
        violation = Violation(
            code="unstable",
            message=f"The stability score falls to {score:.2f} at t = {time:.3f} s; the least is {limit:g}.{advice}",
            bodies=(motion.robot.profile.base_frame,),
            time=time,
            value=score,
            limit=limit,
            unit="score",
            slow_by=factor,
        )
        return Report((violation,), margin)
