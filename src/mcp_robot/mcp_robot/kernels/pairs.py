"""Tables with a row for each pair of bodies, and how fast the first of a pair moves."""

from mcp_robot.kernels.forward_kinematics import AXIS, COORDINATE, MULTIPLIER, PARENT, SLIDES
from mcp_robot.kernels.native import Block, Table, Vec, inner
from mcp_robot.kernels.support import HALF, JOINT, RADIUS
from mcp_robot.kernels.vectors import V, add, column, cross, dot, norm, read, rotated, sub, unrotated

# A pair must stay MARGIN + lag @ |rates| apart, or FLOOR if it MAY_TOUCH and is slow. If it has any RELIEF, its posture
# may take that much off the margin, and some of the lag. The coordinates from the index in HAND on are the hand's.
# From REACH on come the pair's reach for each coordinate, then its lag, and then its reach times the error at rest.
FIRST, SECOND, MARGIN, FLOOR, MAY_TOUCH, HAND, RELIEF, REACH = range(8)


@inner
def by_reach(pairs: Table, pair: int, rates: Vec) -> float:
    total = 0.0
    for k in range(len(rates)):
        total += pairs[pair, REACH + k] * abs(rates[k])
    return total


@inner
def by_lag(pairs: Table, pair: int, rates: Vec) -> float:
    total = 0.0
    for k in range(len(rates)):
        total += pairs[pair, REACH + len(rates) + k] * abs(rates[k])
    return total


@inner
def _lever(chain: Table, shapes: Table, joints: Block, frames: Block, joint: int, body: int, normal: V) -> float:
    """Bounds how fast any point of a body moves along a normal, per unit of one joint's rate, in this posture."""
    axis = rotated(joints, joint, read(chain, joint, AXIS))
    if chain[joint, SLIDES]:
        return abs(dot(normal, axis))
    across = cross(normal, axis)
    x, y, z = unrotated(frames, body, across)
    spread = min(dot((abs(x), abs(y), abs(z)), read(shapes, body, HALF)), shapes[body, RADIUS] * norm(across))
    return float(abs(dot(across, sub(column(frames, body, 3), column(joints, joint, 3)))) + spread)


@inner
def across_the_plane(
    chain: Table, shapes: Table, pairs: Table, joints: Block, frames: Block, pair: int, normal: V, rates: Vec
) -> tuple[float, float]:
    """Returns a pair's relief and its lag in metres, by what tracking errors can do to its gap across one plane.

    safety/README.md has the argument.
    """
    size, first, second = len(rates), int(pairs[pair, FIRST]), int(pairs[pair, SECOND])
    one, other = int(shapes[first, JOINT]), int(shapes[second, JOINT])
    at_rest, lag, turn_at_rest, turn = 0.0, 0.0, 0.0, 0.0
    # A joint comes after its parent, so this visits just those that carry only one of the two bodies.
    while one != other:
        joint, body = (one, first) if one > other else (other, second)
        one, other = (int(chain[one, PARENT]), other) if one > other else (one, int(chain[other, PARENT]))
        k = REACH + int(chain[joint, COORDINATE])
        if pairs[pair, k] > 0.0:
            share = abs(chain[joint, MULTIPLIER]) / pairs[pair, k]
            error, behind = share * pairs[pair, k + 2 * size], share * pairs[pair, k + size] * abs(rates[k - REACH])
            lever = _lever(chain, shapes, joints, frames, joint, body, normal)
            at_rest, lag = at_rest + lever * error, lag + lever * behind
            if not chain[joint, SLIDES]:
                turn_at_rest, turn = turn_at_rest + error, turn + error + behind
    most_at_rest, most_lag = 0.0, by_lag(pairs, pair, rates)
    for k in range(size):
        most_at_rest += pairs[pair, REACH + 2 * size + k]
    at_rest += turn_at_rest * most_at_rest
    lag += turn * (most_at_rest + most_lag) - turn_at_rest * most_at_rest
    return min(max(most_at_rest - at_rest, 0.0), pairs[pair, RELIEF]), min(lag, most_lag)


@inner
def fastest_point(
    shapes: Table, pairs: Table, joints: Block, frames: Block, pair: int, linear: V, angular: V, rates: Vec
) -> float:
    """Bounds the speed in m/s of a pair's first body, which is part of the hand or is held by it.

    `linear` and `angular` are the tool's twist, along the base's axes.
    """
    body = int(pairs[pair, FIRST])
    centre = add(linear, cross(angular, sub(column(frames, body, 3), column(joints, len(joints) - 1, 3))))
    by_fingers = 0.0
    for k in range(int(pairs[pair, HAND]), len(rates)):
        by_fingers += pairs[pair, REACH + k] * abs(rates[k])
    return float(norm(centre) + norm(angular) * shapes[body, RADIUS] + by_fingers)
