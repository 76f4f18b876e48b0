"""Decomposes a mesh into convex pieces that together contain its whole surface.

CoACD chooses the cuts. Its own pieces only approximate the mesh, and are swollen where it had to close holes first. So
the surface is cut into small triangles, each joins the piece that it lies in, and a piece is the hull of its triangles.
"""

from collections.abc import Iterator
from typing import Any

import coacd
import numpy as np
import trimesh
from scipy.spatial import ConvexHull, KDTree, QhullError

from mcp_robot.model.geometry.transforms import Array

# No edge of a small triangle is longer than this share of the mesh's longest side.
FINENESS = 1 / 96
# A piece may bridge a hollow as deep as this share of the longest side, but within these metres.
_CONCAVITY, _LEAST_CONCAVITY, _MOST_CONCAVITY = 0.015, 0.002, 0.004
# A mesh with holes is closed on a grid of this many cells. No hollow can be told that is shallower than a cell.
_CELLS = 50
_SEARCH = {"mcts_nodes": 8, "mcts_iterations": 20, "mcts_max_depth": 2, "resolution": 1000}
# A flat piece is thickened by this many metres each way.
_THINNEST = 5e-5


def small_triangles(triangles: Array, longest: float) -> Array:
    """Halves each triangle (n, 3 corners, 3 axes) across its longest edge, until no edge is longer than that."""
    done = []
    while len(triangles):
        lengths = np.linalg.norm(triangles - np.roll(triangles, -1, axis=1), axis=2)
        is_small = lengths.max(axis=1) <= longest
        done.append(triangles[is_small])
        order = (lengths[~is_small].argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(triangles[~is_small], order[:, :, None], axis=1).swapaxes(0, 1)
        triangles = np.vstack([np.stack([a, (a + b) / 2, c], axis=1), np.stack([(a + b) / 2, b, c], axis=1)])
    return np.vstack(done)


def _corners(points: Array) -> Array:
    """Returns the corners of the points' hull, which is given some thickness if it has none."""
    points = np.unique(points, axis=0)
    axes = np.linalg.eigh(np.cov(points.T))[1].T if len(points) > 1 else np.eye(3)
    for axis in axes[np.ptp(points @ axes.T, axis=0) < 2 * _THINNEST]:
        points = np.vstack([points + _THINNEST * axis, points - _THINNEST * axis])
    return np.asarray(points[ConvexHull(points).vertices])


def _outside(points: Array, hull: ConvexHull) -> Array:
    """Returns how far each point is outside the furthest of a hull's planes. It is negative inside."""
    blocks = np.array_split(points, len(points) * len(hull.equations) // 2**22 + 1)
    return np.concatenate([(block @ hull.equations[:, :3].T + hull.equations[:, 3]).max(axis=1) for block in blocks])


def _cuts(part: Any, concavity: float, most: int) -> Iterator[ConvexHull]:
    coacd.set_log_level("off")
    if not part.is_volume:
        concavity = max(concavity, 1.2 * part.extents.max() / _CELLS)
    for corners, _ in coacd.run_coacd(
        coacd.Mesh(part.vertices, part.faces),
        threshold=concavity,
        real_metric=True,
        max_convex_hull=most,
        preprocess_mode="auto" if part.is_volume else "on",
        preprocess_resolution=_CELLS,
        **_SEARCH,
    ):
        try:
            yield ConvexHull(corners)
        except QhullError:
            # It is flat, and its triangles will join its neighbours.
            continue


def _pieces_of(part: Any, concavity: float, most: int) -> Iterator[Array]:
    whole, triangles = _corners(part.vertices), small_triangles(part.triangles, FINENESS * part.extents.max())
    middles = triangles.mean(axis=1)
    hull = ConvexHull(whole)
    skin = small_triangles(whole[hull.simplices], part.extents.max() / 24).mean(axis=1)
    if KDTree(middles).query(skin)[0].max() <= 1.5 * concavity:
        yield whole
        return
    cuts = list(_cuts(part, concavity, most)) or [hull]
    outside = np.full((len(cuts), len(middles)), np.inf)
    for row, cut in zip(outside, cuts, strict=True):
        near = ((middles >= cut.min_bound - 3 * concavity) & (middles <= cut.max_bound + 3 * concavity)).all(axis=1)
        row[near] = _outside(middles[near], cut)
    strays = np.isinf(outside.min(axis=0))
    outside[:, strays] = [_outside(middles[strays], cut) for cut in cuts]
    owners = outside.argmin(axis=0)
    for index, cut in enumerate(cuts):
        # The middle of the cut gives depth to a piece that has only one side of the surface.
        inner = cut.points[cut.vertices].mean(axis=0, keepdims=True)
        inner = inner[_outside(inner, hull) < 0.0]
        if (owners == index).any():
            yield _corners(np.vstack([*triangles[owners == index], inner]))


def convex_pieces(mesh: Any, most: int) -> list[Array]:
    """Returns the corners (n, 3) of each piece of a trimesh, for `most` pieces at most."""
    concavity = float(np.clip(_CONCAVITY * mesh.extents.max(), _LEAST_CONCAVITY, _MOST_CONCAVITY))
    # Parts that are closed each by itself, such as the boards of a shelf, need no cuts between them.
    parts = mesh.split(only_watertight=False, repair=False)
    if 1 < len(parts) <= most and all(part.is_volume for part in parts):
        pieces = [piece for part in parts for piece in _pieces_of(part, concavity, most)]
        if len(pieces) <= most:
            return pieces
    return list(_pieces_of(mesh, concavity, most))


def mass_properties(mesh: Any, pieces: list[Array]) -> tuple[Array, Array]:
    """Returns the centre of mass (3,) of a uniform solid, and its inertia tensor (3, 3) for one kilogram."""
    solid: Any = mesh if mesh.is_volume else trimesh.util.concatenate([trimesh.convex.convex_hull(p) for p in pieces])
    return solid.center_mass, solid.moment_inertia / solid.mass
