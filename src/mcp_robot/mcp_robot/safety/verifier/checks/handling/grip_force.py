"""Checks the grip force, in newtons, against the limits of the gripper and of each object between the fingers.

The comparison is exact. Fragile objects in the fingers' way are found by sampling the opening every 4 mm.
"""

import numpy as np

from mcp_robot.contracts.execution import Margin
from mcp_robot.contracts.violations import Violation
from mcp_robot.contracts.world import SceneObject
from mcp_robot.model.parts.profile import MAX_GRIP_FORCE
from mcp_robot.safety.verifier.checks.base import Check, Report
from mcp_robot.safety.verifier.handling.hold import FRAGILE_SHARE
from mcp_robot.safety.verifier.motion import Motion

# The opening is sampled at steps of this many metres. No finger is so thin that it could skip over an object.
_WIDTH_STEP = 0.004


def _in_the_sweep(motion: Motion) -> list[SceneObject]:
    """Returns the fragile objects that the fingers would meet if they closed as commanded and nothing stopped them."""
    collision_scene, state, width = motion.collision_scene, motion.snapshot.robot, motion.chunk.action.width or 0.0
    items = [collision_scene.bodies[body].object for body in collision_scene.second.tolist()]
    is_fragile = np.array([bool(item and item.max_force) for item in items], dtype=bool)
    pairs = np.flatnonzero(is_fragile & (collision_scene.roles[collision_scene.first] == "finger"))
    met = np.zeros(len(pairs), dtype=bool)
    for opening in np.arange(width, state.gripper_width, _WIDTH_STEP) if len(pairs) else ():
        frames = collision_scene.place(motion.group.coordinates(state.positions, opening))
        met |= collision_scene.distances(frames, pairs, 0.0) < 0.0
    return [item for pair in pairs[met].tolist() if (item := items[pair])]


def _may_be_crushed(item: SceneObject, finger: str) -> Violation:
    """No profile gives more than MAX_GRIP_FORCE, so that figure may stand for far more: a 2F-85 reaches 235 N."""
    message = (
        f"{item.name} bears {item.max_force:g} N, and the gripper may squeeze with more than {MAX_GRIP_FORCE:g} N. "
        "This gripper cannot be told to grip more gently. Limit it in its driver, and give that as its max_force."
    )
    return Violation(code="force_limit", message=message, bodies=(finger, item.name), limit=item.max_force, unit="N")


class GripForce(Check):
    name = "grip_force"
    kinds = ("grip",)

    def run(self, motion: Motion) -> Report:
        if motion.group.suction:
            return Report()
        gripper, told = motion.group.hand.gripper, motion.chunk.action.force
        assert told is not None
        force = gripper.force_if_told(told)
        because = " This gripper cannot be told to grip more gently." * (force > told)
        limits = {"the gripper": (gripper.max_force, gripper.fingers)}
        for item in (motion.gripped, *_in_the_sweep(motion)):
            if item and item.max_force is not None:
                if not gripper.enforces_force and gripper.max_force >= MAX_GRIP_FORCE:
                    return Report((_may_be_crushed(item, gripper.fingers[0]),))
                limits[item.name] = (round(FRAGILE_SHARE * item.max_force, 9), (gripper.fingers[0], item.name))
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
