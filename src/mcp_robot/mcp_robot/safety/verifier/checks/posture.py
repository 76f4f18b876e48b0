"""Checks that uncommanded joints which carry the tool or a camera are where the profile has them, in rad or m."""

from mcp_robot.model.posture import displaced_frames, posture_of
from mcp_robot.safety.verifier.checks.base import Check, Report
from mcp_robot.safety.verifier.motion import Motion


class Posture(Check):
    name = "posture"
    kinds = ("move", "grip")

    def run(self, motion: Motion) -> Report:
        return Report(tuple(displaced_frames(motion.group, posture_of(motion.snapshot.robot))))
