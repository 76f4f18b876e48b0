"""Flat faces as convex polygons seen from above, and how far inside its support a centre of mass lies."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from mcp_robot.model.geometry.deterministic_math import cos, dot, sin
from mcp_robot.model.geometry.polytope import Polytope
from mcp_robot.model.geometry.shapes import Solid
from mcp_robot.model.geometry.transforms import Array

# A point is [x, y] in the base frame. A polygon's corners go anticlockwise.
type Point = tuple[float, float]
type Polygon = list[Point]

# The cosine of the steepest slope that still counts as level, which is about 6 degrees.
LEVEL = 0.995
_CORNERS_OF_A_CIRCLE = 24
# A corner of a mesh lies in a face if it is within this many metres of its plane.
FLAT_WITHIN = 0.0003


def _turn(a: Point, b: Point, c: Point) -> float:
    """Returns the 2D cross product, which is positive if c lies to the left of the line from a to b."""
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def _edges(polygon: Polygon) -> Iterator[tuple[Point, Point]]:
    return zip(polygon, [*polygon[1:], *polygon[:1]], strict=True)


def convex_hull(points: Sequence[Point]) -> Polygon:
    """Uses Andrew's monotone chain. Qhull is avoided, as its arithmetic may differ between CPUs."""
    ordered, hull = sorted(set(points)), []
    for side in (ordered, ordered[::-1]):
        chain: Polygon = []
        for point in side:
            while len(chain) > 1 and _turn(chain[-2], chain[-1], point) <= 0.0:
                chain.pop()
            chain.append(point)
        hull += chain[:-1]
    return hull


def _level_facet(polytope: Polytope, frame: Array, side: float) -> Polygon:
    outwards = side * frame[2, :3]
    normals, distances, areas = polytope.planes
    if not (level := dot(normals, outwards) >= LEVEL).any():
        return []
    widest = int((areas * level).argmax())
    on_it = polytope.corners[dot(polytope.corners, normals[widest]) >= distances[widest] - FLAT_WITHIN]
    return convex_hull([(x, y) for x, y in (dot(on_it, frame[:2, :3].T) + frame[:2, 3]).tolist()])


def level_face(solid: Solid, frame: Array, side: float = 1.0) -> Polygon:
    """Returns the footprint of a solid's level top, or of its underside if `side` is -1. It may be empty."""
    if solid.polytope:
        return _level_facet(solid.polytope, frame, side)
    upright = 2 if solid.shape == "cylinder" else int(np.abs(frame[2, :3]).argmax())
    if solid.shape == "sphere" or abs(frame[2, upright]) < LEVEL:
        return []
    one, other = (frame[:2, axis] * solid.half_extents[axis] for axis in range(3) if axis != upright)
    steps = [(1.0, 1.0), (-1.0, 1.0), (-1.0, -1.0), (1.0, -1.0)]
    if solid.shape == "cylinder":
        angles = [math.tau * corner / _CORNERS_OF_A_CIRCLE for corner in range(_CORNERS_OF_A_CIRCLE)]
        steps = [(cos(angle), sin(angle)) for angle in angles]
    return convex_hull([tuple((frame[:2, 3] + a * one + b * other).tolist()) for a, b in steps])


def overlap(polygon: Polygon, window: Polygon) -> Polygon:
    """Returns the intersection of two convex polygons, by Sutherland-Hodgman clipping."""
    for start, end in _edges(window):
        kept: Polygon = []
        for a, b in _edges(polygon):
            first, second = _turn(start, end, a), _turn(start, end, b)
            if first >= 0.0:
                kept.append(a)
            if first * second < 0.0:
                share = first / (first - second)
                kept.append((a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1])))
        polygon = kept
    return polygon if window else []


def depth_inside(polygon: Polygon, point: Point) -> float:
    """Returns a point's distance to the nearest edge's line. It is negative outside, and -inf if there is no area."""
    if len(polygon) < 3:
        return -math.inf
    return min(_turn(a, b, point) / math.hypot(b[0] - a[0], b[1] - a[1]) for a, b in _edges(polygon))


def balance_margin(face: Polygon, surfaces: Sequence[Polygon], centre: Point) -> float:
    """Returns the static stability margin of a centre of mass, in metres.

    That is its greatest depth inside any one surface, or inside the support polygon where `face` lies on them.
    """
    span = convex_hull([corner for surface in surfaces for corner in overlap(face, surface)])
    return max(depth_inside(polygon, centre) for polygon in (span, *surfaces))
