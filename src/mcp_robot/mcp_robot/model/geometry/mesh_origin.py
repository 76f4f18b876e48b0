"""Converts between the two poses of a mesh: that of the origin of its file, and that of its centre."""

from mcp_robot.contracts.world import Pose, SceneObject
from mcp_robot.model.geometry.deterministic_math import dot
from mcp_robot.model.geometry.transforms import (
    to_matrix,
    vector,
)


def origin_pose(item: SceneObject) -> Pose:
    """Its pose as scene files, trackers and tools give it. For a mesh, that is the pose of the file's origin."""
    if item.mesh is None:
        return item.pose
    return item.pose.but(position=vector(dot(to_matrix(item.pose)[:3], (*item.mesh.origin, 1.0))))


def centre_pose(item: SceneObject, origin: Pose) -> Pose:
    """Converts a pose from the form of `origin_pose` to that of `item.pose`."""
    if item.mesh is None:
        return origin
    return origin.but(position=vector(origin.position - dot(to_matrix(origin)[:3, :3], item.mesh.origin)))
