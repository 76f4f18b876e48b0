"""A check: the tool keeps pointing down, in planned motion and under a controller."""

import numpy as np

from mcp_robot import Check, Margin, Report, Violation

MOST_TILT = 0.8


class KeepLevel(Check):
    name = "keep_level"

    def run(self, motion):
        # The tool's z axis is the third column of its pose. Pointing down, its last entry is -1.
        tilt = float(np.arccos(np.clip(-motion.tool_poses[:, 2, 2], -1.0, 1.0)).max())
        if tilt <= MOST_TILT:
            return Report(margin=Margin(check=self.name, value=MOST_TILT - tilt, unit="rad"))
        message = f"The tool would tilt by {tilt:.2f} rad; the limit is {MOST_TILT}. Keep it pointing down."
        return Report([Violation(code="not_permitted", message=message, value=tilt, limit=MOST_TILT, unit="rad")])
