"""Chooses joint positions in which the robot shows its calibration marker to a fixed camera."""

from collections.abc import Iterator

import numpy as np

from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.group import Group
from mcp_robot.model.mounts import mount_of
from mcp_robot.model.parts.cameras import Marker
from mcp_robot.world.perception.view import View
from mcp_robot.world.robot_coordinates import columns_of, kinematics_at

_TRIES = 20_000
# Each joint stays within this angle (rad) of the posture that the operator chose to start in.
_SWING = 1.0
_FACING = np.cos(np.radians(50.0))
# This share of the image is avoided at each edge, because the camera's pose is only roughly known.
_BORDER = 0.15


def viewpoints(group: Group, marker: Marker, guess: View) -> Iterator[Array]:
    """Yields the group's positions, each as unlike the earlier ones as possible in the marker's place and tilt."""
    kinematics, (link, in_link) = kinematics_at(group, guess.x), mount_of(group.robot, marker)
    x = guess.x[columns_of(group)]
    start, width = x[group.joint_columns], group.width_in(x)
    lower, upper = np.maximum(start - _SWING, group.lower), np.minimum(start + _SWING, group.upper)
    postures = np.random.default_rng(0).uniform(lower, upper, (_TRIES, len(lower))).round(4)
    poses = np.array([kinematics.link_pose(link, group.coordinates(q, width)) for q in postures]) @ in_link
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
