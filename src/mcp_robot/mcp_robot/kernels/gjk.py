"""Signed distances between convex bodies: bounding boxes and spheres first, and Gilbert, Johnson and Keerthi's search.

Every value is the gap across one plane. So it is never more than the true distance, however early the search ends.
"""

import math

from mcp_robot.kernels.epa import WORK_SHAPE, least_overlap
from mcp_robot.kernels.forward_kinematics import place_joints
from mcp_robot.kernels.native import Block, Ints, OutBlock, OutTable, OutVec, Table, Vec, exported, inner
from mcp_robot.kernels.scratch import empty
from mcp_robot.kernels.support import HALF, IN_JOINT, JOINT, RADIUS, nearest_difference, skin
from mcp_robot.kernels.vectors import (
    ZERO,
    V,
    add,
    column,
    cross,
    dot,
    norm,
    read,
    rotated,
    scale,
    set_column,
    sub,
    unrotated,
    write,
)

_TOLERANCE = 1e-9
_MOST_STEPS = 64


@inner
def place_body(shapes: Table, joints: Block, body: int, frames: OutBlock) -> None:
    joint = int(shapes[body, JOINT])
    for which in range(3):
        set_column(frames, body, which, rotated(joints, joint, read(shapes, body, IN_JOINT + 3 * which)))
    set_column(frames, body, 3, add(column(joints, joint, 3), rotated(joints, joint, read(shapes, body, IN_JOINT + 9))))


@inner
def move_bodies(chain: Table, shapes: Table, x: Vec, joints: OutBlock, frames: OutBlock) -> None:
    """Writes the poses of the joints and the moving bodies in the base frame. Fixed bodies keep theirs."""
    place_joints(chain, x, joints)
    for body in range(len(shapes)):
        if shapes[body, JOINT]:
            place_body(shapes, joints, body, frames)


@inner
def outside_of_box(shapes: Table, body: int, local: V) -> V:
    x, y, z = read(shapes, body, HALF)
    return sub(local, (min(max(local[0], -x), x), min(max(local[1], -y), y), min(max(local[2], -z), z)))


@inner
def thickness(shapes: Table, frames: Block, body: int, normal: V) -> float:
    """Returns how far a body's bounding box or sphere, whichever is less, reaches along a unit normal."""
    x, y, z = unrotated(frames, body, normal)
    return min(dot((abs(x), abs(y), abs(z)), read(shapes, body, HALF)), shapes[body, RADIUS])


@inner
def _on_edge(a: V, b: V) -> tuple[V, bool]:
    """Returns the point of the line through a and b that is nearest the origin, and whether it is between them."""
    edge = sub(b, a)
    share = -dot(a, edge) / dot(edge, edge)
    return add(a, scale(edge, share)), 0.0 < share < 1.0


@inner
def _on_face(a: V, b: V, c: V) -> tuple[V, bool]:
    normal = cross(sub(b, a), sub(c, a))
    point = scale(normal, dot(normal, a) / dot(normal, normal))
    a, b, c = sub(a, point), sub(b, point), sub(c, point)
    return point, dot(normal, cross(a, b)) > 0.0 and dot(normal, cross(b, c)) > 0.0 and dot(normal, cross(c, a)) > 0.0


@inner
def _encloses(a: V, b: V, c: V, d: V) -> bool:
    volumes = dot(b, cross(c, d)), -dot(a, cross(c, d)), dot(a, cross(b, d)), -dot(a, cross(b, c))
    return min(volumes) > 0.0 or max(volumes) < 0.0


@inner
def _nearest_with(simplex: OutTable, count: int, newest: V) -> tuple[V, int]:
    """Finds the simplex's vertex, edge or face that has the newest corner and is nearest the origin.

    It keeps only that part, and returns the nearest point and the number of corners kept.
    """
    if count == 3 and _encloses(read(simplex, 0, 0), read(simplex, 1, 0), read(simplex, 2, 0), newest):
        return ZERO, 0
    nearest, one, other = newest, -1, -1
    for i in range(count):
        point, is_within = _on_edge(newest, read(simplex, i, 0))
        if is_within and dot(point, point) < dot(nearest, nearest):
            nearest, one, other = point, i, -1
        for j in range(i + 1, count):
            point, is_within = _on_face(newest, read(simplex, i, 0), read(simplex, j, 0))
            if is_within and dot(point, point) < dot(nearest, nearest):
                nearest, one, other = point, i, j
    count = 0
    for kept in (one, other):
        if kept >= 0:
            write(simplex, count, 0, read(simplex, kept, 0))
            count += 1
    write(simplex, count, 0, newest)
    return nearest, count + 1


@inner
def _search(
    shapes: Table,
    points: Table,
    frames: Block,
    first: int,
    second: int,
    normal: V,
    too_near: float,
    enough: float,
    work: OutTable,
) -> tuple[float, V]:
    gap, best, count, upper = -math.inf, normal, 0, math.inf
    for _ in range(_MOST_STEPS):
        corner = nearest_difference(shapes, points, frames, first, second, normal)
        if dot(normal, corner) > gap:
            gap, best = dot(normal, corner), normal
        if gap >= enough or upper - gap <= _TOLERANCE:
            return gap, best
        nearest, count = _nearest_with(work, count, corner)
        if not norm(nearest) < upper:
            break
        upper = norm(nearest)
        if upper < too_near:
            return gap, best
        if upper < _TOLERANCE:
            break
        normal = scale(nearest, 1.0 / upper)
    return (gap, best) if gap > 0.0 else least_overlap(shapes, points, frames, first, second, gap, best, enough, work)


@inner
def separate(
    shapes: Table, points: Table, frames: Block, first: int, second: int, too_near: float, enough: float, work: OutTable
) -> tuple[float, V]:
    """Returns two bodies' signed distance in metres, and the direction to the second in the base frame.

    The distance is exact between `too_near` and `enough`, and a lower bound elsewhere.
    """
    offset = sub(column(frames, first, 3), column(frames, second, 3))
    outside = outside_of_box(shapes, second, unrotated(frames, second, offset))
    length = norm(outside)
    if length > 1e-9:
        normal = rotated(frames, second, scale(outside, -1.0 / length))
        gap = length - thickness(shapes, frames, first, normal)
        if gap >= enough:
            return gap, normal
    else:
        normal = scale(offset, -1.0 / norm(offset)) if norm(offset) > 1e-9 else (0.0, 0.0, 1.0)
    skins = skin(shapes, first) + skin(shapes, second)
    gap, normal = _search(shapes, points, frames, first, second, normal, too_near + skins, enough + skins, work)
    return gap - skins, normal


@exported
def place_all(shapes: Table, joints: Block, frames: OutBlock) -> None:
    for body in range(len(shapes)):
        place_body(shapes, joints, body, frames)


@exported
def separation(shapes: Table, points: Table, frames: Block, first: int, second: int) -> tuple[float, V]:
    return separate(shapes, points, frames, first, second, -math.inf, math.inf, empty(WORK_SHAPE))


@exported
def distances(shapes: Table, points: Table, frames: Block, first: Ints, second: Ints, out: OutVec) -> None:
    """Writes each pair's signed distance in metres into `out` (pairs,).

    On entry, `out` holds the distance below which each result must be exact.
    """
    work = empty(WORK_SHAPE)
    for pair in range(len(out)):
        out[pair] = separate(shapes, points, frames, first[pair], second[pair], -math.inf, max(out[pair], 0.0), work)[0]
