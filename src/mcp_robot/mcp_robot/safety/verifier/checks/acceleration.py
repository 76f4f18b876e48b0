"""Proves that no joint exceeds its acceleration limit, in rad/s^2 or m/s^2, from the polynomials' extrema."""

import numpy as np

from mcp_robot.safety.verifier.checks.base import Check, Report, joint_report
from mcp_robot.safety.verifier.motion import Motion


class AccelerationLimits(Check):
    name = "acceleration_limit"

    def run(self, motion: Motion) -> Report:
        limits, peak = motion.group.acceleration, motion.curve.derivative.derivative.peak()
        units = [f"{unit}/s^2" for unit in motion.group.units]
        slow_by = np.sqrt(peak[0][motion.group.joint_columns] / limits)
        return joint_report(motion, "acceleration_limit", "accelerates at", units, peak, limits, slow_by)
