"""Samples the joint torques, in N*m or N, and checks them against their limits less a margin of 1 %.

They come from inverse dynamics (RNEA) of the arm with its payload, plus the forces of contacts and pushes.
"""

import numpy as np

from mcp_robot.kernels.rnea import TORQUES
from mcp_robot.safety.verifier.checks.base import Check, Report, joint_report
from mcp_robot.safety.verifier.contact_torque import contact_torques
from mcp_robot.safety.verifier.motion import Motion

# This share of each limit is kept spare. The tests hold the error of Motion.dynamics to a tenth of it.
SAMPLING_MARGIN = 0.01


class TorqueLimits(Check):
    name = "torque_limit"
    follows_the_path = True

    def run(self, motion: Motion) -> Report:
        by_contact, joints = contact_torques(motion, motion.sample_times), motion.group.joint_columns
        torques = motion.dynamics[:, TORQUES:][:, joints] + by_contact
        limits = motion.group.torque * (1.0 - SAMPLING_MARGIN)
        peak = np.abs(torques).max(axis=0), motion.sample_times[np.abs(torques).argmax(axis=0)]
        slow_by = np.full(len(limits), np.inf)
        if (peak[0] > limits).any():
            # All but the share of gravity and contacts falls with the square of the speed.
            gravity = motion.statics[:, TORQUES:][:, joints] + by_contact
            dynamic = torques - gravity
            room = np.maximum(limits - np.sign(dynamic) * gravity, 1e-12)
            holds_still = (np.abs(gravity) < limits).all(axis=0)
            slow_by = np.where(holds_still, np.sqrt((np.abs(dynamic) / room).max(axis=0)), np.inf)
        units = ["N" if unit == "m" else "N*m" for unit in motion.group.units]
        return joint_report(motion, "torque_limit", "needs", units, peak, limits, slow_by)
