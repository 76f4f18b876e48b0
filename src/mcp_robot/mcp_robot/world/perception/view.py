"""A camera frame with the camera's pose, and the conversions between its pixels and the base frame."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from mcp_robot.contracts.perception import Lens
from mcp_robot.model.geometry.transforms import Array, Indices, Mask
from mcp_robot.model.mounts import mount_of
from mcp_robot.model.parts.cameras import Camera
from mcp_robot.model.robot import RobotModel
from mcp_robot.world.perception.lens import project, ray_grid
from mcp_robot.world.robot_coordinates import link_pose

# The median of 3 by 3 pixels has this share of one pixel's noise.
_AFTER_THE_MEDIAN = 0.42
_SIGMAS = 4.0


def camera_pose(robot: RobotModel, camera: Camera, x: Array) -> Array:
    """Returns the pose (4, 4) of the optical frame, given the coordinates `x` of all the robot's groups."""
    link, in_link = mount_of(robot, camera)
    return np.asarray(link_pose(robot, link, x) @ in_link)


@dataclass(frozen=True)
class View:
    """One frame of a camera.

    `pose` is the 4x4 pose of the optical frame in the base frame. `x` has the coordinates of all the robot's groups at
    that time. `raw_depth` is (height, width) in metres, with NaN for holes.
    """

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
        """The depth image (m) after a 3x3 median filter. Holes stay NaN, and a pixel mostly among holes becomes one."""
        assert self.raw_depth is not None
        holes = np.isnan(self.raw_depth)
        smooth = cv2.medianBlur(np.where(holes, 0.0, self.raw_depth).astype(np.float32), 3)
        return np.where(holes | (smooth == 0.0), np.nan, smooth.astype(float))

    def noise(self, depth: float) -> float:
        """Returns the standard deviation (m) of the filtered depth."""
        return _AFTER_THE_MEDIAN * self.camera.depth_noise * depth**2

    def tolerance(self, depth: Array) -> Array:
        """Returns how far (m) a point at each depth may be from where it seems to be."""
        return np.asarray(self.camera.accuracy + _SIGMAS * _AFTER_THE_MEDIAN * self.camera.depth_noise * depth**2)

    def cloud(self, pixels: Mask) -> Array:
        """Returns the (N, 4) cloud of the masked pixels: x, y and z in the base frame, and the tolerance, in metres."""
        depth = self.depth[pixels]
        points = (self.rays[pixels] * depth[:, None]) @ self.pose[:3, :3].T + self.pose[:3, 3]
        return np.column_stack([points, self.tolerance(depth)])

    def seeing(self, points: Array) -> tuple[Indices, tuple[Indices, Indices], Array]:
        """Projects (N, 3) points in the base frame into the image.

        Returns the indices of those that fall inside it, their rows and columns, and their depths (m).
        """
        local = (points - self.pose[:3, 3]) @ self.pose[:3, :3]
        widest = np.abs(self.rays[[0, -1]][:, [0, -1], :2]).max() * 1.2
        ahead = np.flatnonzero(np.maximum(np.abs(local[:, 0]), np.abs(local[:, 1])) < widest * local[:, 2])
        columns, rows = np.rint(project(self.lens, local[ahead])).astype(np.intp).T
        inside = (columns >= 0) & (columns < self.width) & (rows >= 0) & (rows < self.height)
        return ahead[inside], (rows[inside], columns[inside]), local[ahead[inside], 2]
