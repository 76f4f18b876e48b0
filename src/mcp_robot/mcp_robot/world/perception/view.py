"""One frame of a camera, with where the camera was."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from mcp_robot.contracts.perception import Lens
from mcp_robot.model.geometry.transforms import Array, Indices, Mask
from mcp_robot.model.kinematics import Kinematics
from mcp_robot.model.mounts import mount_of
from mcp_robot.model.parts.cameras import Camera
from mcp_robot.world.perception.lens import project, ray_grid

# The median of 3 by 3 pixels has this share of one pixel's noise.
_AFTER_THE_MEDIAN = 0.42
_SIGMAS = 4.0


def camera_pose(kinematics: Kinematics, camera: Camera, x: Array) -> Array:
    link, in_link = mount_of(kinematics.robot, camera)
    return np.asarray(kinematics.link_pose(link, x) @ in_link)


@dataclass(frozen=True)
class View:
    """`x` is the robot's coordinates at that time."""

    camera: Camera
    lens: Lens
    width: int
    height: int
    pose: Array
    x: Array
    raw_depth: Array | None = None

    @property
    def rays(self) -> Array:
        return ray_grid(self.lens, self.width, self.height)

    @cached_property
    def depth(self) -> Array:
        """With less noise, and the same holes. A pixel that is mostly among holes becomes one."""
        assert self.raw_depth is not None
        holes = np.isnan(self.raw_depth)
        smooth = cv2.medianBlur(np.where(holes, 0.0, self.raw_depth).astype(np.float32), 3)
        return np.where(holes | (smooth == 0.0), np.nan, smooth.astype(float))

    def tolerance(self, depth: Array) -> Array:
        """How far a point at that depth may be from where it seems."""
        return np.asarray(self.camera.accuracy + _SIGMAS * _AFTER_THE_MEDIAN * self.camera.depth_noise * depth**2)

    def cloud(self, pixels: Mask) -> Array:
        depth = self.depth[pixels]
        points = (self.rays[pixels] * depth[:, None]) @ self.pose[:3, :3].T + self.pose[:3, 3]
        return np.column_stack([points, self.tolerance(depth)])

    def seeing(self, points: Array) -> tuple[Indices, tuple[Indices, Indices], Array]:
        """Which of the points are in the picture, their rows and columns, and their depths."""
        local = (points - self.pose[:3, 3]) @ self.pose[:3, :3]
        widest = np.abs(self.rays[[0, -1]][:, [0, -1], :2]).max() * 1.2
        ahead = np.flatnonzero(np.abs(local[:, :2]).max(axis=1, initial=0.0) < widest * local[:, 2])
        columns, rows = np.rint(project(self.lens, local[ahead])).astype(np.intp).T
        inside = (columns >= 0) & (columns < self.width) & (rows >= 0) & (rows < self.height)
        return ahead[inside], (rows[inside], columns[inside]), local[ahead[inside], 2]
