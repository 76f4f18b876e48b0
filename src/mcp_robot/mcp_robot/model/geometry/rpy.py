"""Roll, pitch and yaw, which files and tools use."""

from collections.abc import Sequence

import numpy as np

from mcp_robot.contracts.base import Vector
from mcp_robot.model.geometry.deterministic_math import atan2, dot
from mcp_robot.model.geometry.transforms import UP, Array, rotation_about


def from_rpy(angles: Sequence[float]) -> Array:
    """Roll, pitch and yaw about fixed axes, as in a URDF."""
    roll, pitch, yaw = map(rotation_about, np.eye(3), angles)
    return dot(yaw, pitch, roll)


def to_rpy(matrix: Array) -> Vector:
    """Returns roll, pitch and yaw. The yaw is taken out first, which keeps the result exact at gimbal lock."""
    yaw = atan2(float(matrix[1, 0]), float(matrix[0, 0]))
    rest = dot(rotation_about(UP, -yaw), matrix[:3, :3]).tolist()
    return atan2(-rest[1][2], rest[1][1]), atan2(-rest[2][0], rest[0][0]), yaw
