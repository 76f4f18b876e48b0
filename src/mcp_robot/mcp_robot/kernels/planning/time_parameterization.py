"""The fastest timing of a path within limits on speed and acceleration, by reachability as in TOPP-RA.

At each point, x is the square of the speed along the path, and u the acceleration along it until the next point.
"""

import math

from mcp_robot.kernels.native import OutTable, OutVec, Table, Vec, exported, inner
from mcp_robot.kernels.scratch import empty, zeros


@inner
def _constraints(
    tangents: Table, bends: Table, limits: Vec, point: int, length: float, most_next: float, rows: OutTable
) -> None:
    """Writes rows (a, b, c) that mean a * u + b * x <= c. The joints' limits hold at both ends of the step."""
    for joint in range(len(limits)):
        for side in range(4):
            end, sign, row = side // 2, 1.0 - 2.0 * (side % 2), 4 * joint + side
            bend = bends[point + end, joint]
            rows[row, 0] = sign * (tangents[point + end, joint] + 2.0 * end * length * bend)
            rows[row, 1], rows[row, 2] = sign * bend, limits[joint]
    rows[-2, 0], rows[-2, 1], rows[-2, 2] = 2.0 * length, 1.0, most_next
    rows[-1, 0], rows[-1, 1], rows[-1, 2] = -2.0 * length, -1.0, 0.0


@inner
def _most_x(rows: Table, most: float) -> float:
    """Returns the greatest x for which some u meets every row, by setting each upper bound on u against each lower."""
    for one in range(len(rows)):
        if rows[one, 0] == 0.0 and rows[one, 1] > 0.0:
            most = min(most, rows[one, 2] / rows[one, 1])
        for other in range(len(rows) if rows[one, 0] > 0.0 else 0):
            slope = rows[other, 1] * rows[one, 0] - rows[one, 1] * rows[other, 0]
            if rows[other, 0] < 0.0 and slope > 0.0:
                most = min(most, (rows[other, 2] * rows[one, 0] - rows[one, 2] * rows[other, 0]) / slope)
    return most


@exported
def fastest_speeds(along: Vec, tangents: Table, bends: Table, caps: Vec, limits: Vec, speeds: OutVec) -> None:
    """Writes the greatest speed along the path at each of its n points, from rest to rest.

    `along` and `caps` (n,) are the path parameter and the limit on its rate. `tangents` and `bends` (n, joints) are the
    path's first and second derivatives, and `limits` (joints,) the greatest accelerations.
    """
    last, rows, most = len(along) - 1, empty((4 * len(limits) + 2, 3)), zeros((len(along),))
    for point in range(last - 1, -1, -1):
        _constraints(tangents, bends, limits, point, along[point + 1] - along[point], most[point + 1], rows)
        most[point] = _most_x(rows, caps[point] * caps[point])
    x = speeds[0] = 0.0
    for point in range(last):
        length, u = along[point + 1] - along[point], math.inf
        _constraints(tangents, bends, limits, point, length, most[point + 1], rows)
        for row in range(len(rows)):
            if rows[row, 0] > 1e-12:
                u = min(u, (rows[row, 2] - rows[row, 1] * x) / rows[row, 0])
        x = min(max(x + 2.0 * length * u, 0.0), most[point + 1])
        speeds[point + 1] = math.sqrt(x)
