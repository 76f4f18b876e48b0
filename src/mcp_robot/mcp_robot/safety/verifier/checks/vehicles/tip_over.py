"""Checks that a robot on a moving base does not tip over, by the zero moment point (ZMP) score of stability.py."""

import numpy as np

from mcp_robot.contracts.execution import Margin
from mcp_robot.contracts.violations import Violation
from mcp_robot.model.group import Group
from mcp_robot.model.robot import RobotModel
from mcp_robot.model.vehicles import mobile_base_zmp
from mcp_robot.safety.verifier.checks.base import Check, Report
from mcp_robot.safety.verifier.motion import Motion


def tipping(robot: RobotModel, score: float, limit: float, when: str, advice: str) -> Violation:
    message = f"The stability score would fall to {score:.2f} {when}; the least is {limit:g}. {advice}"
    return Violation(
        code="unstable", message=message, bodies=(robot.profile.base_frame,), value=score, limit=limit, unit="score"
    )


def tucking(group: Group) -> str:
    """Returns advice on how to make the robot more stable."""
    return f"Move the arm to {group.arm.safe_target} first." if group.has_arm else "Lower the base's limits."


class StableAtTheLimits(Check):
    """Samples the score at the extremes of the base's speeds and accelerations, for the present posture and payload."""

    name = "stability_at_the_limits"
    kinds = ("travel",)

    def run(self, motion: Motion) -> Report:
        group = motion.group
        if group.robot.stance is None:
            return Report()
        score = mobile_base_zmp.score_at_the_limits(motion.kinematics, motion.snapshot)
        limit = group.robot.stance.min_score + mobile_base_zmp.HEADROOM
        margin = Margin(check=self.name, value=score - limit, unit="score", where=group.robot.profile.base_frame)
        if score >= limit:
            return Report((), margin)
        return Report(
            (tipping(group.robot, score, limit, "at the base's limits of acceleration", tucking(group)),), margin
        )


class StableUnderWay(Check):
    """Samples the score along an arm's motion while the base moves.

    It takes both the base's measured acceleration and its hardest braking, since the base must always be able to stop.
    """

    name = "stability_under_way"
    follows_the_path = True

    def run(self, motion: Motion) -> Report:
        robot, state = motion.robot, motion.snapshot.robot.vehicle
        if not (robot.stance and robot.vehicle and state and robot.vehicle.is_moving(state)):
            return Report()
        velocity, measured = np.array(state.velocity)[[0, 3]], np.array(state.acceleration)[[0, 3]]
        limits = np.array([robot.vehicle.acceleration, robot.vehicle.turn_acceleration])
        braking = -velocity / max(float((np.abs(velocity) / limits).max()), 1e-9)
        arm = motion.samples()
        score = min(
            float(mobile_base_zmp.scores(motion.kinematics, motion.inertias, arm, np.append(velocity, change)).min())
            for change in (measured, braking)
        )
        if score >= (limit := robot.stance.min_score + mobile_base_zmp.HEADROOM):
            return Report()
        when = f"while the base goes at {velocity[0]:.2f} m/s, turns at {velocity[1]:.2f} rad/s and then stops"
        return Report((tipping(robot, score, limit, when, "Let the base come to rest first."),))
