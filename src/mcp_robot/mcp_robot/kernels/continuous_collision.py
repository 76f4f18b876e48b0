"""The verifier's conservative advancement. safety/verifier/continuous_collision.py explains it."""

import math

from mcp_robot.kernels.epa import WORK_SHAPE
from mcp_robot.kernels.forward_kinematics import tool_jacobian, twist
from mcp_robot.kernels.gjk import move_bodies, separate
from mcp_robot.kernels.native import Block, OutBlock, OutTable, OutVec, Table, Vec, exported, inner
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
from mcp_robot.kernels.polynomials import evaluate
from mcp_robot.kernels.scratch import empty

# Less slack than this counts as none, which keeps the steps from shrinking for ever.
RESOLUTION = 2e-5
# A row of state for each pair. SPEED_SLACK is finite only for pairs that are cleared as slow touches.
SLACK, SPEED_SLACK, MEASURE_BELOW, _CLOSING, _QUICKENING, STATE_WIDTH = 0, 1, 2, 3, 4, 5
# These entries of the cursor say how far the sweep has got.
CELL, TIME, LEAST_SLACK, TIGHTEST = 0, 1, 2, 3
_SPEED_RESOLUTION = 5e-4
# With this much slack, a cheap lower bound on the distance serves as well as the exact one.
_EXACT_RANGE = 0.03
# One call returns after about so many pairs have been looked at, which takes a millisecond or two.
_EFFORT, _EFFORT_OF_MEASURING = 100_000, 30


@inner
def _bound_rates(pairs: Table, speeds: Vec, accelerations: Vec, state: OutTable) -> None:
    turning = 0.0
    for speed in speeds:
        turning += speed
    for pair in range(len(pairs)):
        body_speed = by_reach(pairs, pair, speeds)
        # The tiny terms let a pair that stands still be divided by.
        state[pair, _CLOSING] = body_speed + by_lag(pairs, pair, accelerations) + 1e-12
        # A point accelerates with the joints, and as their axes turn or their levers change.
        state[pair, _QUICKENING] = by_reach(pairs, pair, accelerations) + 2.0 * turning * body_speed + 1e-12


@inner
def _advance(state: OutTable, most: float) -> tuple[float, bool]:
    """Uses up slack for as long as every pair is cleared, up to `most` seconds.

    Returns that time, and whether the pairs are cleared beyond it.
    """
    cleared_for = math.inf
    for pair in range(len(state)):
        for slack, rate in ((SLACK, _CLOSING), (SPEED_SLACK, _QUICKENING)):
            lasts = state[pair, slack] / state[pair, rate]
            # Written so that a NaN clears nothing.
            if not lasts >= cleared_for:
                cleared_for = lasts if lasts > 0.0 else 0.0
    step = min(cleared_for, most)
    for pair in range(len(state)):
        state[pair, SLACK] -= state[pair, _CLOSING] * step
        state[pair, SPEED_SLACK] -= state[pair, _QUICKENING] * step
    return step, cleared_for > step


