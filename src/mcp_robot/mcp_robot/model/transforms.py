"""Rigid transforms as 4x4 matrices, for nodes that have no need of a kinematics library."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mcp_robot.contracts.base import Vector
from mcp_robot.contracts.world import Pose

type Array = NDArray[np.float64]
type Indices = NDArray[np.intp]
type Mask = NDArray[np.bool_]

GRAVITY = 9.81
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
    return transform(-matrix[:3, :3].T @ matrix[:3, 3], matrix[:3, :3].T)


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
    return _rotation([*(axis / np.linalg.norm(axis) * math.sin(angle / 2)), math.cos(angle / 2)])


def angle_between(first: Array, second: Array) -> float:
    """The angle of the rotation that takes one transform's axes to the other's."""
    chord = float(np.linalg.norm(first[:3, :3] - second[:3, :3])) / math.sqrt(8.0)
    return 2.0 * math.asin(min(chord, 1.0))


def to_matrix(pose: Pose) -> Array:
    return transform(pose.position, _rotation(pose.orientation))


def to_pose(matrix: Array) -> Pose:
    """Of a rotation's two quaternions, this gives the one whose largest component is positive."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = matrix[:3, :3].tolist()
    # Row i is the quaternion times four times its own component i.
    rows = (
        (1 + xx - yy - zz, xy + yx, xz + zx, zy - yz),
        (xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx),
        (xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy),
        (zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz),
    )
    row = rows[max(range(4), key=lambda index: rows[index][index])]
    x, y, z, w = (component / math.hypot(*row) for component in row)
    return Pose(position=vector(matrix[:3, 3]), orientation=(x, y, z, w))
