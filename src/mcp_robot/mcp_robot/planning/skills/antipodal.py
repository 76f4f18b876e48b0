"""Finds the places at which two parallel pads can hold a shape, as its sides face them there."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from mcp_robot.contracts.meshes import Mesh
from mcp_robot.contracts.world import SceneObject
from mcp_robot.model.geometry.deterministic_math import dot, norm, norms
from mcp_robot.model.geometry.polytope import polytope_of
from mcp_robot.model.geometry.shapes import outline, own_extent, solids
from mcp_robot.model.geometry.transforms import UP, Array, rotation_about, to_matrix

_AROUND = tuple(math.radians(degrees) for degrees in range(0, 180, 30))
# Between those, a round thing in a crowd is also tried at these angles.
_IN_BETWEEN = tuple(math.radians(7.5 * step) for step in range(24) if step % 4)
# A long object is also held at these distances (m) from its ends, if that is this far from its centre at least.
_FROM_THE_END, _OFF_CENTRE = (0.012, 0.03), 0.012
# A pad is about this wide (m) to each side of its middle, and a finger needs the second to get in behind a wall.
_PAD, _FINGER = 0.008, 0.015
# The cosine between a pad and what it meets must be this much at least, at each side.
_FACING = 0.96
# A mesh's surface is sampled about this often. This many directions are tried, each at as many places.
_SAMPLES, _LINES = 3000, 24
# Two lines are the same if their cosine is above the first, and two holds if they are also within the second (m).
_SAME_LINE, _SAME_PLACE = 0.98, 0.012


@dataclass(frozen=True)
class Hold:
    """Pads that close along the unit vector `line` meet an object `width` (m) apart, to each side of `middle`.

    `wobble` is the sine of the angle at which the worse side meets its pad. A hold that `swivels` is as good when it is
    turned about the vertical through the object's centre.
    """

    middle: Array
    line: Array
    width: float
    wobble: float = 0.0
    swivels: bool = False

    def placed(self, frame: Array) -> "Hold":
        middle, line = dot(frame[:3], np.append(self.middle, 1.0)), dot(frame[:3, :3], self.line)
        return Hold(middle, line, self.width, self.wobble, self.swivels)


def _along(axis: Array, half_length: float) -> list[Array]:
    """Returns the offsets along an axis at which a long object is held, besides its centre."""
    offsets = (half_length - end for end in _FROM_THE_END)
    return [side * offset * axis for offset in offsets if offset >= _OFF_CENTRE for side in (1.0, -1.0)]


def _of_a_primitive(item: SceneObject, first: Array) -> Iterator[Hold]:
    """`first` is the direction in its own frame from which the lines across a round side begin."""
    half, axes, up = outline(item).half_extents, np.eye(3), to_matrix(item.pose)[2, :3]
    if item.shape == "box":
        for k in range(3):
            others = [offset for j in range(3) if j != k for offset in _along(axes[j], half[j])]
            yield from (Hold(offset, axes[k], 2 * half[k]) for offset in (np.zeros(3), *others))
        return
    axis = up if item.shape == "sphere" else axes[2]
    if not (stands := abs(float(dot(axis, up))) > 0.99):
        yield Hold(np.zeros(3), axis, item.size[0])
    first = first - axis * dot(axis, first) if stands else np.cross(axis, up)
    for angle in _AROUND if stands else (0.0,):
        line = dot(rotation_about(axis, angle), first) / norm(first)
        offsets = _along(axis, half[2]) if item.shape == "cylinder" else []
        yield from (Hold(offset, line, 2 * item.size[-1], swivels=stands) for offset in (np.zeros(3), *offsets))


def _of_walls(item: SceneObject) -> Iterator[Hold]:
    for wall in solids(item)[1 :: 1 if item.shape == "box" else 3]:
        thin = int(np.argmin(wall.size))
        middle = wall.placement[:3, 3] + UP * max(wall.size[2] / 2 - _FROM_THE_END[0], 0.0)
        yield Hold(middle, wall.placement[:3, thin], wall.size[thin])


def _surface(mesh: Mesh) -> tuple[Array, Array, float]:
    """Returns points (n, 3) spread over the outside of a mesh's pieces, with their normals and the area of each."""
    polytopes = list(map(polytope_of, mesh.pieces))
    corners = np.vstack([(each.corners + each.middle)[each.triangles] for each in polytopes])
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    total, rng = np.cumsum(norms(normals) / 2), np.random.default_rng(0)
    chosen = total.searchsorted((np.arange(_SAMPLES) + 0.5) * total[-1] / _SAMPLES)
    shares = np.diff(np.sort(rng.uniform(size=(_SAMPLES, 2))), prepend=0.0, append=1.0)
    points = np.add.reduce(shares[:, :, None] * corners[chosen], 1)
    normals = normals[chosen] / norms(normals[chosen])[:, None]
    # A cut between two pieces is no surface.
    outside, beyond = np.ones(_SAMPLES, dtype=bool), points + normals * _PAD / 8
    for each in polytopes:
        near = np.flatnonzero((np.abs(beyond - each.middle) <= np.abs(each.corners).max(axis=0)).all(axis=1))
        outside[near] &= (dot(beyond[near] - each.middle, each.planes[0].T) > each.planes[1]).any(axis=1)
    return points[outside], normals[outside], float(total[-1]) / _SAMPLES


