"""Checks exactly that the joints are at rest at the start and the end of a motion.

Speeds, in rad/s or m/s, must be within `rest_speed` at the start and zero at the last point. A chunk that joins another
may have a moving first point.
"""

from collections.abc import Iterator

from mcp_robot.contracts.execution import Margin
from mcp_robot.contracts.violations import Violation
from mcp_robot.safety.verifier.checks.base import Check, Report
from mcp_robot.safety.verifier.motion import Motion

# The trajectory controller rejects a last velocity above the precision of a 32-bit float.
_STILL = 1e-7


class AtRest(Check):
    name = "not_at_rest"
    kinds = ("move", "grip", "travel")

    def run(self, motion: Motion) -> Report:
        group, trajectory = motion.group, motion.chunk.trajectory
        if not (joints := len(group.joint_names)):
            return Report()

        def moving(where: str, time: float, velocities: tuple[float, ...], limit: float) -> Iterator[Violation]:
            for name, unit, velocity in zip(group.joint_names, group.units, velocities, strict=True):
                if abs(velocity) > limit:
                    message = f"{name} moves at {velocity:.4g} {unit}/s {where}; it must be at rest."
                    yield Violation(
                        code="not_at_rest",
                        message=message,
                        joint=name,
                        time=time,
                        value=velocity,
                        limit=limit,
                        unit=f"{unit}/s",
                    )

        violations = list(moving("now", 0.0, motion.snapshot.robot.velocities, group.safety.rest_speed))
        if trajectory is not None:
            # A later first point is reached from rest by the lead-in, which the other checks cover.
            if trajectory.times[0] <= group.arm.control_period and not motion.chunk.joins:
                first = trajectory.velocities[:joints]
                violations += moving("at the first point", trajectory.times[0], first, group.safety.rest_speed)
            violations += moving("at the last point", trajectory.times[-1], trajectory.velocities[-joints:], _STILL)
        speeds = [abs(velocity) for velocity in motion.snapshot.robot.velocities]
        fastest = speeds.index(max(speeds))
        spare, unit = group.safety.rest_speed - speeds[fastest], f"{group.units[fastest]}/s"
        return Report(
            tuple(violations), Margin(check=self.name, value=spare, unit=unit, where=group.joint_names[fastest])
        )
