"""The safety filter's arithmetic for one command. safety/filters/arm explains it."""

import math

from mcp_robot.kernels.forward_kinematics import place_joints
from mcp_robot.kernels.native import Block, OutBlock, OutVec, Table, Vec, exported, inner
from mcp_robot.kernels.scratch import empty
from mcp_robot.kernels.vectors import column, norm, sub

# The rows of the joints' limits.
LOWER, UPPER, SPEED, ACCELERATION = range(4)
MOST_SEGMENTS = 8
_AIMED_SAG = 0.002
_ROUNDING = 1e-9


@inner
def _room(limits: Table, position: Vec, joint: int, direction: float) -> float:
    room = limits[UPPER, joint] - position[joint] if direction > 0.0 else position[joint] - limits[LOWER, joint]
    return float(max(room, 0.0))


@inner
def _keep_within(values: OutVec, caps: Vec, together: bool) -> tuple[bool, bool]:
    """Limits the values to their caps, by one common factor if `together`.

    Returns whether any value changed, and whether by more than rounding.
    """
    share, is_changed, is_felt = 1.0, False, False
    for joint in range(len(values)):
        size = abs(values[joint])
        if size > caps[joint]:
            share, is_changed, is_felt = min(share, caps[joint] / size), True, is_felt or size > caps[joint] + _ROUNDING
            values[joint] = values[joint] if together else math.copysign(caps[joint], values[joint])
    for joint in range(len(values) if together else 0):
        values[joint] *= share
    return is_changed, is_felt


@exported
def clamp(
    limits: Table, position: Vec, velocity: Vec, period: float, horizon: float, together: bool, wanted: OutVec
) -> tuple[bool, bool, bool]:
    """Limits the joint velocities in `wanted`, so that no joint uses up its range within `horizon` seconds.

    Returns whether the limits on speed, position and acceleration each changed them.
    """
    caps, change = empty((len(wanted),)), empty((len(wanted),))
    by_speed = _keep_within(wanted, limits[SPEED], together)[1]
    for joint in range(len(wanted)):
        caps[joint] = _room(limits, position, joint, wanted[joint]) / horizon
    by_position = _keep_within(wanted, caps, together)[1]
    for joint in range(len(wanted)):
        caps[joint], change[joint] = limits[ACCELERATION, joint] * period, wanted[joint] - velocity[joint]
    is_changed, by_acceleration = _keep_within(change, caps, together)
    for joint in range(len(wanted) if is_changed else 0):
        wanted[joint] = velocity[joint] + change[joint]
    return by_speed, by_position, by_acceleration


@exported
def share_in_range(limits: Table, start: Vec, travel: Vec) -> float:
    share = 1.0
    for joint in range(len(travel)):
        room = _room(limits, start, joint, travel[joint])
        if abs(travel[joint]) > room:
            share = min(share, room / abs(travel[joint]))
    return share


@exported
def place_along(
    chain: Table,
    coupling: Table,
    turning: Table,
    tool_reach: Vec,
    start: Vec,
    ray: Vec,
    hand: Vec,
    travel: OutVec,
    frames: OutBlock,
) -> tuple[int, float]:
    """Writes each joint's travel, and the chain's frames at one end after another. Returns the segments and the sag.

    `hand` has the coordinates of the end effector, which stay as they are.
    """
    for joint in range(len(travel)):
        travel[joint] = 0.0
        for k in range(len(ray)):
            travel[joint] += coupling[joint, k] * abs(ray[k])
    sag = 0.0
    for i in range(len(travel)):
        for j in range(len(travel)):
            sag += travel[i] * turning[i, j] * tool_reach[j] * travel[j] / 8
    segments, x = min(max(math.ceil(math.sqrt(sag / _AIMED_SAG)), 1), MOST_SEGMENTS), empty((len(ray) + len(hand),))
    for k in range(len(hand)):
        x[len(ray) + k] = hand[k]
    for end in range(segments + 1):
        for k in range(len(ray)):
            x[k] = start[k] + ray[k] / segments * end
        place_joints(chain, x, frames[end * len(chain) :])
    return segments, sag / (segments * segments)


@exported
def tool_way(frames: Block, segments: int, ticks: int, sag: float, box: Table) -> tuple[float, float]:
    """Returns the most metres that the tool covers in one segment's time, and the share of the ray inside the box.

    `box` (2, 3) holds the lower and the upper corner, in the base frame.
    """
    per_end, fastest, free = len(frames) // (segments + 1), 0.0, math.inf
    first = column(frames, per_end - 1, 3)
    for segment in range(segments):
        near, far = column(frames, (segment + 1) * per_end - 1, 3), column(frames, (segment + 2) * per_end - 1, 3)
        # The arm has slowed by the time that it reaches the later segments.
        pace = min(math.sqrt(1 - segment / segments) + 1 / ticks, 1.0)
        fastest = max(fastest, (norm(sub(far, near)) + 4 * sag) * pace)
        for face in range(6):
            axis, inwards = face % 3, 1.0 if face < 3 else -1.0
            wall = box[face // 3, axis]
            room, room_ahead = inwards * (near[axis] - wall), inwards * (far[axis] - wall)
            if min(room, room_ahead) < sag:
                # A tool that is outside the box may come back, but go no further out.
                closing = room - room_ahead + 4 * sag
                room -= min(inwards * (first[axis] - wall), 0.0)
                if closing > room:
                    free = min(free, (segment + room / max(closing, 1e-12)) / segments)
    return fastest, free


@exported
def nearest_piece(corners: Table, bounds: Table, positions: Vec, errors: OutVec) -> tuple[int, float]:
    best, best_along, least = 0, 0.0, math.inf
    for piece in range(len(bounds)):
        ahead, length, worst = 0.0, 1e-30, 0.0
        for k in range(len(positions)):
            direction = (corners[piece + 1, k] - corners[piece, k]) / bounds[piece, k]
            ahead += (positions[k] - corners[piece, k]) / bounds[piece, k] * direction
            length += direction * direction
        along = min(max(ahead / length, 0.0), 1.0)
        for k in range(len(positions)):
            place = corners[piece, k] + along * (corners[piece + 1, k] - corners[piece, k])
            worst = max(worst, abs(positions[k] - place) / bounds[piece, k])
        if worst < least:
            best, best_along, least = piece, along, worst
    for k in range(len(positions)):
        errors[k] = abs(positions[k] - corners[best, k] - best_along * (corners[best + 1, k] - corners[best, k]))
    return best, best_along
