"""Checks exactly that the trajectory's first point is near the joints' start positions, in rad or m.

The limit is `MAX_GAP`, or `step_tolerance` if the point is due within one control period.
"""

import numpy as np

from mcp_robot.contracts.execution import Margin
from mcp_robot.contracts.violations import Violation
from mcp_robot.model.parts.tolerances import MAX_GAP
from mcp_robot.safety.verifier.checks.base import ROUNDING, Check, Report
from mcp_robot.safety.verifier.motion import Motion


class Continuity(Check):
    name = "discontinuity"

    def run(self, motion: Motion) -> Report:
        group, trajectory = motion.group, motion.chunk.trajectory
        assert trajectory is not None
        measured = motion.start[group.joint_columns]
        gaps = np.abs(np.array(trajectory.positions[: len(measured)]) - measured)
        # A first point that is already due gets no lead-in: the controller jumps to it.
        jumps = trajectory.times[0] <= group.arm.control_period
        limit = group.safety.step_tolerance if jumps else MAX_GAP
        reason = ", because the controller would close the gap in one step" if jumps else ""
        violations = tuple(
            Violation(
                code="discontinuity",
                message=f"{group.joint_names[joint]} is at {measured[joint]:.6f}, and the first point is "
                f"{gaps[joint]:.4g} {group.units[joint]} away. The most is {limit:g}{reason}. "
                "Start from the measured state.",
                joint=group.joint_names[joint],
                time=trajectory.times[0],
                value=float(gaps[joint]),
                limit=limit,
                unit=group.units[joint],
            )
            for joint in np.flatnonzero(gaps > limit + ROUNDING).tolist()
        )
        worst = int(gaps.argmax())
        margin = Margin(
            check=self.name, value=limit - float(gaps[worst]), unit=group.units[worst], where=group.joint_names[worst]
        )
        return Report(violations, margin)
