"""Bundles a group's sensors and controller clients as the context in which the adapter executes its motions."""

from collections.abc import Callable
from dataclasses import dataclass

from mcp_robot.safety.execution.context import ExecutionContext
from mcp_robot_nodes.drivers.ros2_control.action_clients import ControllerClients
from mcp_robot_nodes.drivers.sensors import Sensors


@dataclass(frozen=True)
class Plant(ExecutionContext):
    sensors: Sensors
    controllers: ControllerClients
    is_locked_out: Callable[[], bool]
