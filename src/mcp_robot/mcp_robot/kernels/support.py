"""Convex shapes by their furthest point in a direction. A sphere counts as its centre, and its radius as a skin.

A hull's points come in clusters: a row with a sphere that contains them, and then a fixed number of rows with
them. Most clusters are passed over, as their spheres do not reach as far as the best point so far.
"""

import math

from mcp_robot.kernels.native import Block, Table, inner
from mcp_robot.kernels.vectors import ZERO, V, add, column, dot, read, rotated, scale, sub, unrotated

HULL, BOX, CYLINDER, SPHERE = 0, 1, 2, 3
# A row of shapes. Each is centred on its bounding box, and placed in the frame of a joint by four columns of three.
KIND, HALF, RADIUS, FIRST_POINT, CLUSTERS, JOINT, IN_JOINT, SHAPE_WIDTH = 0, 1, 4, 5, 6, 7, 8, 20
CLUSTER_POINTS = 12


@inner
def _furthest_of_hull(shapes: Table, points: Table, body: int, direction: V) -> V:
    first, stride = int(shapes[body, FIRST_POINT]), CLUSTER_POINTS + 1
    end, start, most = first + stride * int(shapes[body, CLUSTERS]), first, -math.inf
    for head in range(first, end, stride):
        reach = dot(read(points, head, 0), direction)
        if reach > most:
            start, most = head, reach
    best, most, head = start, -math.inf, start
    for _ in range(first, end, stride):
        if dot(read(points, head, 0), direction) + points[head, 3] > most:
            for row in range(head + 1, head + stride):
                reach = dot(read(points, row, 0), direction)
                if reach > most:
                    best, most = row, reach
        head = first if head + stride == end else head + stride
    return read(points, best, 0)


@inner
def _furthest(shapes: Table, points: Table, frames: Block, body: int, direction: V) -> V:
    (x, y, z), half, kind, point = (
        unrotated(frames, body, direction),
        read(shapes, body, HALF),
        shapes[body, KIND],
        ZERO,
    )
    if kind == HULL:
        point = _furthest_of_hull(shapes, points, body, (x, y, z))
    elif kind == BOX:
        point = math.copysign(half[0], x), math.copysign(half[1], y), math.copysign(half[2], z)
    elif kind == CYLINDER:
        outwards = half[0] / max(math.sqrt(x * x + y * y), 1e-150)
        point = x * outwards, y * outwards, math.copysign(half[2], z)
    return add(column(frames, body, 3), rotated(frames, body, point))


@inner
def nearest_difference(shapes: Table, points: Table, frames: Block, first: int, second: int, normal: V) -> V:
    """Returns the vector from a point of the first body to one of the second that is least along a unit normal."""
    return sub(
        _furthest(shapes, points, frames, second, scale(normal, -1.0)), _furthest(shapes, points, frames, first, normal)
    )


@inner
def skin(shapes: Table, body: int) -> float:
    return float(shapes[body, RADIUS]) if shapes[body, KIND] == SPHERE else 0.0
