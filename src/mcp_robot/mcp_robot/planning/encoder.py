"""Tier 3: chooses how hard to grip, and how hard the held object may then be accelerated.

Grip force is the normal force on each pad. The figures here are for the worst direction of the acceleration. The
verifier judges the real one, by safety/verifier/handling/hold.py.
"""

import itertools
import math
from collections.abc import Sequence

from mcp_robot.contracts.base import Floats
from mcp_robot.contracts.planning import ActionChunk
from mcp_robot.contracts.violations import refusal
from mcp_robot.contracts.world import SceneObject, Snapshot
from mcp_robot.model.geometry.deterministic_math import norm
from mcp_robot.model.geometry.shapes import span
from mcp_robot.model.geometry.transforms import GRAVITY, UP, to_matrix
from mcp_robot.model.group import Group
from mcp_robot.model.objects.containers import DEFAULT_MAX_TILT, laden
from mcp_robot.model.parts.profile import Gripper
from mcp_robot.model.parts.suction import Suction
from mcp_robot.model.robot import RobotModel
from mcp_robot.safety.verifier.handling.hold import (
    CUP_COMBINED,
    FRAGILE_SHARE,
    HOLD_SAFETY,
    PAD_LEVER,
    grip_friction,
    lasting_grip,
)

# Friction is known poorly: aim for three times the grip that would just hold.
_AIMED_SAFETY = 3.0
# These accelerations (m/s^2) are what is planned for at full speed, and the least with which an object can be carried.
_FULL_ACCELERATION = 8.0
_LEAST_ACCELERATION = 0.2
# A grip resists pivoting for accelerations up to this (m/s^2). Beyond it, a slow carry is better than a hard grip.
_PIVOTING_ACCELERATION = 2.0
# An acceleration may add this share of its `max_tilt` to what a load feels.
_TILT_SHARE = 0.5
# An object is turned over once its upward direction has moved by this much.
_TURNED_OVER = 0.3


def force_to_hold(gripper: Gripper, item: SceneObject, acceleration: float, offset: Floats = ()) -> float:
    """Returns the grip force (N) that would just hold the object at an acceleration (m/s^2).

    `offset` (m, along the base frame's axes) is from the line between the pads to the object's centre.
    """
    moment = GRAVITY * norm(offset[:2]) + min(acceleration, _PIVOTING_ACCELERATION) * norm(offset)
    return item.mass * math.hypot(GRAVITY + acceleration, moment / PAD_LEVER) / (2 * grip_friction(gripper, item))


def _require_enough(gripper: Gripper, item: SceneObject, force: float) -> None:
    if force < (least := HOLD_SAFETY * force_to_hold(gripper, item, _LEAST_ACCELERATION)):
        raise refusal(
            "force_limit",
            f"{item.name} would slip: holding {item.mass:g} kg takes {least:.3g} N, but the grip is or must be "
            f"limited to {force:.3g} N.",
            bodies=(item.name,),
            value=least,
            limit=force,
            unit="N",
        )


def _acceleration_held(gripper: Gripper, item: SceneObject, force: float) -> float:
    return max(2 * grip_friction(gripper, item) * force / (HOLD_SAFETY * item.mass) - GRAVITY, _LEAST_ACCELERATION)


def _hardest_grip(gripper: Gripper, item: SceneObject) -> float:
    return min(gripper.lasting_force, item.max_force * FRAGILE_SHARE if item.max_force else math.inf)


def _acceleration_sucked(cup: Suction, item: SceneObject, offset: Floats) -> float:
    """Returns the acceleration (m/s^2) that a cup bears in any direction, or zero if it cannot hold the object still.

    `offset` is from the cup to the object's centre. The cup is taken to point that way.
    """
    friction, level = grip_friction(cup, item), norm(offset[:2]) / max(norm(offset), 1e-9)
    at_rest = GRAVITY * math.hypot(1.0, level / friction, norm(offset[:2]) / cup.radius)
    spare = cup.max_force / (HOLD_SAFETY * CUP_COMBINED * item.mass) - at_rest
    return max(spare, 0.0) / math.hypot(1.0 / friction, norm(offset) / cup.radius)


def _sucking(cup: Suction, chunk: ActionChunk, held: SceneObject | None) -> ActionChunk:
    if chunk.force not in (None, cup.max_force):
        raise refusal("malformed", "A suction cup cannot be told a force. Leave it out.")
    if held and not can_hold(cup, held, chunk.load_offset):
        most = cup.max_force / (HOLD_SAFETY * CUP_COMBINED * GRAVITY)
        message = (
            f"{held.name} has {held.mass:g} kg. The cup carries {most:.2g} kg from above its centre, or else less."
        )
        raise refusal("force_limit", message, bodies=(held.name,))
    return chunk.but(force=cup.max_force)


