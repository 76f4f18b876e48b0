"""A vehicle's pose in the map and its motion, from its odometry and the localiser's correction of that."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
from nav_msgs.msg import Odometry

from mcp_robot.contracts.violations import refusal
from mcp_robot.contracts.world import VehicleState
from mcp_robot.model.geometry.deterministic_math import dot, norm
from mcp_robot.model.geometry.transforms import Array, to_pose
from mcp_robot.model.robot import RobotModel
from mcp_robot.model.vehicles.map_frame import frame_at, yaw_of
from mcp_robot_nodes.drivers.findings import IS_IT_RUNNING, Finding
from mcp_robot_ros.latest import SENSOR_QOS, Fresh, Latest
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.messages import matrix_from, nanoseconds
from mcp_robot_ros.qos import latched
from tf2_msgs.msg import TFMessage

ODOMETRY = "the odometry"
# Acceleration is estimated over this time. Over a shorter one, noise would pass for acceleration.
_ACCELERATION_NS = 100_000_000
# Only these nodes may command a vehicle. The manager lands a drone whose adapter is lost, and the last name is that of
# a node that is gone or not yet fully discovered.
GATE = ("adapter", "wasm_controller", "manager", "_NODE_NAME_UNKNOWN_")


def _velocity(message: Any) -> Array:
    """Returns [forward, left, up, yaw rate] in a level frame. Odometry uses the body's axes, which a drone tilts."""
    frame, twist = matrix_from(ODOMETRY, message.pose.pose.position, message.pose.pose.orientation), message.twist.twist
    level = dot(frame_at(np.array([0.0, 0.0, 0.0, -yaw_of(to_pose(frame))]))[:3, :3], frame[:3, :3])
    linear, angular = (dot(level, (part.x, part.y, part.z)) for part in (twist.linear, twist.angular))
    if not np.isfinite(velocity := np.append(linear, angular[2])).all():
        raise refusal("stale_state", "The odometry's twist is not finite.")
    return velocity


class VehicleSensors:
    """Listens to a vehicle's odometry. Only the nodes in GATE may publish on `command_topic`."""

    def __init__(self, node: ManagedNode, robot: RobotModel, latest: Latest, command_topic: str) -> None:
        self._node, self._vehicle, self._latest = node, robot.require_vehicle(), latest
        self._command_topic = node.of_driver(command_topic)
        self._earlier: deque[tuple[int, Any]] = deque(maxlen=100)
        self._static: dict[str, Any] = {}
        node.listen(Odometry, node.of_driver(self._vehicle.odometry_topic), self._on_odometry, SENSOR_QOS, fast=True)
        tf = node.of_driver(robot.profile.tf_topic)
        node.listen(
            TFMessage, tf, lambda links: latest.put(0, self._corrections(links), renew=True), SENSOR_QOS, fast=True
        )
        node.listen(
            TFMessage, f"{tf}_static", lambda links: self._static.update(self._corrections(links)), latched(100)
        )

    def _corrections(self, message: Any) -> dict[str, Any]:
        frame = self._vehicle.map_frame
        return {
            f"the transform from {frame} to {link.child_frame_id}": link.transform
            for link in message.transforms
            if link.header.frame_id == frame
        }

    def _on_odometry(self, message: Any) -> None:
        stamp_ns, earlier = nanoseconds(message.header.stamp), self._earlier
        if not earlier or earlier[-1][0] != stamp_ns:
            earlier.append((stamp_ns, message))
        while len(earlier) > 1 and not 0 <= stamp_ns - earlier[1][0] < _ACCELERATION_NS:
            earlier.popleft()
        self._latest.put(stamp_ns, {ODOMETRY: (message, *earlier[0])})

    def state(self, fresh: Fresh) -> VehicleState:
        sample, vehicle = fresh(ODOMETRY), self._vehicle
        message, earlier_ns, earlier = sample.value
        frame = matrix_from(ODOMETRY, message.pose.pose.position, message.pose.pose.orientation)
        if message.header.frame_id != vehicle.map_frame:
            source = f"the transform from {vehicle.map_frame} to {message.header.frame_id}"
            # A localiser is slower than the wheels, and dates its transform ahead.
            link = self._static.get(source) or fresh.but(0, self._node.settings.response_timeout)(source).value
            frame = dot(matrix_from(source, link.translation, link.rotation), frame)
        velocity, acceleration = _velocity(message), np.zeros(4)
        if norm(velocity) > vehicle.rest_speed and sample.stamp_ns > earlier_ns:
            acceleration = (velocity - _velocity(earlier)) * (1e9 / (sample.stamp_ns - earlier_ns))
        rates = {"velocity": tuple(velocity.tolist()), "acceleration": tuple(acceleration.tolist())}
        return VehicleState.model_validate({"pose": to_pose(frame), **rates})

    def prepare_to_inspect(self) -> None:
        """Creates the clients that `findings` needs. A node that will ask for those calls it from `configure`."""

    def findings(self) -> Iterator[Finding]:
        node, topic = self._node, self._command_topic
        if not node.count_subscribers(topic):
            yield Finding(f"Nothing listens on {topic}.", f"{IS_IT_RUNNING}, or correct that name in the profile.")
        for name in sorted({entry.node_name for entry in node.get_publishers_info_by_topic(topic)}.difference(GATE)):
            fix = "Send its commands elsewhere: Nav2's go to the base's `navigator_topic`."
            yield Finding(f"{name} publishes on {topic}, and so can move the robot unchecked.", fix, "not_permitted")
