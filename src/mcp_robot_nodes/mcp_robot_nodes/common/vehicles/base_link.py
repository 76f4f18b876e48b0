"""A base takes twists on a topic, and stops by itself once they end."""

from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped, Vector3

from mcp_robot.contracts.base import Floats
from mcp_robot.model.robot import Robot
from mcp_robot.model.transforms import Array
from mcp_robot.model.vehicle_parts import Base
from mcp_robot_nodes.common.latest import Latest
from mcp_robot_nodes.common.lifecycle import ManagedNode
from mcp_robot_nodes.common.messages import header
from mcp_robot_nodes.common.vehicles.link import VehicleLink
from mcp_robot_nodes.common.vehicles.odometry import VehicleSensors


def twist_type(stamped: bool) -> Any:
    return TwistStamped if stamped else Twist


def twist_message(speed: float, turn: float, stamped: bool, stamp_ns: int, frame: str) -> Any:
    twist = Twist(linear=Vector3(x=speed), angular=Vector3(z=turn))
    return TwistStamped(header=header(stamp_ns, frame), twist=twist) if stamped else twist


def speed_and_turn(message: Any) -> tuple[float, float]:
    twist = getattr(message, "twist", message)
    return twist.linear.x, twist.angular.z


def base_of(robot: Robot) -> Base:
    assert robot.base is not None
    return robot.base


class BaseLink(VehicleLink):
    @staticmethod
    def sensors_of(node: ManagedNode, robot: Robot, latest: Latest) -> VehicleSensors:
        return VehicleSensors(node, robot, latest, base_of(robot).command_topic)

    def _output(self) -> tuple[Any, str]:
        return twist_type((base := base_of(self._robot)).command_stamped), base.command_topic

    def _message(self, command: Array) -> tuple[Any, Floats]:
        # With the sensors' stamp it needs no common clock, and the base drops a command that was held up.
        values, stamped = (float(command[0]), float(command[3])), base_of(self._robot).command_stamped
        return twist_message(*values, stamped, self.stamp_ns, self._robot.profile.base_frame), values

    def begin(self, command: Array, must_stop: Callable[[], bool]) -> None:
        """It is always ready."""

    def close(self) -> None:
        """It needs no other mode to stand."""
