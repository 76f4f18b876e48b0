"""Samples the tilt of a held object, in radians, and checks it against its `max_tilt`.

A liquid spills as much when its cup is accelerated sideways as when it is tilted, so both count.
"""

import math

import numpy as np

from mcp_robot.contracts.execution import Margin
from mcp_robot.contracts.violations import Violation
from mcp_robot.safety.verifier.checks.base import Check, Report, slowing
from mcp_robot.safety.verifier.handling.load_under_way import felt_tilt, judged_share
from mcp_robot.safety.verifier.handling.spilling import spills
from mcp_robot.safety.verifier.handling.tilt import LoadTilt
from mcp_robot.safety.verifier.motion import Motion

# A load that starts beyond its bound may end this many radians further, for the sensors' noise.
_NOISE = 2e-4


def _too_far(load: LoadTilt, tilt: float, how: str, factor: float | None = None) -> Report:
    name, (factor, advice) = load.item.name, slowing(factor)
    advice = advice or " Keep it upright" + ", or empty it with pour" * load.item.is_container + "."
    message = f"{name} would {how} by {tilt:.3f} rad, and its max_tilt is {load.max_tilt:g}.{advice}"
    details = {"bodies": (name,), "value": tilt, "limit": load.limit, "unit": "rad", "slow_by": factor}
    return Report((Violation.model_validate({"code": "unsupported", "message": message, **details}),))


def wedged_too_far(load: LoadTilt) -> Violation:
    name, tilt = load.item.name, load.at_start + load.wedged
    message = (
        f"The hinged jaw could tip {name} by {tilt:.2f} rad as it closes, and its max_tilt is {load.max_tilt:g}. "
        "Grip it from the side or by its rim, or give it a larger max_tilt."
    )
    return Violation(code="unsupported", message=message, bodies=(name,), value=tilt, limit=load.max_tilt, unit="rad")


class Tilt(Check):
    name = "tilt"
    kinds = ("move", "grip", "travel")
    follows_the_path = True

    def run(self, motion: Motion) -> Report:
        if motion.chunk.action.kind == "grip":
            load = LoadTilt.of(motion.kinematics, motion.after_grip) if motion.pinch else None
            return Report((wedged_too_far(load),)) if load and load.is_wedged_too_far else Report()
        if (load := LoadTilt.of(motion.kinematics, motion.snapshot)) is None:
            return Report()
        if motion.chunk.action.travel:
            share = judged_share(motion.kinematics, motion.snapshot)
            most = felt_tilt(motion.kinematics, motion.snapshot, load, share)
            return self._margin(load, most) if most <= load.limit else _too_far(load, most, "seem tilted, under way,")
        samples = motion.samples()
        tilts = load.tilts(samples[0])
        if motion.chunk.action.effect == "pour" and load.item.is_container:
            return Report(tuple(spills(motion, load.item, samples[0][tilts > load.limit])))
        if not (tilts.max() <= load.most and tilts[-1] <= max(load.limit, load.at_start + _NOISE)):
            return _too_far(load, float(tilts.max()), "be tilted")
        felt = load.felt(*samples)
        if not felt.max() <= load.most_felt:
            excess = (felt - tilts) / np.maximum(load.most_felt - tilts, 1e-6)
            return _too_far(load, float(felt.max()), "seem tilted, as it is accelerated,", math.sqrt(excess.max()))
        return self._margin(load, float(felt.max()))

    def _margin(self, load: LoadTilt, felt: float) -> Report:
        return Report((), Margin(check=self.name, value=load.most_felt - felt, unit="rad", where=load.item.name))
