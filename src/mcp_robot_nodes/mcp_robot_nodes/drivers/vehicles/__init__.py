"""The nodes' side of a base under Nav2, and of a drone under PX4. Other robots need neither's messages."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.model.parts.vehicles import Rotors
from mcp_robot.model.robot import RobotModel
from mcp_robot_nodes.drivers.ros2_control.cancelling import GoalCanceller
from mcp_robot_ros.lifecycle import ManagedNode

if TYPE_CHECKING:
    from mcp_robot_nodes.drivers.vehicles.driver import VehicleDriver


def driver_type(robot: RobotModel) -> type["VehicleDriver"]:
    if isinstance(robot.require_vehicle(), Rotors):
        from mcp_robot_nodes.drivers.vehicles.mavros_driver import MavrosDriver

        return MavrosDriver
    from mcp_robot_nodes.drivers.vehicles.nav2_driver import Nav2Driver

    return Nav2Driver


def rescuer(node: ManagedNode, robot: LoadedRobot) -> Callable[[], None]:
    """Returns what the manager calls when the adapter is lost. That function does not block."""
    if robot.base:
        return GoalCanceller(node, node.of_driver(robot.base.navigator)).cancel_without_waiting
    if not node.settings.on_hardware:
        # A simulation stands still until the adapter is back.
        return lambda: None
    from mcp_robot_nodes.drivers.vehicles.automatic_landing import drone_rescuer

    return drone_rescuer(node, robot)
