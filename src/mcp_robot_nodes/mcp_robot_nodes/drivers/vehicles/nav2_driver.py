"""A base takes twists on a topic, and stops by itself once they end."""

import time
from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped, Vector3

from mcp_robot.contracts.base import Floats
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.robot import RobotModel
from mcp_robot_nodes.drivers.vehicles.driver import VehicleDriver
from mcp_robot_nodes.drivers.vehicles.nav2_state import BaseSensors, base_of
from mcp_robot_nodes.drivers.vehicles.odometry import ODOMETRY
from mcp_robot_ros.latest import Latest
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.messages import header


def twist_type(stamped: bool) -> Any:
    return TwistStamped if stamped else Twist


def twist_message(speed: float, turn: float, stamped: bool, stamp_ns: int, frame: str) -> Any:
    twist = Twist(linear=Vector3(x=speed), angular=Vector3(z=turn))
    return TwistStamped(header=header(stamp_ns, frame), twist=twist) if stamped else twist


def speed_and_turn(message: Any) -> tuple[float, float]:
    twist = getattr(message, "twist", message)
    return twist.linear.x, twist.angular.z


class Nav2Driver(VehicleDriver):
    @staticmethod
    def sensors_of(node: ManagedNode, robot: RobotModel, latest: Latest) -> BaseSensors:
        return BaseSensors(node, robot, latest)

    def _output(self) -> tuple[Any, str]:
        return twist_type((base := base_of(self._robot)).command_stamped), base.command_topic

    def _message(self, command: Array) -> tuple[Any, Floats]:
        values, stamped = (float(command[0]), float(command[3])), base_of(self._robot).command_stamped
        return twist_message(*values, stamped, self._now_ns(), self._robot.profile.base_frame), values

    def _now_ns(self) -> int:
        """Returns the time by the odometry's clock, as a base drops a command that looks old.

        If the odometry falls silent, the time is extrapolated.
        """
        if self._step or (sample := self._sensors.latest.get(ODOMETRY)) is None:
            return self.stamp_ns
        return sample.stamp_ns + round((time.monotonic() - sample.received) * 1e9)

    def begin(self, command: Array, must_stop: Callable[[], bool]) -> None:
        """Does nothing, as a base is always ready for commands."""

    def close(self) -> None:
        """Does nothing, as a base needs no other mode to stand still."""
