"""Samples the tool point's position, in metres in the base frame, and checks that it stays in the profile's box."""

import numpy as np

from mcp_robot.contracts.execution import Margin
from mcp_robot.contracts.violations import Violation
from mcp_robot.safety.verifier.checks.base import ROUNDING, Check, Report
from mcp_robot.safety.verifier.motion import Motion

# The box is shrunk by this many metres. The tests hold the error of Motion.dynamics to a tenth of it.
SAMPLING_MARGIN = 0.001
# A tool that starts outside may come back, and may first stray by no more than measurement noise.
_NOISE = 5e-5


class WorkspaceBounds(Check):
    name = "workspace"
    follows_the_path = True

    def run(self, motion: Motion) -> Report:
        arm, positions = motion.group.arm, motion.tool_track[0]
        violations, spares = [], []
        for sign, bounds in ((-1.0, arm.workspace.lower), (1.0, arm.workspace.upper)):
            for axis, bound in enumerate(bounds):
                limit = bound - sign * SAMPLING_MARGIN
                spare = sign * (limit - positions[:, axis])
                worst = int(np.argmin(spare))
                spares.append(float(spare[worst]))
                # It may not end any further out, or many small moves could creep away.
                if not (spare[worst] >= min(0.0, spare[0] - _NOISE) and spare[-1] >= min(0.0, spare[0] - ROUNDING)):
                    value, time = float(positions[worst, axis]), float(motion.sample_times[worst])
                    violations.append(
                        Violation(
                            code="workspace",
                            message=f"{arm.tool_frame} reaches {'xyz'[axis]} = {value:.4f} m at t = {time:.3f} s; "
                            f"the workspace ends at {limit:.4f}.",
                            bodies=(arm.tool_frame,),
                            time=time,
                            value=value,
                            limit=limit,
                            unit="m",
                        )
                    )
        return Report(tuple(violations), Margin(check=self.name, value=min(spares), unit="m", where=arm.tool_frame))
