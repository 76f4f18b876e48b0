"""What the supervisor loads before it forks the nodes.

The verifier inherits all of it, so nothing here may import the planner or run a plug-in. Nor may it initialise ROS or
start a thread, as a fork keeps no threads.
"""

import importlib
import inspect

import rclpy
from rclpy.type_support import check_for_type_support

from mcp_robot.description.collision_loader import load_collision_model
from mcp_robot_bringup.description import StackDescription
from mcp_robot_bringup.home import Home

_MODULES = (
    "importlib.metadata",
    "mcp_robot_nodes.verifier",
    "mcp_robot_nodes.manager",
    "mcp_robot_nodes.drivers.sensors",
)
_INTERFACES = (
    "action_msgs.srv",
    "lifecycle_msgs.srv",
    "rcl_interfaces.srv",
    "type_description_interfaces.srv",
    "mcp_robot_interfaces.msg",
    "mcp_robot_interfaces.srv",
    "mcp_robot_interfaces.action",
    "sensor_msgs.msg",
)


def preload(home: Home) -> None:
    for name in _MODULES:
        importlib.import_module(name)
    for name in _INTERFACES:
        for _, interface in inspect.getmembers(importlib.import_module(name), inspect.isclass):
            check_for_type_support(interface)
    # This loads the middleware's libraries.
    rclpy.get_rmw_implementation_identifier()
    # A restarted node has other settings, so it reads the robot's files anew.
    load_collision_model(StackDescription.read(home).settings.read_ahead())
    # rclpy's logger asks this for its caller's module, and the first answer takes a search of all modules.
    inspect.getmodule(inspect.currentframe())