def _lines(normals: Array) -> Iterator[Array]:
    """Yields the directions that the most of the surface faces, or faces away from."""
    for _ in range(_LINES):
        if not len(normals):
            return
        tried = normals[:: len(normals) // 200 + 1]
        line = tried[int((np.abs(dot(tried, normals.T)) > 0.9995).sum(axis=1).argmax())]
        normals = normals[np.abs(dot(normals, line)) < _SAME_LINE]
        yield line


def _through(along: Array, facing: Array) -> Iterator[tuple[float, float, float]]:
    """Yields where pads would meet the points that lie `along` their line, and the cosine at which they would.

    That is around all of the points, and around each run of them that has room for a finger at both sides.
    """
    order = np.argsort(along, kind="stable")
    along, facing = along[order], facing[order]
    gaps = np.flatnonzero((np.diff(along) > _FINGER) & (facing[:-1] > 0.0) & (facing[1:] < 0.0)) + 1
    for start, end in dict.fromkeys([(0, len(along)), *zip((0, *gaps), (*gaps, len(along)), strict=True)]):
        own, cosines = along[start:end], facing[start:end]
        low, high = float(own[0]), float(own[-1])
        yield low, high, min(-cosines[own < low + _PAD / 8].min(), cosines[own > high - _PAD / 8].max())


@lru_cache(maxsize=64)
def _of_a_mesh(mesh: Mesh) -> list[Hold]:
    points, normals, area = _surface(mesh)
    radius, found = max(_PAD, 2 * math.sqrt(area)), list[Hold]()
    for line in _lines(normals):
        along, facing = dot(points, line), dot(normals, line)
        flat = points - along[:, None] * line
        # The pads are tried on the centre of mass, and then on the faces that they would lie flat on.
        places, tried = flat[np.abs(facing) > _SAME_LINE], [np.zeros(3)]
        while len(places := places[norms(places - tried[-1]) > _SAME_PLACE]) and len(tried) < _LINES:
            tried.append(places[int(norms(places).argmin())])
        for place in tried:
            under = norms(flat - place) < radius
            if under.sum() < 4 or norm(np.add.reduce(flat[under] - place, 0)) > radius / 2 * under.sum():
                continue
            for low, high, cosine in _through(along[under], facing[under]):
                if cosine >= _FACING:
                    wobble = math.sqrt(max(1.0 - cosine * cosine, 0.0))
                    found.append(Hold(place + line * (low + high) / 2, line, high - low, wobble))
    return found


def holds_of(item: SceneObject, across: Array) -> list[Hold]:
    """Returns them in the base frame. Those around something round begin with the line nearest to `across`."""
    frame = to_matrix(item.pose)
    if item.mesh:
        own = _of_a_mesh(item.mesh)
    else:
        own = [*_of_a_primitive(item, dot(across, frame[:3, :3])), *(_of_walls(item) if item.wall else ())]
    return [hold.placed(frame) for hold in own]


def holds_in_a_crowd(item: SceneObject, across: Array) -> list[Hold]:
    """Returns further holds, for an object whose neighbours leave no room for those of `holds_of`.

    A box is held nearer to its ends, with the whole pad still on it. Something round is tried at finer angles.
    """
    frame = to_matrix(item.pose)
    if item.shape == "box":
        half, level = outline(item).half_extents, np.flatnonzero(np.abs(frame[2, :3]) < 0.5).tolist()
        return [
            Hold(np.eye(3)[along] * share * (half[along] - _PAD), np.eye(3)[line], 2 * half[line]).placed(frame)
            for line, along in itertools.permutations(level, 2)
            for share in (0.5, -0.5, 1.0, -1.0)
            if half[along] > _PAD
        ]
    ring = next((hold for hold in holds_of(item, across) if hold.swivels), None) if item.mesh is None else None
    return [replace(ring, line=dot(rotation_about(UP, angle), ring.line)) for angle in _IN_BETWEEN] if ring else []


def depth_of(item: SceneObject, point: Array, direction: Array) -> float:
    """Returns how far (m) an object's outline goes on from a point in it along a unit vector, in the base frame."""
    frame, hull = to_matrix(item.pose), outline(item)
    point, direction = dot(point - frame[:3, 3], frame[:3, :3]), dot(direction, frame[:3, :3])
    furthest = own_extent(item, direction) - float(dot(point, direction))
    if hull.polytope:
        crossing = hull.polytope.crossing(point - hull.polytope.middle, direction)
        return crossing[1] if crossing else furthest
    moving = np.abs(direction) > 1e-9
    out_of_its_box = (hull.half_extents - point * np.sign(direction))[moving] / np.abs(direction[moving])
    return min(furthest, float(out_of_its_box.min()))
