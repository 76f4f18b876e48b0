"""Polynomials in Bernstein form."""

import math

from mcp_robot.kernels.native import Block, OutTable, OutVec, Vec, exported, inner
from mcp_robot.kernels.scratch import empty

_TOLERANCE = 1e-12
_MOST_SPLITS = 48


@inner
def evaluate(points: Block, segment: int, share: float, out: OutVec, work: OutVec) -> None:
    """Evaluates a segment of `points` (segments, degree + 1, d) at a share from 0 to 1, as De Casteljau does."""
    for coordinate in range(points.shape[2]):
        for k in range(points.shape[1]):
            work[k] = points[segment, k, coordinate]
        for left in range(points.shape[1] - 1, 0, -1):
            for k in range(left):
                work[k] += share * (work[k + 1] - work[k])
        out[coordinate] = work[0]


@inner
def _halve(stack: OutTable, top: int, size: int) -> None:
    """Splits the piece on top of the stack. Its later half stays, and the earlier half goes above it.

    A row holds `size` coefficients, then the piece's start and its duration.
    """
    for left in range(size):
        stack[top + 1, left] = stack[top, 0]
        for k in range(size - left - 1):
            stack[top, k] = (stack[top, k] + stack[top, k + 1]) / 2
    stack[top, size + 1] = stack[top + 1, size + 1] = stack[top, size + 1] / 2
    stack[top + 1, size], stack[top, size] = stack[top, size], stack[top, size] + stack[top, size + 1]


@exported
def greatest(times: Vec, points: Block, sign: float, values: OutVec, when: OutVec) -> None:
    """Writes the maximum of each coordinate times `sign` into `values` (d,), and its time into `when` (d,).

    `points` has the shape (segments, degree + 1, d), and `times` (segments + 1,). A NaN anywhere gives NaN.
    """
    size = points.shape[1]
    stack = empty((_MOST_SPLITS + 1, size + 2))
    for coordinate in range(points.shape[2]):
        # The first and last coefficients are values that the curve really takes.
        best, at, total = sign * points[0, 0, coordinate], times[0], 0.0
        for segment in range(len(points)):
            if sign * points[segment, 0, coordinate] > best:
                best, at = sign * points[segment, 0, coordinate], times[segment]
            if sign * points[segment, -1, coordinate] > best:
                best, at = sign * points[segment, -1, coordinate], times[segment + 1]
        for segment in range(len(points)):
            for k in range(size):
                stack[0, k], total = sign * points[segment, k, coordinate], total + points[segment, k, coordinate]
            stack[0, size], stack[0, size + 1], top = times[segment], times[segment + 1] - times[segment], 0
            while top >= 0:
                bound = -math.inf
                for k in range(size):
                    bound = max(bound, stack[top, k])
                if top < _MOST_SPLITS and bound > best + _TOLERANCE * (1.0 + abs(best)):
                    _halve(stack, top, size)
                    if stack[top, 0] > best:
                        best, at = stack[top, 0], stack[top, size]
                    top += 1
                else:
                    top -= 1
        values[coordinate], when[coordinate] = math.nan if math.isnan(total) else best, at
