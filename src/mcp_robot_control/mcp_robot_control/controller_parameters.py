"""Serves each controller's parameters, as the node of a real controller does."""

from functools import partial
from typing import Any

from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.parameter import Parameter

from mcp_robot.model.group import Group
from mcp_robot_control.link import Link
from mcp_robot_nodes.drivers.ros2_control.switching import controller_names

# This maps a controller's name to its parameters, which have dotted names.
type Parameters = dict[str, dict[str, Any]]


def default_parameters(group: Group) -> Parameters:
    """Returns the defaults of ros2_controllers in Jazzy, for controllers that fit the profile."""
    joints = list(group.joint_names)
    parameters: Parameters = {
        group.arm.controller_name: {
            "joints": joints,
            "interpolation_method": "splines",
            "interpolate_from_desired_state": False,
            "action_monitor_rate": 20.0,
            "constraints.decelerate_on_cancel": False,
            "speed_scaling.initial_scaling_factor": 1.0,
        }
    }
    if group.streaming:
        parameters[controller_names(group)[1]] = {"joints": joints}
    if gripper := group.gripper:
        parameters[gripper.controller_name] = {"joint": gripper.joint}
        if gripper.action == "ParallelGripperCommand":
            effort = f"{gripper.joint}/max_effort" * gripper.enforces_force
            parameters[gripper.controller_name] |= {"max_effort_interface": effort, "max_velocity_interface": ""}
    return parameters


def serve_parameters(link: Link, owner: str, values: dict[str, Any]) -> None:
    link.serve(ListParameters, f"{owner}/list_parameters", partial(_list, values))
    link.serve(GetParameters, f"{owner}/get_parameters", partial(_get, values))


def _list(values: dict[str, Any], _: Any, response: Any) -> Any:
    response.result.names = list(values)
    return response


def _get(values: dict[str, Any], request: Any, response: Any) -> Any:
    if set(request.names) <= set(values):
        response.values = [Parameter(name, value=values[name]).get_parameter_value() for name in request.names]
    return response
