"""Linear algebra on small matrices. BLAS and LAPACK choose their order of operations by the CPU."""

import math

from mcp_robot.kernels.native import OutTable, OutVec, Table, Vec, exported, inner
from mcp_robot.kernels.scratch import zeros
from mcp_robot.kernels.vectors import dot, read

_MOST_SWEEPS = 30


@inner
def row_dot(table: Table, first: int, other: Table, second: int) -> float:
    total = 0.0
    for k in range(table.shape[1]):
        total += table[first, k] * other[second, k]
    return total


@inner
def solve_symmetric(matrix: OutTable, values: OutVec) -> None:
    """Solves matrix @ x = values and writes x into `values`. The matrix must be positive definite, and is spoilt."""
    size = len(values)
    for pivot in range(size):
        for row in range(pivot + 1, size):
            factor = matrix[row, pivot] / matrix[pivot, pivot]
            for col in range(pivot + 1, size):
                matrix[row, col] -= factor * matrix[pivot, col]
            values[row] -= factor * values[pivot]
    for row in range(size - 1, -1, -1):
        for col in range(row + 1, size):
            values[row] -= matrix[row, col] * values[col]
        values[row] /= matrix[row, row]


@inner
def _turn_rows(table: OutTable, first: int, second: int, cosine: float, sine: float) -> None:
    for k in range(table.shape[1]):
        a, b = table[first, k], table[second, k]
        table[first, k], table[second, k] = cosine * a - sine * b, sine * a + cosine * b


@inner
def orthogonalise(rows: OutTable, turns: OutTable) -> None:
    """Jacobi's rotations make the rows orthogonal, with the singular values as lengths. They turn `turns` too."""
    for _ in range(_MOST_SWEEPS):
        is_done = True
        for first in range(len(rows)):
            for second in range(first + 1, len(rows)):
                a, b = row_dot(rows, first, rows, first), row_dot(rows, second, rows, second)
                overlap = row_dot(rows, first, rows, second)
                if abs(overlap) > 1e-14 * math.sqrt(a * b) + 1e-28:
                    ratio, is_done = (b - a) / (2 * overlap), False
                    tangent = math.copysign(1.0, ratio) / (abs(ratio) + math.sqrt(1.0 + ratio * ratio))
                    cosine = 1.0 / math.sqrt(1.0 + tangent * tangent)
                    _turn_rows(rows, first, second, cosine, cosine * tangent)
                    _turn_rows(turns, first, second, cosine, cosine * tangent)
        if is_done:
            return


@exported
def spline_slopes(knots: Vec, points: Table, at_rest: bool, slopes: OutTable) -> None:
    """Writes the slopes (n, d) of the cubic spline through `points` (n, d) at `knots` (n,).

    Its ends have no slope if `at_rest`. Otherwise the first and last pieces have a constant second derivative.
    """
    last, upper = len(knots) - 1, zeros((len(knots),))
    for k in range(last + 1):
        before = knots[k] - knots[k - 1] if k else 0.0
        after = knots[k + 1] - knots[k] if k < last else 0.0
        is_end = k in (0, last)
        lower, middle, upper[k] = (
            (after, 2 * (before + after), before) if not is_end else (1.0 * (k > 0), 1.0, 1.0 * (k == 0))
        )
        if is_end and (at_rest or last == 1):
            lower, upper[k] = 0.0, 0.0
        middle -= lower * upper[k - 1] if k else 0.0
        upper[k] /= middle
        for c in range(points.shape[1]):
            arriving = (points[k, c] - points[k - 1, c]) / before if k else 0.0
            leaving = (points[k + 1, c] - points[k, c]) / after if k < last else 0.0
            at_end = 0.0 if at_rest else (arriving + leaving) * (1.0 if last == 1 else 2.0)
            value = at_end if is_end else 3 * (after * arriving + before * leaving)
            slopes[k, c] = (value - (lower * slopes[k - 1, c] if k else 0.0)) / middle
    for k in range(last - 1, -1, -1):
        for c in range(points.shape[1]):
            slopes[k, c] -= upper[k] * slopes[k + 1, c]


@exported
def quaternion(matrix: Table) -> tuple[float, float, float, float]:
    """Returns a rotation matrix's unit quaternion (x, y, z, w), with its largest component positive."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = read(matrix, 0, 0), read(matrix, 1, 0), read(matrix, 2, 0)
    # Row i is the quaternion times four times its own component i.
    rows = (
        (1 + xx - yy - zz, xy + yx, xz + zx, zy - yz),
        (xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx),
        (xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy),
        (zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz),
    )
    best = 0
    for index in range(1, 4):
        best = index if rows[index][index] > rows[best][best] else best
    x, y, z, w = rows[best]
    length = math.sqrt(x * x + y * y + z * z + w * w)
    return x / length, y / length, z / length, w / length


@exported
def turn_each(matrix: Table, vectors: Vec, out: OutVec) -> None:
    """Multiplies n vectors by a (3, 3) matrix. `vectors` and `out` are flat, with the shape (3 * n,)."""
    for first in range(0, len(vectors) - 2, 3):
        for row in range(3):
            out[first + row] = dot(read(matrix, row, 0), (vectors[first], vectors[first + 1], vectors[first + 2]))