def can_hold(gripper: Gripper | Suction, item: SceneObject, offset: Floats, force: float | None = None) -> bool:
    """Returns whether that force, or else the hardest grip, carries an object that is `offset` from the pads."""
    if isinstance(gripper, Suction):
        return _acceleration_sucked(gripper, item, offset) >= _LEAST_ACCELERATION
    return HOLD_SAFETY * force_to_hold(gripper, item, _LEAST_ACCELERATION, offset) < (
        force or _hardest_grip(gripper, item)
    )


def _grip_force(gripper: Gripper, item: SceneObject, speed: float, offset: Floats = ()) -> float:
    cap = _hardest_grip(gripper, item)
    wanted = _AIMED_SAFETY * force_to_hold(gripper, item, _FULL_ACCELERATION * speed, offset)
    # An irregular thing must be turned until it sits firmly between the pads, even against its support.
    return min(round(max(wanted, gripper.min_force, gripper.default_force * bool(item.mesh)), 3), round(cap, 9))


def _fastest_carry(chunks: Sequence[ActionChunk]) -> float:
    """Returns the highest `speed` among the moves before the next grip, or 1 if the grip outlasts the plan."""
    speeds = [0.0]
    for chunk in chunks:
        if chunk.kind == "grip":
            return max(speeds)
        speeds += [chunk.speed] if chunk.kind == "move" else []
    return 1.0


def _turns_over(item: SceneObject, chunks: Sequence[ActionChunk]) -> bool:
    """Returns whether the moves before the next grip bring another side of the object to the top."""
    moves = itertools.takewhile(lambda chunk: chunk.kind != "grip", chunks)
    ups = (to_matrix(chunk.pose)[2, :3] for chunk in moves if chunk.pose and chunk.pose_of_held)
    return any(norm(up - to_matrix(item.pose)[2, :3]) > _TURNED_OVER for up in ups)


def _squeezing(
    gripper: Gripper, chunk: ActionChunk, held: SceneObject | None, later: Sequence[ActionChunk]
) -> ActionChunk:
    if held is None:
        return chunk.but(force=chunk.force or gripper.default_force)
    # A load that is turned over may come to hang with its whole offset as a lever.
    offset = (norm(chunk.load_offset), 0.0, 0.0) if _turns_over(held, later) else chunk.load_offset
    _require_enough(gripper, held, force := chunk.force or _grip_force(gripper, held, _fastest_carry(later), offset))
    return chunk.but(force=force)


def encode(robot: RobotModel, chunks: Sequence[ActionChunk], snapshot: Snapshot) -> tuple[ActionChunk, ...]:
    """Returns the chunks with their grip forces (N), tool accelerations (m/s^2) and allowed contacts filled in.

    A force that the request names is kept, for the verifier to judge.
    """
    encoded: dict[int, ActionChunk] = {}
    for name in dict.fromkeys(chunk.group for chunk in chunks):
        own = {index: chunk for index, chunk in enumerate(chunks) if chunk.group == name}
        group = robot.group(name)
        encoded |= dict(zip(own, _encode_for(group, list(own.values()), snapshot.seen_by(group.key)), strict=True))
    return tuple(encoded[index] for index in range(len(chunks)))


def _encode_for(group: Group, chunks: Sequence[ActionChunk], snapshot: Snapshot) -> tuple[ActionChunk, ...]:
    held, force = snapshot.held_object and laden(snapshot.held_object, snapshot.objects), lasting_grip(group, snapshot)
    # By the time of a later grasp, another group may have put down what it holds now.
    snapshot, encoded = snapshot.but(objects=snapshot.every_object, attachments=()), []
    offset: Floats = (0.0, 0.0, span(held, UP) / 2) if held else ()
    for index, chunk in enumerate(chunks):
        if chunk.kind == "grip":
            held = snapshot.find(chunk.object) if chunk.effect in ("grasp", "regrip") and chunk.object else None
            held, offset = held and laden(held, snapshot.objects), chunk.load_offset
            if group.suction:
                chunk = _sucking(group.suction, chunk, held)
            else:
                chunk = _squeezing(group.hand.gripper, chunk, held, chunks[index + 1 :])
            force = chunk.force
        elif chunk.kind == "move" and held:
            if group.suction:
                bearable = max(_acceleration_sucked(group.suction, held, offset), _LEAST_ACCELERATION)
            else:
                gripper = group.hand.gripper
                bearable = _acceleration_held(gripper, held, force or _grip_force(gripper, held, 1.0))
            if max_tilt := held.max_tilt or DEFAULT_MAX_TILT * held.is_container:
                bearable = min(bearable, _TILT_SHARE * GRAVITY * max_tilt)
            chunk = chunk.but(tool_acceleration=round(min(bearable, _FULL_ACCELERATION * chunk.speed), 6))
        if chunk.effect in ("grasp", "push") and chunk.object:
            chunk = chunk.but(contacts=(*chunk.contacts, chunk.object))
        encoded.append(chunk)
    return tuple(encoded)
