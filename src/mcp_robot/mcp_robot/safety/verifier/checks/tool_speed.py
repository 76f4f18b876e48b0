"""Samples the tool point's speed, in m/s, and checks it against the limit less a margin of 1 %."""

from mcp_robot.contracts.execution import Margin
from mcp_robot.contracts.violations import Violation
from mcp_robot.safety.verifier.checks.base import Check, Report, slowing
from mcp_robot.safety.verifier.motion import Motion

# This share of the limit is kept spare. The tests hold the error of Motion.dynamics to a tenth of it.
SAMPLING_MARGIN = 0.01


class ToolSpeed(Check):
    name = "tool_speed_limit"
    follows_the_path = True

    def run(self, motion: Motion) -> Report:
        tool, speeds = motion.group.tool_frame, motion.tool_track[1]
        value, time = float(speeds.max()), float(motion.sample_times[speeds.argmax()])
        limit = motion.group.arm.tool_speed * (1.0 - SAMPLING_MARGIN)
        margin = Margin(check=self.name, value=limit - value, unit="m/s", where=tool)
        if value <= limit:
            return Report((), margin)
        factor, advice = slowing(value / limit)
        violation = Violation(
            code="tool_speed_limit",
            message=f"{tool} moves at {value:.4g} m/s at t = {time:.3f} s; the limit is {limit:.4g}.{advice}",
            bodies=(tool,),
            time=time,
            value=value,
            limit=limit,
            unit="m/s",
            slow_by=factor,
        )
        return Report((violation,), margin)
