"""Finds what the agent points at, with a pixel or a box in the picture that it was shown."""

from collections.abc import Sequence

import numpy as np

from mcp_robot.contracts.base import Floats
from mcp_robot.contracts.violations import refusal
from mcp_robot.model.geometry.transforms import Indices, Mask
from mcp_robot.world.perception.locating import camera_pixel
from mcp_robot.world.perception.shown_size import shown_size
from mcp_robot.world.perception.view import View

# A pixel may miss a thing by this share of the picture's width, as depth has holes and edges are left out.
_MISS = 0.006


def region_of(view: View, box: Floats) -> Mask:
    """Returns the mask of the pixels in a box of left, top, right and bottom. It may reach to the picture's edge."""
    if len(box) != 4 or box[0] >= box[2] or box[1] >= box[3]:
        raise refusal("malformed", "A box is [left, top, right, bottom] in pixels, with left < right and top < bottom.")
    ends = (value - (value == size) for value, size in zip(box[2:], shown_size((view.width, view.height)), strict=True))
    (left, top), (right, bottom) = np.rint([camera_pixel(view, *box[:2]), camera_pixel(view, *ends)]).astype(int)
    mask = np.zeros((view.height, view.width), bool)
    mask[max(top, 0) : bottom + 1, max(left, 0) : right + 1] = True
    return mask


def index_at(view: View, pixel: Floats, things: Sequence[Indices]) -> int:
    """Returns which of the things a pixel shows. Each is given by its rows and columns (N, 2)."""
    if len(pixel) != 2:
        raise refusal("malformed", "A pixel is [u, v].")
    column, row = camera_pixel(view, *pixel)
    misses = [float(np.linalg.norm(pixels - (row, column), axis=1).min()) for pixels in things]
    if min(misses, default=np.inf) > _MISS * view.width:
        message = f"No thing is detected at {list(pixel)}. It shows the robot, a fixed object, or something too flat."
        raise refusal("unavailable", message)
    return int(np.argmin(misses))
