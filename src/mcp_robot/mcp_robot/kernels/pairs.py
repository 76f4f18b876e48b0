"""Tables with a row for each pair of bodies, and how fast the first of a pair moves."""

from mcp_robot.kernels.native import Block, Table, Vec, inner
from mcp_robot.kernels.support import RADIUS
from mcp_robot.kernels.vectors import V, add, column, cross, norm, sub

# A pair must stay MARGIN + lag @ |rates| apart, or FLOOR if it MAY_TOUCH and is slow. The coordinates from the index
# in HAND on are the end effector's. From REACH on come the pair's reach for each coordinate, and then its lag.
FIRST, SECOND, MARGIN, FLOOR, MAY_TOUCH, HAND, REACH = 0, 1, 2, 3, 4, 5, 6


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
