"""The grip is within what the gripper may exert and what the object between the fingers can bear."""

from mcp_robot.contracts.execution import Margin
from mcp_robot.contracts.violations import Violation
from mcp_robot.safety.checks.base import Check, Report
from mcp_robot.safety.motion import Motion


class GripForce(Check):
    name = "grip_force"
    kinds = ("grip",)

    def run(self, motion: Motion) -> Report:
        gripper, force = motion.robot.require_gripper(), motion.chunk.action.force
        assert force is not None
        because = ""
        if not gripper.enforces_force and force < gripper.max_force:
            force, because = gripper.max_force, " This gripper cannot be told to grip more gently."
        limits = {"the gripper": (gripper.max_force, gripper.fingers)}
        if (item := motion.gripped) and item.max_force is not None:
            limits[item.name] = (item.max_force, (gripper.fingers[0], item.name))
        violations = tuple(
            Violation(
                code="force_limit",
                message=f"A grip of {force:g} N is over the limit of {limit:g} N for {name}.{because}",
                bodies=bodies,
                value=force,
                limit=limit,
                unit="N",
            )
            for name, (limit, bodies) in limits.items()
            if force > limit
        )
        weakest = min(limits, key=lambda name: limits[name][0])
        return Report(violations, Margin(check=self.name, value=limits[weakest][0] - force, unit="N", where=weakest))
