"""The mapper's look at free space. It proves nothing; the verifier does."""

import math

import numpy as np

from mcp_robot.kernels.epa import WORK_SHAPE
from mcp_robot.kernels.forward_kinematics import tool_jacobian, twist
from mcp_robot.kernels.gjk import move_bodies, separate
from mcp_robot.kernels.native import OutBlock, OutVec, Table, Vec, exported
from mcp_robot.kernels.pairs import (
    FIRST,
    FLOOR,
    MARGIN,
    MAY_TOUCH,
    RELIEF,
    SECOND,
    across_the_plane,
    by_lag,
    by_reach,
    fastest_point,
)
from mcp_robot.kernels.scratch import empty
from mcp_robot.kernels.vectors import norm

HAIR = 1e-4
_EXACT_RANGE = 0.04
# A plan may use these shares of the room and of the contact speed.
_ROOM_SHARE, _SPEED_SHARE = 0.6, 0.75
_CRAWL = 0.005
# This limits the line's unproven pieces. It is far beyond what halving down to a hair needs.
_MOST_PIECES = 40


@exported
def is_free(
    chain: Table, shapes: Table, points: Table, pairs: Table, keep: Vec, start: Vec, end: Vec, frames: OutBlock
) -> bool:
    """Returns whether a straight line of the coordinates keeps each pair about `keep` (pairs,) apart, less its relief.

    It looks at the end, then at the middle of each piece that is left, with only the pairs not yet cleared there.
    """
    joints, work = empty((len(chain), 4, 4)), empty(WORK_SHAPE)
    x, travel = empty((len(end),)), empty((len(end),))
    for k in range(len(end)):
        travel[k] = end[k] - start[k]
    # A piece has two ends and a depth. Its pairs are in the row of `listed` for that depth, after their count.
    pieces, listed = empty((_MOST_PIECES, 3)), empty((_MOST_PIECES + 1, len(pairs) + 1), np.intp)
    closing = empty((len(pairs),))
    for pair in range(len(pairs)):
        closing[pair], listed[0, pair + 1] = by_reach(pairs, pair, travel), pair
    listed[0, 0], top = len(pairs), 0
    pieces[0, 0], pieces[0, 1], pieces[0, 2] = 0.0, 1.0, 0.0
    while top >= 0:
        low, high, depth = pieces[top, 0], pieces[top, 1], int(pieces[top, 2])
        here, span = ((low + high) / 2, (high - low) / 2) if depth else (1.0, 1.0)
        for k in range(len(x)):
            x[k] = start[k] + here * travel[k]
        move_bodies(chain, shapes, x, joints, frames)
        left, cleared = 0, span
        for place in range(1, listed[depth, 0] + 1):
            pair = listed[depth, place]
            leeway = 0.4 * (keep[pair] - pairs[pair, FLOOR]) + HAIR
            enough = keep[pair] + min(max(closing[pair] * span - leeway, 0.0), _EXACT_RANGE)
            first, second = int(pairs[pair, FIRST]), int(pairs[pair, SECOND])
            least = keep[pair] - pairs[pair, RELIEF]
            distance, normal = separate(shapes, points, frames, first, second, least, enough, work)
            spare = distance - keep[pair]
            if least <= distance < enough and pairs[pair, RELIEF]:
                spare += across_the_plane(chain, shapes, pairs, joints, frames, pair, normal, travel)[0]
            if not spare >= 0.0:
                return False
            if spare + leeway < closing[pair] * span * (1.0 - 1e-9):
                left, cleared = left + 1, min(cleared, (spare + leeway) / closing[pair])
                listed[depth + 1, left] = pair
        listed[depth + 1, 0], top = left, top - 1
        if left and depth + 2 >= _MOST_PIECES:
            return False
        for side in range((2 if depth else 1) if left else 0):
            top += 1
            pieces[top, 0], pieces[top, 1] = (here + cleared, high) if side else (low, here - cleared)
            pieces[top, 2] = depth + 1
    return True


@exported
def nearest_node(nodes: Table, count: int, target: Vec) -> int:
    nearest, least = 0, math.inf
    for node in range(count):
        squared = 0.0
        for k in range(len(target)):
            squared += (nodes[node, k] - target[k]) * (nodes[node, k] - target[k])
        if squared < least:
            nearest, least = node, squared
    return nearest


@exported
def speed_caps(
    chain: Table,
    shapes: Table,
    points: Table,
    pairs: Table,
    path: Table,
    tangents: Table,
    contact_speed: float,
    tool_speed: float,
    frames: OutBlock,
    caps: OutVec,
) -> None:
    """Lowers each cap on the progress along a path to what the tool's speed, tracking margins and contacts allow."""
    joints, work, jacobian = empty((len(chain), 4, 4)), empty(WORK_SHAPE), empty((6, path.shape[1]))
    for row in range(len(path)):
        move_bodies(chain, shapes, path[row], joints, frames)
        tool_jacobian(chain, joints, jacobian)
        linear, angular = twist(jacobian, tangents[row], 0), twist(jacobian, tangents[row], 3)
        caps[row] = cap = min(caps[row], tool_speed / (norm(linear) + 1e-12))
        for pair in range(len(pairs)):
            lag, first, second = (
                by_lag(pairs, pair, tangents[row]) + 1e-12,
                int(pairs[pair, FIRST]),
                int(pairs[pair, SECOND]),
            )
            # Pairs further apart than this do not bind.
            binding = pairs[pair, MARGIN] + 0.002 + lag * cap / _ROOM_SHARE
            distance, normal = separate(shapes, points, frames, first, second, -math.inf, binding, work)
            if distance >= binding:
                continue
            distance += across_the_plane(chain, shapes, pairs, joints, frames, pair, normal, tangents[row])[0]
            allowed = _ROOM_SHARE * max(distance - pairs[pair, MARGIN] - 0.001 * pairs[pair, MAY_TOUCH], 0.0) / lag
            if pairs[pair, MAY_TOUCH]:
                fastest = fastest_point(shapes, pairs, joints, frames, pair, linear, angular, tangents[row]) + 1e-12
                allowed = max(allowed, _SPEED_SHARE * contact_speed / fastest)
            cap = min(cap, allowed)
        caps[row] = min(caps[row], max(cap, _CRAWL))
