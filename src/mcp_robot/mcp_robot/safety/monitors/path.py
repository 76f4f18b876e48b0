"""What is proven is a path. A real arm may be late on it, but not beside it."""

import numpy as np

from mcp_robot.kernels.stopping_trajectory import nearest_piece
from mcp_robot.model.geometry.transforms import Array


def nearest_place(corners: Array, bounds: Array, positions: Array) -> tuple[int, float, Array]:
    """The piece of a polyline that is nearest in units of each piece's bounds, the fraction of it, and the errors."""
    if not bounds.shape == (len(corners) - 1, len(positions)) == corners[1:].shape or not len(bounds):
        raise ValueError("a polyline needs a piece, and bounds for each")
    return *nearest_piece(corners, bounds, positions, errors := np.empty(len(positions))), errors