@exported
def sweep(
    chain: Table,
    shapes: Table,
    points: Table,
    pairs: Table,
    times: Vec,
    positions: Block,
    velocities: Block,
    speeds: Table,
    accelerations: Table,
    contact_speed: float,
    end_cell: int,
    frames: OutBlock,
    state: OutTable,
    cursor: OutVec,
) -> bool:
    """Goes on from the cursor for a while. Returns true as soon as some pair's slack is under the resolution."""
    size, effort = positions.shape[2], 0
    joints, work, jacobian = empty((len(chain), 4, 4)), empty(WORK_SHAPE), empty((6, size))
    x, rates, scratch = empty((size,)), empty((size,)), empty((positions.shape[1],))
    while cursor[CELL] < end_cell and effort < _EFFORT:
        cell = int(cursor[CELL])
        _bound_rates(pairs, speeds[cell], accelerations[cell], state)
        while effort < _EFFORT:
            step, is_cleared = _advance(state, times[cell + 1] - cursor[TIME])
            effort += 2 * len(pairs) + 10 * _EFFORT_OF_MEASURING
            if is_cleared:
                cursor[CELL], cursor[TIME] = cell + 1, times[cell + 1]
                break
            cursor[TIME] = min(cursor[TIME] + step, times[cell + 1])
            share = (cursor[TIME] - times[cell]) / (times[cell + 1] - times[cell])
            evaluate(positions, cell, share, x, scratch)
            evaluate(velocities, cell, share, rates, scratch)
            move_bodies(chain, shapes, x, joints, frames)
            tool_jacobian(chain, joints, jacobian)
            linear, angular, is_breached = twist(jacobian, rates, 0), twist(jacobian, rates, 3), False
            for pair in range(len(pairs)):
                # Pairs that will run out soon share the cost of placing the bodies.
                if state[pair, SLACK] > state[pair, MEASURE_BELOW] and state[pair, SPEED_SLACK] == math.inf:
                    continue
                first, second, effort = int(pairs[pair, FIRST]), int(pairs[pair, SECOND]), effort + _EFFORT_OF_MEASURING
                needed = pairs[pair, MARGIN] + by_lag(pairs, pair, rates)
                enough = max(needed + _EXACT_RANGE, 0.0)
                distance, normal = separate(shapes, points, frames, first, second, -math.inf, enough, work)
                if distance < enough and pairs[pair, RELIEF]:
                    relief, lag = across_the_plane(chain, shapes, pairs, joints, frames, pair, normal, rates)
                    needed = pairs[pair, MARGIN] - relief + lag
                slack, speed_slack = distance - needed, math.inf
                # This applies just outside the margin too, or a slow approach would take ever smaller steps.
                if pairs[pair, MAY_TOUCH] and slack < needed / 4:
                    spare = contact_speed - fastest_point(shapes, pairs, joints, frames, pair, linear, angular, rates)
                    if spare > (_SPEED_RESOLUTION if slack < RESOLUTION else 20 * _SPEED_RESOLUTION):
                        slack, speed_slack = distance - pairs[pair, FLOOR], spare
                state[pair, SLACK], state[pair, SPEED_SLACK], state[pair, MEASURE_BELOW] = slack, speed_slack, slack / 2
                if slack < cursor[LEAST_SLACK]:
                    cursor[LEAST_SLACK], cursor[TIGHTEST] = slack, pair
                is_breached = is_breached or not slack >= RESOLUTION
            if is_breached:
                return True
    return False


@exported
def measure(
    chain: Table, shapes: Table, points: Table, pairs: Table, x: Vec, rates: Vec, frames: OutBlock, out: OutTable
) -> None:
    """Writes each pair's distance, relief and lag, at `x` and `rates`, into the rows of `out` (3, pairs).

    On entry, the first row holds the distance below which each result must be exact.
    """
    joints, work = empty((len(chain), 4, 4)), empty(WORK_SHAPE)
    move_bodies(chain, shapes, x, joints, frames)
    for pair in range(len(pairs)):
        first, second, enough = int(pairs[pair, FIRST]), int(pairs[pair, SECOND]), max(out[0, pair], 0.0)
        distance, normal = separate(shapes, points, frames, first, second, -math.inf, enough, work)
        out[0, pair], out[1, pair], out[2, pair] = distance, 0.0, by_lag(pairs, pair, rates)
        if distance < enough and pairs[pair, RELIEF]:
            out[1, pair], out[2, pair] = across_the_plane(chain, shapes, pairs, joints, frames, pair, normal, rates)


@exported
def point_speeds(chain: Table, shapes: Table, pairs: Table, x: Vec, rates: Vec, frames: OutBlock, out: OutVec) -> None:
    """Writes into `out` (pairs,) a bound in m/s on the speed of each pair's first body, at `x` and `rates`."""
    joints, jacobian = empty((len(chain), 4, 4)), empty((6, len(x)))
    move_bodies(chain, shapes, x, joints, frames)
    tool_jacobian(chain, joints, jacobian)
    for pair in range(len(pairs)):
        out[pair] = fastest_point(
            shapes, pairs, joints, frames, pair, twist(jacobian, rates, 0), twist(jacobian, rates, 3), rates
        )
