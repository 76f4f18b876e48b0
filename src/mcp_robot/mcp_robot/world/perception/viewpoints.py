"""Chooses joint positions in which the robot shows its calibration marker to a fixed camera."""

from collections.abc import Iterator

import numpy as np

from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.kinematics import Kinematics
from mcp_robot.model.mounts import mount_of
from mcp_robot.model.parts.cameras import Marker
from mcp_robot.world.perception.view import View

_TRIES = 20_000
# Each joint stays within this angle (rad) of the posture that the operator chose to start in.
_SWING = 1.0
_FACING = np.cos(np.radians(50.0))
# This share of the image is avoided at each edge, because the camera's pose is only roughly known.
_BORDER = 0.15


def viewpoints(kinematics: Kinematics, marker: Marker, guess: View) -> Iterator[Array]:
    """Yields joint positions, each as unlike the earlier ones as possible in the marker's position and tilt."""
    group, (link, in_link) = kinematics.group, mount_of(kinematics.group, marker)
    lower, upper = np.maximum(guess.x[:-1] - _SWING, group.lower), np.minimum(guess.x[:-1] + _SWING, group.upper)
    postures = np.random.default_rng(0).uniform(lower, upper, (_TRIES, len(lower))).round(4)
    poses = np.array([kinematics.link_pose(link, np.append(q, guess.x[-1])) for q in postures]) @ in_link
    places, normals = poses[:, :3, 3], poses[:, :3, 2]
    visible, (rows, columns), _ = guess.seeing(places)
    off_centre = np.maximum(np.abs(rows / guess.height - 0.5), np.abs(columns / guess.width - 0.5))
    towards = guess.pose[:3, 3] - places[visible]
    facing = (normals[visible] * towards).sum(axis=1) / np.linalg.norm(towards, axis=1)
    good = visible[(off_centre < 0.5 - _BORDER) & (facing > _FACING) & (places[visible, 2] > marker.size)]
    traits = np.column_stack([places[good] / marker.size, 2 * normals[good]])
    unlike = np.full(len(good), np.inf)
    for _ in good:
        yield postures[good[best := unlike.argmax()]]
        unlike = np.minimum(unlike, np.linalg.norm(traits - traits[best], axis=1))
