"""Converts between pixels and directions in a camera's optical frame."""

from functools import lru_cache

import cv2
import numpy as np

from mcp_robot.contracts.perception import Lens
from mcp_robot.model.geometry.transforms import Array

# OpenCV's default of five steps leaves whole pixels of error at the edge of a wide lens.
_UNTIL_EXACT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-4)
_ZERO = np.zeros(3)


def matrix_of(lens: Lens) -> Array:
    return np.array([[lens.fx, 0.0, lens.cx], [0.0, lens.fy, lens.cy], [0.0, 0.0, 1.0]])


def rays(lens: Lens, pixels: Array) -> Array:
    """Returns the (N, 3) rays through pixels (u, v), in the optical frame. Each has z = 1, so depth scales it."""
    given, distortion = np.array(pixels, float).reshape(-1, 1, 2), np.array(lens.distortion or [0.0] * 4)
    if lens.model == "equidistant":
        flat = cv2.fisheye.undistortPoints(given, matrix_of(lens), distortion)
    else:
        flat = cv2.undistortPointsIter(given, matrix_of(lens), distortion, None, None, _UNTIL_EXACT)
    return np.column_stack([flat.reshape(-1, 2), np.ones(len(given))])


@lru_cache(maxsize=8)
def ray_grid(lens: Lens, width: int, height: int) -> Array:
    return rays(lens, np.dstack(np.meshgrid(np.arange(width), np.arange(height)))).reshape(height, width, 3)


def project(lens: Lens, points: Array) -> Array:
    """Returns the (N, 2) pixels (u, v) of (N, 3) points in the optical frame, which must be in front of the camera.

    Far outside the image, the lens's distortion polynomial gives meaningless results.
    """
    if not len(points) or not (lens.model == "equidistant" or any(lens.distortion)):
        return np.asarray(points[:, :2] / points[:, 2:] * (lens.fx, lens.fy) + (lens.cx, lens.cy))
    through = cv2.fisheye.projectPoints if lens.model == "equidistant" else cv2.projectPoints
    distortion = np.array(lens.distortion or [0.0] * 4)
    pixels = through(np.array(points).reshape(-1, 1, 3), _ZERO, _ZERO, matrix_of(lens), distortion)[0]
    return np.asarray(pixels.reshape(-1, 2))
