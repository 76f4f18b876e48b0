"""Gives each part that a controller can drive its safety filter, its monitor and its model for rehearsals."""

from typing import Any

from mcp_robot.contracts.control import Interface
from mcp_robot.controllers.steering.arm import ArmSteering
from mcp_robot.controllers.steering.base import Steering
from mcp_robot.controllers.steering.vehicle import VehicleSteering

STEERINGS: dict[Interface, type[Steering[Any]]] = {
    "joint_velocity": ArmSteering,
    "joint_position": ArmSteering,
    "tool_twist": ArmSteering,
    "body_twist": VehicleSteering,
}
