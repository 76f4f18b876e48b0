"""Proves that no joint exceeds its velocity limit, in rad/s or m/s, from the polynomials' extrema."""

from mcp_robot.safety.verifier.checks.base import Check, Report, joint_report
from mcp_robot.safety.verifier.motion import Motion


class VelocityLimits(Check):
    name = "velocity_limit"

    def run(self, motion: Motion) -> Report:
        limits, peak = motion.group.velocity, motion.curve.derivative.peak()
        units = [f"{unit}/s" for unit in motion.group.units]
        return joint_report(
            motion, "velocity_limit", "moves at", units, peak, limits, peak[0][motion.group.joint_columns] / limits
        )
