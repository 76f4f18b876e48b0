"""Checks that a pushed object does not topple, leave its support or meet anything else.

The force that slides it, friction times weight, must be within `contact_force` newtons. This rests on the model in
sliding.py, and is no proof.
"""

from mcp_robot.contracts.execution import Margin
from mcp_robot.contracts.violations import Violation
from mcp_robot.model.geometry.deterministic_math import norm
from mcp_robot.model.geometry.transforms import GRAVITY
from mcp_robot.model.objects.supports import sliding_friction
from mcp_robot.safety.verifier.checks.base import Check, Report
from mcp_robot.safety.verifier.handling.sliding import Pushed, burdens, falls, goes_astray, strikes
from mcp_robot.safety.verifier.motion import Motion


class Pushing(Check):
    name = "pushing"
    follows_the_path = True

    def run(self, motion: Motion) -> Report:
        snapshot, push, safety = motion.snapshot, motion.collision_scene.push, motion.robot.safety
        if push is None or not (distance := norm(push.travel)):
            return Report()
        item = snapshot.find(push.name)
        pushed = Pushed(motion.bodies, snapshot, item, push.travel / distance)
        stray = pushed.stray(distance)
        violations = [*burdens(snapshot, item, is_pushed=True)] or strikes(
            motion.collision_scene, item, push.travel, stray
        )
        violations += pushed.tipping() + falls(motion.bodies, snapshot, item, push.travel, stray)
        violations += goes_astray(item, stray, safety.pose_tolerance)
        force = sliding_friction(snapshot, item) * item.mass * GRAVITY
        if force > (limit := safety.contact_force):
            message = f"Pushing {item.name} takes {force:.3g} N; the limit is {limit:g}."
            violations.append(
                Violation(code="force_limit", message=message, bodies=(item.name,), value=force, limit=limit, unit="N")
            )
        return Report(tuple(violations), Margin(check=self.name, value=limit - force, unit="N", where=item.name))
