"""Supervisors carry out a vehicle's motions for the adapter, and look after it between them."""

from mcp_robot.model.robot import RobotModel
from mcp_robot_nodes.adapter.vehicle_supervisors.supervisor import VehicleSupervisor


def supervisor_type(robot: RobotModel) -> type[VehicleSupervisor]:
    """Returns the robot's supervisor class. The imports are lazy, so only a vehicle needs Nav2 or MAVROS messages."""
    if robot.base:
        from mcp_robot_nodes.adapter.vehicle_supervisors.base import BaseSupervisor

        return BaseSupervisor
    if robot.rotors:
        from mcp_robot_nodes.adapter.vehicle_supervisors.drone import DroneSupervisor

        return DroneSupervisor
    return VehicleSupervisor
