"""A pushed object meets nothing but its support, and yields to a small enough force."""

from mcp_robot.contracts.execution import Margin
from mcp_robot.contracts.violations import Violation
from mcp_robot.model.proximity import separation
from mcp_robot.model.shapes import bottom
from mcp_robot.model.transforms import GRAVITY
from mcp_robot.safety.checks.base import Check, Report
from mcp_robot.safety.contacts import top_of
from mcp_robot.safety.motion import Motion


class Pushing(Check):
    name = "pushing"
    follows_the_path = True

    def run(self, motion: Motion) -> Report:
        proximity, safety = motion.proximity, motion.robot.safety
        if proximity.push is None:
            return Report()
        item = motion.snapshot.find(proximity.push.name)
        swept = next(body for body in proximity.bodies if body.name == item.name)
        friction, violations = item.friction, {}
        for body in proximity.bodies:
            if body.joint or body is swept:
                continue
            distance, _ = separation(swept, swept.placement, body, body.placement)
            if distance >= safety.clearance:
                continue
            if body.object and top_of(body) <= bottom(item) + safety.pose_tolerance:
                friction = max(friction, body.object.friction)
            else:
                violations[body.name] = Violation(
                    code="scene_collision",
                    message=f"{item.name} would be pushed into {body.name}.",
                    bodies=(item.name, body.name),
                    value=distance,
                    limit=safety.clearance,
                    unit="m",
                )
        force, limit = friction * item.mass * GRAVITY, min(safety.contact_force, item.max_force or safety.contact_force)
        if force <= limit:
            return Report(
                tuple(violations.values()), Margin(check=self.name, value=limit - force, unit="N", where=item.name)
            )
        message = f"Pushing {item.name} takes {force:.3g} N; the limit is {limit:g}."
        too_heavy = Violation(
            code="force_limit", message=message, bodies=(item.name,), value=force, limit=limit, unit="N"
        )
        return Report((*violations.values(), too_heavy))
