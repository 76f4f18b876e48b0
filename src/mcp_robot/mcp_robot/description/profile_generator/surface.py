"""Samples the true surface of a URDF's links as points, for measuring a gripper."""

import itertools

import numpy as np

from mcp_robot.description.meshes import triangles_of
from mcp_robot.description.urdf import Collision, Urdf
from mcp_robot.model.geometry.transforms import Array

# Points are this far apart (m) along each edge, unless that would give too many.
_SPACING = 0.001
_MOST_POINTS = 200_000
_AROUND = np.linspace(0.0, 2 * np.pi, 16, endpoint=False)


def _corners(entry: Collision) -> Array:
    if entry.shape == "box":
        return np.array(list(itertools.product(*((-side / 2, side / 2) for side in entry.size))))
    if entry.shape == "cylinder":
        rings = [(entry.size[1], side * entry.size[0] / 2) for side in (-1, 1)]
    else:
        rings = [(entry.size[0] * np.sin(angle), entry.size[0] * np.cos(angle)) for angle in _AROUND[:9:2]]
    return np.array([(radius * np.cos(angle), radius * np.sin(angle), z) for radius, z in rings for angle in _AROUND])


def _along_edges(entry: Collision) -> Array:
    """Returns (N, 3) points along a collision shape's edges, in its link's frame.

    A flat side reaches furthest somewhere on its edges, so these points show its extent within any slab.
    """
    if entry.mesh is None:
        starts, ends = np.array(list(itertools.combinations(_corners(entry), 2))).swapaxes(0, 1)
    else:
        triangles = triangles_of(entry.mesh) * entry.size
        starts, ends = triangles.reshape(-1, 3), np.roll(triangles, 1, axis=1).reshape(-1, 3)
    lengths = np.linalg.norm(ends - starts, axis=1)
    counts = np.ceil(lengths / max(_SPACING, lengths.sum() / _MOST_POINTS)).astype(int) + 1
    edge = np.repeat(np.arange(len(counts)), counts)
    shares = (np.arange(len(edge)) - (np.cumsum(counts) - counts)[edge]) / np.maximum(counts - 1, 1)[edge]
    return moved_by(entry.origin, starts[edge] + shares[:, None] * (ends - starts)[edge])


def moved_by(frame: Array, points: Array) -> Array:
    return np.asarray(points @ frame[:3, :3].T + frame[:3, 3])


class Surface:
    """The surface of one link and all that is fixed to it, as (N, 3) `points` in that link's frame.

    `owners` gives, for each point, the index of its shape in `entries`.
    """

    def __init__(self, urdf: Urdf, entries: list[Collision], link: str) -> None:
        self.link, self.entries = link, [entry for entry in entries if urdf.is_rigid(entry.link, link)]
        clouds = [moved_by(urdf.pose_of(entry.link, link, {}), _along_edges(entry)) for entry in self.entries]
        self.points: Array = np.vstack([np.empty((0, 3)), *clouds])
        self.owners = np.repeat(np.arange(len(clouds)), [len(cloud) for cloud in clouds])
