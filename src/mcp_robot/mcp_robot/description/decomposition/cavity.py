"""Finds whether a mesh is a container, by filling it with water from each of its six sides."""

import numpy as np
from scipy import ndimage

from mcp_robot.model.geometry.transforms import Array

# Water must stand this many metres deep, and fill this share of the box around the mesh.
_LEAST_DEPTH, _LEAST_SHARE = 0.005, 0.1


def _pool(points: Array, cell: float) -> tuple[float, Array]:
    """Returns the volume of the largest pool on a surface's points (n, 3) with z up, and points (m, 3) around it."""
    corner = points[:, :2].min(axis=0) - 1.5 * cell
    cells = ((points[:, :2] - corner) / cell).astype(int)
    ground = np.full(cells.max(axis=0) + 2, -np.inf)
    np.maximum.at(ground, tuple(cells.T), points[:, 2])
    level, before = np.where(np.isinf(ground), ground, points[:, 2].max()), ground
    while not np.array_equal(level, before):
        level, before = np.maximum(ground, ndimage.minimum_filter(level, 3)), level
    depths = np.subtract(level, ground, out=np.zeros(level.shape), where=np.isfinite(ground))
    pools = ndimage.label(depths > _LEAST_DEPTH / 10)[0]
    volumes = np.bincount(pools.ravel(), (depths * (pools > 0)).ravel()) * cell * cell
    wet = pools == volumes.argmax()
    if not volumes.any() or depths[wet].max() < _LEAST_DEPTH:
        return 0.0, points[:0]
    places = corner + (np.argwhere(wet) + 0.5) * cell
    return float(volumes.max()), np.vstack([np.column_stack([places, side[wet]]) for side in (ground, level)])


def cavity_of(points: Array, spacing: float) -> tuple[Array, Array] | None:
    """Returns points (m, 3) around the most water that a surface holds, and the way up for that, or None.

    The surface's `points` (n, 3) are no more than `spacing` metres apart.
    """
    most, found = _LEAST_SHARE * float(np.ptp(points, axis=0).prod()), None
    for axis, side in ((2, 1), (1, 1), (0, 1), (2, -1), (1, -1), (0, -1)):
        axes = np.roll(np.eye(3), 2 - axis, axis=0) * np.array([[1], [side], [side]])
        volume, water = _pool(points @ axes.T, 1.5 * spacing)
        if volume > most:
            most, found = volume, (water @ axes, axes[2] + 0.0)
    return found
