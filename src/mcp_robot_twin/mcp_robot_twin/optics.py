"""Turns MuJoCo's ideal picture into a camera's, with the lens's distortion and a depth sensor's noise and holes."""

import math
import zlib
from typing import Any

import cv2
import numpy as np

from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.parts.cameras import Camera
from mcp_robot.world.perception.lens import ray_grid

_RANGE = 6.0
_HOLES_ANYWHERE, _HOLES_AT_EDGES = 0.002, 0.3
_EDGE = 0.03


class Optics:
    """`size` (width, height) and `field_of_view` (vertical, in radians) are those of the ideal picture."""

    def __init__(self, camera: Camera) -> None:
        self._camera, self.size, focal = camera, camera.resolution, camera.lens.fy
        self._map: Any = None
        if camera.intrinsics:
            # The picture is drawn at twice the resolution, because a depth is taken from the nearest pixel.
            focal *= 2
            offsets = ray_grid(camera.intrinsics, *camera.resolution)[..., :2] * focal
            half = np.ceil(np.abs(offsets).max(axis=(0, 1))) + 1
            self.size, self._map = (int(2 * half[0]), int(2 * half[1])), (offsets + half - 0.5).astype(np.float32)
        self.field_of_view = 2 * math.atan(self.size[1] / 2 / focal)

    def _bent(self, ideal: Any, interpolation: int) -> Any:
        return ideal if self._map is None else cv2.remap(ideal, self._map, None, interpolation)

    def color(self, ideal: Any) -> Any:
        return self._bent(ideal, cv2.INTER_LINEAR)

    def millimetres(self, ideal: Any, state: Array) -> Any:
        """Turns ideal depths in metres into 16-bit millimetres, with 0 for a hole.

        The same `state` gives the same noise.
        """
        depth, rng = self._bent(ideal, cv2.INTER_NEAREST), np.random.default_rng(zlib.crc32(state.tobytes()))
        at_an_edge = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > _EDGE
        holes = (depth > _RANGE) | (rng.random(depth.shape) < np.where(at_an_edge, _HOLES_AT_EDGES, _HOLES_ANYWHERE))
        noisy = depth + rng.standard_normal(depth.shape) * self._camera.depth_noise * depth**2
        return np.where(holes, 0.0, np.rint(noisy * 1000)).astype("<u2")
