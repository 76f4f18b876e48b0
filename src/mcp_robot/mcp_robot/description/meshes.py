"""Collision meshes as sets of points, whose convex hulls together contain the mesh."""

import itertools
from functools import cache
from pathlib import Path

import coal
import numpy as np

from mcp_robot.description.files import read_bytes, require_no_pointer
from mcp_robot.errors import ConfigError
from mcp_robot.model.geometry.deterministic_math import dot, norm, norms
from mcp_robot.model.geometry.transforms import Array

_FLAT = 1e-6
_STL_HEADER = 84
_STL_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])


def _loaded(path: Path) -> coal.BVHModelBase:
    try:
        return coal.MeshLoader().load(str(path))
    except (ValueError, RuntimeError) as error:
        require_no_pointer(path, read_bytes(path))
        raise ConfigError(f"{path} cannot be read as a mesh: {error}") from error


def _binary_stl(path: Path) -> Array | None:
    """Returns the triangles of a binary STL file, or None for any other file.

    It is read here because coal builds a BVH for every mesh, which takes seconds for a detailed one.
    """
    data = read_bytes(path) if path.suffix.lower() == ".stl" else b""
    if (
        len(data)
        != _STL_HEADER + int.from_bytes(data[_STL_HEADER - 4 : _STL_HEADER], "little") * _STL_TRIANGLE.itemsize
    ):
        return None
    return np.frombuffer(data, _STL_TRIANGLE, offset=_STL_HEADER)["corners"].astype(float)


def triangles_of(path: Path) -> Array:
    """Returns a mesh's triangles as an array (triangles, 3 corners, 3 axes)."""
    if (triangles := _binary_stl(path)) is not None:
        return triangles
    mesh = _loaded(path)
    corners = [[(triangle := mesh.tri_indices(index))[0], triangle[1], triangle[2]] for index in range(mesh.num_tris)]
    return np.array(mesh.vertices()[corners], dtype=float)


def _distinct(points: Array) -> Array:
    points = points[np.lexsort(points.T[::-1])]
    return np.asarray(points[np.append(True, (points[1:] != points[:-1]).any(axis=1))])


def _with_volume(points: Array) -> Array:
    """A flat mesh, such as a label, has no hull. It is thickened by a thousandth of its size."""
    edges = points - points[0]
    longest = edges[norms(edges).argmax()]
    normals = np.cross(edges, longest)
    normal = normals[norms(normals).argmax()]
    if np.abs(dot(edges, normal)).max() > _FLAT * norm(normal) * norm(longest):
        return points
    steps = np.vstack([np.eye(3), -np.eye(3)]) * np.ptp(points, axis=0).max() / 2000
    return np.asarray((points[:, None] + steps).reshape(-1, 3))


def _slices(triangles: Array, count: int) -> list[Array]:
    """Cuts a mesh into slices across its longest side. Each has its vertices and the points where edges leave it."""
    starts, ends = triangles.reshape(-1, 3), np.roll(triangles, 1, axis=1).reshape(-1, 3)
    axis = int(np.ptp(starts, axis=0).argmax())
    here, there = starts[:, axis], ends[:, axis]

    def section(level: float) -> Array:
        crossing = (here - level) * (there - level) < 0.0
        share = (level - here[crossing]) / (there[crossing] - here[crossing])
        return np.asarray(starts[crossing] + share[:, None] * (ends[crossing] - starts[crossing]))

    levels = np.linspace(here.min(), here.max(), count + 1).tolist()
    return [
        np.vstack([starts[(low <= here) & (here <= high)], section(low), section(high)])
        for low, high in itertools.pairwise(levels)
    ]


@cache
def _parts(path: Path, slices: int, _changed_ns: int) -> tuple[Array, ...]:
    if slices > 1:
        parts = _slices(triangles_of(path), slices)
    else:
        triangles = _binary_stl(path)
        parts = [np.array(_loaded(path).vertices()) if triangles is None else triangles.reshape(-1, 3)]
    if not all(np.isfinite(part).all() for part in parts) or not any(map(len, parts)):
        raise ConfigError(f"{path} has no points, or some that are not finite")
    return tuple(_with_volume(_distinct(part)) for part in parts if len(part))


def convex_parts(path: Path, slices: int = 1) -> tuple[Array, ...]:
    return _parts(path, slices, path.stat().st_mtime_ns)
