"""Tier 3: how hard to grip, and how hard the held object may then be accelerated.

Grip force is the normal force on each pad. Two pads with friction mu carry 2 * mu * force, and in
the worst case that is all that holds the weight and the inertia.
"""

from collections.abc import Sequence

from mcp_robot.contracts.planning import ActionChunk
from mcp_robot.contracts.violations import refusal
from mcp_robot.contracts.world import SceneObject, Snapshot
from mcp_robot.model.profile import Gripper
from mcp_robot.model.robot import Robot
from mcp_robot.model.transforms import GRAVITY

# Friction is known poorly: aim for three times the grip that would just hold, and accept twice.
_AIMED_SAFETY = 3.0
_LEAST_SAFETY = 2.0
# Of an object's max_force. The rest is for the pads' impact and the gripper's error.
_FRAGILE_SHARE = 0.8
# m/s^2: what is planned for at full speed, and the least with which an object can be carried.
_FULL_ACCELERATION = 8.0
_LEAST_ACCELERATION = 0.2


def _force_to_hold(gripper: Gripper, item: SceneObject, acceleration: float, safety: float) -> float:
    return safety * item.mass * (GRAVITY + acceleration) / (2 * min(gripper.friction, item.friction))


def _acceleration_held(gripper: Gripper, item: SceneObject, force: float) -> float:
    """The slip check: the acceleration that a grip bears, or a refusal."""
    least = _force_to_hold(gripper, item, _LEAST_ACCELERATION, _LEAST_SAFETY)
    if force < least:
        raise refusal(
            "force_limit",
            f"{item.name} would slip: holding {item.mass:g} kg takes {least:.3g} N, but the grip is or must be "
            f"limited to {force:.3g} N.",
            bodies=(item.name,),
            value=least,
            limit=force,
            unit="N",
        )
    return force / least * (GRAVITY + _LEAST_ACCELERATION) - GRAVITY


def _grip_force(gripper: Gripper, item: SceneObject, speed: float) -> float:
    cap = min(gripper.max_force, item.max_force * _FRAGILE_SHARE if item.max_force else gripper.max_force)
    return round(min(_force_to_hold(gripper, item, _FULL_ACCELERATION * speed, _AIMED_SAFETY), cap), 3)


def _fastest_carry(chunks: Sequence[ActionChunk]) -> float:
    """The highest speed among the moves before the next grip. A grip that outlasts the plan is made for any speed."""
    speeds = [0.0]
    for chunk in chunks:
        if chunk.kind == "grip":
            return max(speeds)
        speeds += [chunk.speed] if chunk.kind == "move" else []
    return 1.0


def encode(robot: Robot, chunks: Sequence[ActionChunk], snapshot: Snapshot) -> tuple[ActionChunk, ...]:
    """A force that the request names is kept, for the verifier to judge."""
    held, force = snapshot.held_object, snapshot.robot.grip_force
    encoded = []
    for index, chunk in enumerate(chunks):
        if chunk.kind == "grip":
            gripper = robot.require_gripper()
            held = snapshot.find(chunk.object) if chunk.effect == "grasp" and chunk.object else None
            carry = _fastest_carry(chunks[index + 1 :])
            force = chunk.force or (_grip_force(gripper, held, carry) if held else gripper.default_force)
            if held:
                _acceleration_held(gripper, held, force)
            chunk = chunk.but(force=force)
        elif chunk.kind == "move" and held:
            gripper = robot.require_gripper()
            bearable = _acceleration_held(gripper, held, force or _grip_force(gripper, held, 1.0))
            chunk = chunk.but(tool_acceleration=round(min(bearable, _FULL_ACCELERATION * chunk.speed), 6))
        if chunk.effect in ("grasp", "push") and chunk.object:
            chunk = chunk.but(contacts=(*chunk.contacts, chunk.object))
        encoded.append(chunk)
    return tuple(encoded)
