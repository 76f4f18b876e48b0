"""The safety filter's separating planes. Each is fixed to the second body of its pair; any plane's gap is a bound."""

import math

import numpy as np

from mcp_robot.kernels.epa import WORK_SHAPE
from mcp_robot.kernels.gjk import outside_of_box, place_body, separate, thickness
from mcp_robot.kernels.native import Block, OutTable, OutVec, Table, Vec, exported, inner
from mcp_robot.kernels.pairs import FIRST, MARGIN, SECOND, by_lag, by_reach
from mcp_robot.kernels.scratch import empty
from mcp_robot.kernels.support import HALF
from mcp_robot.kernels.vectors import V, add, column, dot, norm, read, rotated, scale, sub, unrotated

# A row for each pair and segment that no plane settles. FASTEST is the furthest that any point of the body travels.
SEGMENT, PAIR, FIRST_GAP, LAST_GAP, SAG, LAG, FASTEST, FAR_GAP, UNSETTLED_WIDTH = range(9)
# These limit one tick's work beyond the first segment. What they leave unproven counts as blocked, which slows the arm.
_MOST_BOX_PLANES, _MOST_EXACT_PLANES, MOST_UNSETTLED = 2000, 60, 8


@inner
def _relative(frames: Block, first: int, second: int, which: int) -> V:
    """Returns an axis or the centre of the first body, in the second's frame."""
    ours = column(frames, first, which)
    return unrotated(frames, second, sub(ours, column(frames, second, 3)) if which == 3 else ours)


@inner
def _box_gap(shapes: Table, frames: Block, first: int, second: int, normal: V) -> float:
    """`normal` is in the second's frame, and points away from it."""
    own = dot((abs(normal[0]), abs(normal[1]), abs(normal[2])), read(shapes, second, HALF))
    return (
        dot(normal, _relative(frames, first, second, 3))
        - own
        - thickness(shapes, frames, first, rotated(frames, second, normal))
    )


@inner
def _box_gaps(shapes: Table, near: Block, far: Block, first: int, second: int) -> tuple[float, float]:
    """Returns the gaps in metres at both ends of a segment, across a plane that faces the first body's centre.

    If that centre is inside the second body's box, there is no such plane, and both are minus infinity.
    """
    outside = outside_of_box(
        shapes, second, scale(add(_relative(near, first, second, 3), _relative(far, first, second, 3)), 0.5)
    )
    if not norm(outside) > 1e-9:
        return -math.inf, -math.inf
    normal = scale(outside, 1.0 / norm(outside))
    return _box_gap(shapes, near, first, second, normal), _box_gap(shapes, far, first, second, normal)


@inner
def _travel(shapes: Table, near: Block, far: Block, first: int, second: int, normal: V) -> tuple[float, float]:
    """Bounds how far a corner of the first's box moves along a normal in the second's frame, and in any direction."""
    along = 0.0
    centre = sub(_relative(far, first, second, 3), _relative(near, first, second, 3))
    furthest = norm(centre)
    for which in range(3):
        spread = scale(
            sub(_relative(far, first, second, which), _relative(near, first, second, which)),
            shapes[first, HALF + which],
        )
        along, furthest = along + abs(dot(normal, spread)), furthest + norm(spread)
    return dot(normal, centre) + along, furthest


@inner
def _sag_of(levers: Table, row: int, joints: Table, turning: Table, travel: Vec) -> float:
    """Bounds the second derivative of a point's position over the whole ray, and divides that by eight."""
    total = 0.0
    for i in range(len(travel)):
        for j in range(len(travel) if joints[row, i] else 0):
            total += travel[i] * turning[i, j] * levers[row, j] * travel[j]
    return total / 8


@exported
def unsettled(
    shapes: Table,
    points: Table,
    pairs: Table,
    levers: Table,
    carriers: Table,
    turning: Table,
    joints: Block,
    segments: int,
    travel: Vec,
    rates: Vec,
    gaps: OutVec,
    out: OutTable,
) -> tuple[int, int]:
    """Returns how many rows it wrote, the earliest segments first, and how many segments it looked at in full.

    `joints` has the chain's frames at one end after another. `gaps` are bounds at the start, which it improves.
    """
    due, sags, needs, count = empty((len(pairs),), np.intp), empty((len(pairs),)), empty((len(pairs),)), 0
    for pair in range(len(pairs)):
        reach, needs[pair] = 0.0, pairs[pair, MARGIN] + by_lag(pairs, pair, rates)
        for joint in range(len(travel)):
            reach += levers[pair, joint] * travel[joint]
        if not gaps[pair] - reach >= needs[pair]:
            due[count], count = pair, count + 1
            sags[pair] = _sag_of(levers, pair, carriers, turning, travel) / (segments * segments)
    near, far, work = empty((len(shapes), 4, 4)), empty((len(shapes), 4, 4)), empty(WORK_SHAPE)
    rows, exact, per_end = 0, 0, len(joints) // (segments + 1)
    for segment in range(segments if count else 0):
        if segment and (segment + 1) * count > _MOST_BOX_PLANES:
            return rows, segment
        near, far = far, near
        for body in range(len(shapes)):
            if not segment:
                place_body(shapes, joints, body, near)
            place_body(shapes, joints[(segment + 1) * per_end :], body, far)
        for pair in due[:count]:
            first, second, needed = int(pairs[pair, FIRST]), int(pairs[pair, SECOND]), needs[pair] + sags[pair]
            first_gap, last_gap = _box_gaps(shapes, near, far, first, second)
            gaps[pair] = max(gaps[pair], first_gap) if first_gap > 0.0 and not segment else gaps[pair]  # type: ignore[assignment]
            if first_gap >= needed and last_gap >= needed:
                continue
            if segment and (exact >= _MOST_EXACT_PLANES or rows >= MOST_UNSETTLED):
                return rows, segment
            first_gap, normal = separate(shapes, points, near, first, second, -math.inf, math.inf, work)
            closing, fastest = _travel(shapes, near, far, first, second, unrotated(near, second, normal))
            gaps[pair], exact = gaps[pair] if segment else first_gap, exact + 1
            if not (first_gap >= needed and first_gap - closing >= needed):
                out[rows, SEGMENT], out[rows, PAIR], out[rows, SAG], out[rows, FASTEST] = (
                    segment,
                    pair,
                    sags[pair],
                    fastest,
                )
                out[rows, FIRST_GAP], out[rows, LAST_GAP] = first_gap, first_gap - closing
                out[rows, LAG] = by_lag(pairs, pair, rates)
                out[rows, FAR_GAP] = separate(shapes, points, far, first, second, -math.inf, math.inf, work)[0]
                rows += 1
    return rows, segments


@exported
def close_in(pairs: Table, step: Vec, gaps: OutVec) -> None:
    """Lowers each bound by what a step of the coordinates may take from it."""
    for pair in range(len(pairs)):
        gaps[pair] -= by_reach(pairs, pair, step)
