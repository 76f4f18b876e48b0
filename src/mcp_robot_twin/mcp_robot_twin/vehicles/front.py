"""The base of a simulated vehicle's ROS interface. It publishes the odometry."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import partial
from typing import Any

from geometry_msgs.msg import Point, Quaternion, Vector3
from nav_msgs.msg import Odometry

from mcp_robot.contracts.base import Floats
from mcp_robot.model.geometry.transforms import Array, to_pose, transform
from mcp_robot_control.link import Link
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.messages import header, xyz
from mcp_robot_twin.simulation import Simulation
from mcp_robot_twin.vehicles.body import VehicleBody


class Front[Body: VehicleBody](ABC):
    """Its methods are called with the simulation locked. A stepped twin delays no message, so that runs repeat."""

    def __init__(self, node: ManagedNode, simulation: Simulation, body: Body, link: Link) -> None:
        self._node, self._simulation, self._body, self._link = node, simulation, body, link
        self._odometry = node.broadcast(Odometry, simulation.robot.require_vehicle().odometry_topic, 10)
        self._due: dict[str, float] = {}

    @property
    def navigation(self) -> Floats:
        return ()

    @abstractmethod
    def _messages(self) -> Iterator[tuple[Any, Any]]: ...

    def publish(self) -> None:
        silent = self._odometry if self._body.suffers("silence") else None
        self._link.outward.carry(partial(self._send, [entry for entry in self._messages() if entry[0] is not silent]))

    @staticmethod
    def _send(messages: list[tuple[Any, Any]]) -> None:
        for publisher, message in messages:
            publisher.publish(message)

    def _is_due(self, name: str, period: float) -> bool:
        if is_due := (now := time.monotonic()) >= self._due.get(name, 0.0):
            self._due[name] = now + period
        return is_due

    def _odometry_in(self, frame: str, from_the_map: Array) -> tuple[Any, Any]:
        body, message = self._body, Odometry(header=header(self._simulation.time_ns, frame))
        pose, (velocity, spin) = to_pose(from_the_map @ transform(body.position, body.rotation)), body.rates
        message.child_frame_id = body.robot.profile.base_frame
        message.pose.pose.position, message.pose.pose.orientation = (
            xyz(Point, pose.position),
            xyz(Quaternion, pose.orientation),
        )
        message.twist.twist.linear, message.twist.twist.angular = (
            xyz(Vector3, velocity @ body.rotation),
            xyz(Vector3, spin),
        )
        return self._odometry, message
