"""Rigid transforms as 4x4 matrices, for nodes that have no need of a kinematics library."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mcp_robot.contracts.base import Vector
from mcp_robot.contracts.world import Pose
from mcp_robot.kernels import rnea
from mcp_robot.kernels.algebra import quaternion
from mcp_robot.model.geometry.deterministic_math import asin, atan2, cos, dot, norm, sin

type Array = NDArray[np.float64]
type Indices = NDArray[np.intp]
type Mask = NDArray[np.bool_]

GRAVITY = rnea.GRAVITY
UP = np.array([0.0, 0.0, 1.0])


def vector(values: Array) -> Vector:
    x, y, z = values.tolist()
    return x, y, z


def transform(position: Array | Sequence[float], rotation: Array | None = None) -> Array:
    matrix = np.eye(4)
    matrix[:3, 3] = position
    if rotation is not None:
        matrix[:3, :3] = rotation
    return matrix


def inverse(matrix: Array) -> Array:
    return transform(dot(-matrix[:3, :3].T, matrix[:3, 3]), matrix[:3, :3].T)


def shifted(matrix: Array, offset: Array) -> Array:
    return transform(matrix[:3, 3] + offset, matrix[:3, :3])


def _rotation(quaternion: Sequence[float]) -> Array:
    length = math.hypot(*quaternion)
    x, y, z, w = (component / length for component in quaternion)
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
            [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
            [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
        ]
    )


def rotation_about(axis: Array, angle: float) -> Array:
    return _rotation([*(axis / norm(axis) * sin(angle / 2)), cos(angle / 2)])


def turn_between(first: Array, second: Array) -> Array:
    """Returns the least rotation (3, 3) that takes one unit vector to another."""
    hinge, cosine = np.cross(first, second), float(dot(first, second))
    if norm(hinge) < 1e-12:
        return (
            np.eye(3) if cosine > 0.0 else rotation_about(np.cross(first, np.eye(3)[np.abs(first).argmin()]), math.pi)
        )
    return rotation_about(hinge, atan2(norm(hinge), cosine))


def about_the_vertical(matrix: Array, pivot: Array, angle: float) -> Array:
    """Returns a pose (4, 4) turned about the vertical line through a point (3,)."""
    rotation = rotation_about(UP, angle)
    return dot(transform(pivot - dot(rotation, pivot), rotation), matrix) if angle else matrix


def angle_between(first: Array, second: Array) -> float:
    """The angle of the rotation that takes one transform's axes to the other's."""
    chord = norm(first[:3, :3] - second[:3, :3]) / math.sqrt(8.0)
    return 2.0 * asin(min(chord, 1.0))


def to_matrix(pose: Pose) -> Array:
    return transform(pose.position, _rotation(pose.orientation))


def to_pose(matrix: Array) -> Pose:
    return Pose(position=vector(matrix[:3, 3]), orientation=quaternion(matrix))
