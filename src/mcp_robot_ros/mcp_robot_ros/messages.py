"""Helpers that build and read standard ROS messages."""

from typing import Any

from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from pydantic import ValidationError
from std_msgs.msg import Header
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from mcp_robot.contracts.planning import Trajectory
from mcp_robot.contracts.violations import refusal
from mcp_robot.contracts.world import Pose
from mcp_robot.model.geometry.transforms import Array, to_matrix


def split_seconds(nanoseconds: int) -> dict[str, int]:
    """Returns the `sec` and `nanosec` fields of a Time or a Duration."""
    return dict(zip(("sec", "nanosec"), divmod(nanoseconds, 1_000_000_000), strict=True))


def nanoseconds(stamp: Any) -> int:
    return int(stamp.sec * 1_000_000_000 + stamp.nanosec)


def header(stamp_ns: int, frame: str = "") -> Any:
    return Header(stamp=Time(**split_seconds(stamp_ns)), frame_id=frame)


def xyz(kind: Any, values: Any) -> Any:
    """Builds a Point, Vector3 or Quaternion from values in the order x, y, z, w."""
    return kind(**dict(zip("xyzw", map(float, values), strict=False)))


def duration(seconds: float) -> Any:
    return Duration(**split_seconds(round(seconds * 1e9)))


def trajectory_message(trajectory: Trajectory, stamp_ns: int = 0) -> Any:
    """Builds a JointTrajectory. With a zero stamp, the controller starts it on arrival, whatever the clocks say."""
    size = len(trajectory.joint_names)
    points = [
        JointTrajectoryPoint(
            positions=trajectory.positions[index * size : (index + 1) * size],
            velocities=trajectory.velocities[index * size : (index + 1) * size],
            accelerations=trajectory.accelerations[index * size : (index + 1) * size],
            time_from_start=duration(time),
        )
        for index, time in enumerate(trajectory.times)
    ]
    return JointTrajectory(header=header(stamp_ns), joint_names=list(trajectory.joint_names), points=points)


def matrix_from(source: str, position: Any, rotation: Any) -> Array:
    """Returns the 4x4 transform of a position and a quaternion. A refusal of bad values names `source`."""
    try:
        pose = Pose(
            position=(position.x, position.y, position.z), orientation=(rotation.x, rotation.y, rotation.z, rotation.w)
        )
    except ValidationError:
        raise refusal(
            "stale_state", f"The pose from {source} is not finite, or its quaternion is not of unit length."
        ) from None
    return to_matrix(pose)


def transform_message(stamp_ns: int, parent: str, child: str, pose: Pose) -> Any:
    placed = Transform(translation=xyz(Vector3, pose.position), rotation=xyz(Quaternion, pose.orientation))
    return TransformStamped(header=header(stamp_ns, parent), child_frame_id=child, transform=placed)
