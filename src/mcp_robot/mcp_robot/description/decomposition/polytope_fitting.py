"""Fits a convex polytope of few faces around points."""

import numpy as np
from scipy.spatial import ConvexHull, HalfspaceIntersection

from mcp_robot.model.geometry.polytope import as_text
from mcp_robot.model.geometry.transforms import Array

# A polytope gets more faces until none of its corners is this many metres outside the points' hull.
_SNUG = 0.0002
_BOX = np.vstack([np.eye(3), -np.eye(3)])


def widest_faces(points: Array, count: int = 12) -> Array:
    """Returns the outward normals (count, 3) of the largest flat faces of the points' hull."""
    hull = ConvexHull(points)
    first, second, third = points[hull.simplices].swapaxes(0, 1)
    areas = np.linalg.norm(np.cross(second - first, third - first), axis=1)
    _, one_of_each, faces = np.unique(hull.equations[:, :3].round(4) + 0.0, True, True, axis=0)
    return np.asarray(hull.equations[one_of_each[np.argsort(-np.bincount(faces, areas), kind="stable")[:count]], :3])


def around(points: Array, most_faces: int, normals: Array = _BOX[:0]) -> Array:
    """Returns the corners (n, 3) of a polytope that contains the points, and touches them with each face.

    It has faces across the given `normals` (m, 3), and those of the points' largest faces.
    """
    hull = ConvexHull(points)
    points, normals = points[hull.vertices], np.vstack([_BOX, normals, widest_faces(points)])
    while True:
        planes = np.column_stack([normals, -(points @ normals.T).max(axis=0)])
        corners = HalfspaceIntersection(planes, points.mean(axis=0), qhull_options="QJ").intersections
        outside = (corners @ hull.equations[:, :3].T + hull.equations[:, 3]).max(axis=0)
        if outside.max() <= _SNUG or len(normals) >= most_faces:
            return np.asarray(corners)
        normals = np.vstack([normals, hull.equations[outside.argmax(), :3]])


def hull_as_text(points: Array) -> str:
    """Returns the convex hull of points (n, 3), packed as a contract has it."""
    points = np.unique(points.round(6), axis=0)
    hull = ConvexHull(points, qhull_options="Qt C-1e-7")
    first, second, third = points[hull.simplices].swapaxes(0, 1)
    is_outwards = (np.cross(second - first, third - first) * hull.equations[:, :3]).sum(axis=1) > 0.0
    triangles = np.where(is_outwards[:, None], hull.simplices, hull.simplices[:, ::-1])
    return as_text(points[hull.vertices], np.searchsorted(hull.vertices, triangles))
