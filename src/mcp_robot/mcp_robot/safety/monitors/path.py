"""Measures how far an arm is from its path. The proofs are about the path, so it may be late but not off it."""

import numpy as np

from mcp_robot.kernels.stopping_trajectory import nearest_piece
from mcp_robot.model.geometry.transforms import Array


def nearest_place(corners: Array, bounds: Array, positions: Array) -> tuple[int, float, Array]:
    """Returns the nearest piece of a polyline in joint space, the fraction along it, and each joint's error.

    `corners` is (pieces + 1, joints). Distance is measured in units of `bounds`, which is (pieces, joints).
    """
    if not bounds.shape == (len(corners) - 1, len(positions)) == corners[1:].shape or not len(bounds):
        raise ValueError("a polyline needs a piece, and bounds for each")
    return *nearest_piece(corners, bounds, positions, errors := np.empty(len(positions))), errors
