"""Samples the zero moment point (ZMP) along the motion, to check that a standing robot keeps its balance.

The score has no unit: it is the ZMP's distance to the support polygon's edge, over that of the polygon's centre. It
must be at least the stance's `min_score` plus `SAMPLING_MARGIN`.
"""

import numpy as np

from mcp_robot.contracts.execution import Margin
from mcp_robot.contracts.violations import Violation
from mcp_robot.model.zmp import Balance
from mcp_robot.safety.verifier.checks.base import Check, Report, slowing
from mcp_robot.safety.verifier.motion import Motion

# This is added to the least score. The tests hold the error of Motion.dynamics to a tenth of it.
SAMPLING_MARGIN = 0.005
_SLOW_DOWNS = 1.05 ** np.arange(1, 80)


class Stability(Check):
    name = "unstable"
    follows_the_path = True

    def run(self, motion: Motion) -> Report:
        stance = motion.robot.stance
        if stance is None:
            return Report(margin=Margin(check=self.name, value=None, where="not applicable: the base is fixed"))
        balance = Balance(motion.inertias, stance)
        reactions = balance.reactions(motion.dynamics)
        along = balance.scores(reactions)
        score, time, limit = (
            float(along.min()),
            float(motion.sample_times[along.argmin()]),
            stance.min_score + SAMPLING_MARGIN,
        )
        margin = Margin(check=self.name, value=score - limit, unit="score", where=motion.robot.profile.base_frame)
        if score >= limit:
            return Report((), margin)
        # All but gravity's share falls with the square of the speed.
        standing = balance.reactions(motion.statics)
        cures = (k for k in _SLOW_DOWNS if balance.scores(standing + (reactions - standing) / k**2).min() >= limit)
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
