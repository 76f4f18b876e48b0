"""The nodes' side of a base under Nav2, and of a drone under PX4. Other robots need neither's messages."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from mcp_robot.model.robot import Robot
from mcp_robot.model.vehicle_parts import Rotors
from mcp_robot_nodes.common.cancelling import GoalCanceller
from mcp_robot_nodes.common.lifecycle import ManagedNode

if TYPE_CHECKING:
    from mcp_robot_nodes.common.vehicles.link import VehicleLink


def link_type(robot: Robot) -> type["VehicleLink"]:
    if isinstance(robot.require_vehicle(), Rotors):
        from mcp_robot_nodes.common.vehicles.flight_link import FlightLink

        return FlightLink
    from mcp_robot_nodes.common.vehicles.base_link import BaseLink

    return BaseLink


def rescuer(node: ManagedNode, robot: Robot) -> Callable[[], None]:
    """What the manager does when the adapter is lost. That does not block."""
    if robot.base:
        return GoalCanceller(node, node.of_driver(robot.base.navigator)).cancel_without_waiting
    if not node.settings.on_hardware:
        # A simulation stands still until the adapter is back.
        return lambda: None
    from mcp_robot_nodes.common.vehicles.automatic_landing import drone_rescuer

    return drone_rescuer(node, robot)
