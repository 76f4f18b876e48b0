"""The calibration marker: a ChArUco board, whose corners can be found to a fraction of a pixel."""

from functools import cache

import cv2
import numpy as np

from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.parts.cameras import Marker
from mcp_robot.world.perception.images import Picture

_SQUARES, _PIXELS = 4, 1280
_FEWEST_CORNERS = 6


@cache
def _board() -> cv2.aruco.CharucoBoard:
    """Returns the ChArUco board, scaled to be one unit across."""
    dictionary = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
    return cv2.aruco.CharucoBoard((_SQUARES, _SQUARES), 1 / _SQUARES, 0.75 / _SQUARES, dictionary)


def card_picture(marker: Marker) -> Picture:
    border = round(_PIXELS * (marker.card[0] / marker.size - 1.0) / 2)
    return np.pad(np.asarray(_board().generateImage((_PIXELS, _PIXELS)), np.uint8), border, constant_values=255)


def find_corners(marker: Marker, picture: Picture) -> tuple[Array, Array] | None:
    """Returns the corners found, as (N, 3) points in the marker's frame and (N, 2) pixels, or None if too few."""
    # At twice the size, the codes of a distant board can still be read.
    grey = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    pixels, ids, _, _ = cv2.aruco.CharucoDetector(_board()).detectBoard(grey)
    if ids is None or len(ids) < _FEWEST_CORNERS:
        return None
    on_board = np.asarray(_board().getChessboardCorners(), float)[ids.ravel()]
    points = (on_board - (0.5, 0.5, 0.0)) * (marker.size, -marker.size, 0.0) + (0.0, 0.0, marker.card[2] / 2)
    until_still = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 0.001)
    refined = cv2.cornerSubPix(grey, pixels.astype(np.float32), (4, 4), (-1, -1), until_still)
    return points, (np.asarray(refined, float).reshape(-1, 2) - 0.5) / 2
