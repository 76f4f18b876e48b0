"""Proves that every joint stays within its position limits, in rad or m, from the polynomials' extrema.

A joint that starts beyond a limit may go no further out than its measured velocity takes it in 0.1 s at most.
"""

import numpy as np

from mcp_robot.contracts.execution import Margin
from mcp_robot.contracts.violations import Violation
from mcp_robot.model.implausible_positions import far_beyond_limits
from mcp_robot.safety.verifier.checks.base import ROUNDING, Check, Report
from mcp_robot.safety.verifier.motion import Motion


class PositionLimits(Check):
    name = "position_limit"

    def run(self, motion: Motion) -> Report:
        group, start = motion.group, motion.start[motion.group.joint_columns]
        if implausible := far_beyond_limits(group, start):
            return Report(implausible)
        least, least_time, greatest, greatest_time = (values[group.joint_columns] for values in motion.curve.extremes())
        # A joint that rests on its limit can be measured just beyond it, still drifting outwards.
        drift = np.array(motion.snapshot.robot.velocities) * min(float(motion.curve.lengths[0]), 0.1)
        violations, margins = [], []
        for sign, values, times, limits in (
            (-1, least, least_time, group.lower),
            (1, greatest, greatest_time, group.upper),
        ):
            spare = sign * (limits - values)
            excused = np.maximum(sign * (start - limits) + np.maximum(sign * drift, 0.0), 0.0)
            for joint in np.flatnonzero(~(spare >= -excused - ROUNDING)).tolist():
                name, unit = group.joint_names[joint], group.units[joint]
                value, limit, time = float(values[joint]), float(limits[joint]), float(times[joint])
                message = f"{name} reaches {value:.6g} {unit} at t = {time:.3f} s; its limit is {limit:g}."
                violations.append(
                    Violation(
                        code="position_limit",
                        message=message,
                        joint=name,
                        time=time,
                        value=value,
                        limit=limit,
                        unit=unit,
                    )
                )
            margins += [(float(value), joint) for joint, value in enumerate(spare) if np.isfinite(value)]
        if not margins:
            return Report(tuple(violations))
        value, joint = min(margins)
        return Report(
            tuple(violations),
            Margin(check=self.name, value=value, unit=group.units[joint], where=group.joint_names[joint]),
        )
