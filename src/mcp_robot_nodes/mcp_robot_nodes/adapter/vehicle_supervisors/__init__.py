"""What the adapter does for a vehicle: its voyages, and what it needs between them."""

from mcp_robot.model.robot import RobotModel
from mcp_robot_nodes.adapter.vehicle_supervisors.supervisor import VehicleSupervisor


def supervisor_type(robot: RobotModel) -> type[VehicleSupervisor]:
    """Only a robot that has the part needs Nav2's or MAVROS's messages."""
    if robot.base:
        from mcp_robot_nodes.adapter.vehicle_supervisors.base import BaseSupervisor

        return BaseSupervisor
    if robot.rotors:
        from mcp_robot_nodes.adapter.vehicle_supervisors.drone import DroneSupervisor

        return DroneSupervisor
    return VehicleSupervisor
