"""How deep two convex bodies overlap, by an expanding polytope inside the set of their differences."""

import math

from mcp_robot.kernels.native import Block, OutTable, Table, inner
from mcp_robot.kernels.support import nearest_difference
from mcp_robot.kernels.vectors import V, add, cross, dot, norm, read, scale, sub, write

_TOLERANCE = 1e-9
_MOST_CORNERS = 100
# Rows of work: corners, then faces with their outward normal, offset and corners, then the edges of a hole.
_FACES, _EDGES = _MOST_CORNERS, 4 * _MOST_CORNERS
WORK_SHAPE = 12 * _MOST_CORNERS, 7
_OFFSET, _CORNERS = 3, 4


@inner
def _set_face(work: OutTable, row: int, a: int, b: int, c: int, inside: V) -> bool:
    corner = read(work, a, 0)
    normal = cross(sub(read(work, b, 0), corner), sub(read(work, c, 0), corner))
    if not norm(normal) > 1e-20:
        return False
    normal = scale(normal, math.copysign(1.0, dot(normal, sub(corner, inside))) / norm(normal))
    write(work, row, 0, normal)
    write(work, row, _CORNERS, (float(a), float(b), float(c)))
    work[row, _OFFSET] = dot(normal, corner)
    return True


@inner
def _cut_hole(work: OutTable, faces_end: int, corner: V) -> tuple[int, int]:
    """Removes the faces that see the corner, and lists the edges that only one of them had."""
    edges_end = _EDGES
    for face in range(faces_end - 1, _FACES - 1, -1):
        if dot(read(work, face, 0), corner) - work[face, _OFFSET] <= 1e-13:
            continue
        for side in range(3):
            a, b = work[face, _CORNERS + side], work[face, _CORNERS + (side + 1) % 3]
            edge = _EDGES
            while edge < edges_end and not (work[edge, 0] == min(a, b) and work[edge, 1] == max(a, b)):
                edge += 1
            if edge < edges_end:
                edges_end -= 1
                work[edge, 0], work[edge, 1] = work[edges_end, 0], work[edges_end, 1]
            elif edges_end < len(work):
                work[edge, 0], work[edge, 1], edges_end = min(a, b), max(a, b), edges_end + 1
        faces_end -= 1
        for entry in range(work.shape[1]):
            work[face, entry] = work[faces_end, entry]
    return faces_end, edges_end


@inner
def _first_corners(
    shapes: Table, points: Table, frames: Block, first: int, second: int, normal: V, work: OutTable
) -> bool:
    write(work, 0, 0, nearest_difference(shapes, points, frames, first, second, normal))
    origin, direction = read(work, 0, 0), normal
    for corner in range(1, 4):
        one = nearest_difference(shapes, points, frames, first, second, direction)
        other = nearest_difference(shapes, points, frames, first, second, scale(direction, -1.0))
        write(
            work,
            corner,
            0,
            one if abs(dot(sub(one, origin), direction)) > abs(dot(sub(other, origin), direction)) else other,
        )
        edge = sub(read(work, 1, 0), origin)
        across = (0.8, 0.6, 0.0) if abs(edge[2]) > 0.5 * norm(edge) else (0.0, 0.28, 0.96)
        direction = cross(edge, across if corner == 1 else sub(read(work, 2, 0), origin))
        if not norm(direction) > 1e-20:
            return False
        direction = scale(direction, 1.0 / norm(direction))
    return True


@inner
def least_overlap(
    shapes: Table,
    points: Table,
    frames: Block,
    first: int,
    second: int,
    gap: float,
    normal: V,
    enough: float,
    work: OutTable,
) -> tuple[float, V]:
    """Improves on a gap across a normal. Wherever rounding stops it, what it has found so far is still a true gap."""
    if not _first_corners(shapes, points, frames, first, second, normal, work):
        return gap, normal
    inside = scale(add(add(read(work, 0, 0), read(work, 1, 0)), add(read(work, 2, 0), read(work, 3, 0))), 0.25)
    for face in range(4):
        if not _set_face(work, _FACES + face, face, (face + 1) % 4, (face + 2) % 4, inside):
            return gap, normal
    faces_end = _FACES + 4
    for count in range(4, _MOST_CORNERS):
        nearest = _FACES
        for face in range(_FACES, faces_end):
            nearest = face if work[face, _OFFSET] < work[nearest, _OFFSET] else nearest
        inwards = scale(read(work, nearest, 0), -1.0)
        corner = nearest_difference(shapes, points, frames, first, second, inwards)
        across = dot(inwards, corner)
        if across > gap:
            gap, normal = across, inwards
        if gap >= enough or not -work[nearest, _OFFSET] - across > _TOLERANCE:
            break
        write(work, count, 0, corner)
        faces_end, edges_end = _cut_hole(work, faces_end, corner)
        for edge in range(_EDGES, edges_end):
            if faces_end == _EDGES or not _set_face(
                work, faces_end, int(work[edge, 0]), int(work[edge, 1]), count, inside
            ):
                return gap, normal
            faces_end += 1
    return gap, normal
