"""MoveIt's parameters, made from a profile. The user needs no MoveIt configuration package."""

from typing import Any
from xml.etree import ElementTree

from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.model.group import Group

PLANNING_SECONDS = 5.0


def moveit_name(group: Group) -> str:
    """Returns the group's name in MoveIt. The prefix keeps it apart from the planner's own parameters."""
    return f"arm_{group.key}" if group.key else "arm"


def _urdf(robot: LoadedRobot) -> str:
    """Returns the URDF with the profile's limits, and with file URLs so that meshes need be in no ROS package."""
    root = robot.urdf.resolved()
    for mesh in root.findall("link/collision/geometry/mesh"):
        mesh.set("filename", f"file://{mesh.get('filename')}")
    limits = {
        name: (group.lower[index], group.upper[index], group.continuous[index])
        for group in robot.arms
        for index, name in enumerate(group.joint_names)
    }
    for joint in root.findall("joint"):
        for soft_limits in joint.findall("safety_controller"):
            joint.remove(soft_limits)
        if (name := joint.get("name")) in limits and not limits[name][2]:
            limit = joint.find("limit")
            limit = ElementTree.SubElement(joint, "limit", effort="1", velocity="1") if limit is None else limit
            limit.attrib |= {"lower": str(limits[name][0]), "upper": str(limits[name][1])}
            joint.set("type", "revolute" if joint.get("type") == "continuous" else joint.get("type", ""))
    return ElementTree.tostring(root, encoding="unicode")


def _srdf(robot: LoadedRobot) -> str:
    root = ElementTree.Element("robot", name=robot.urdf.name)
    for group in robot.arms:
        element = ElementTree.SubElement(root, "group", name=moveit_name(group))
        for name in group.joint_names:
            ElementTree.SubElement(element, "joint", name=name)
    return ElementTree.tostring(root, encoding="unicode")


def parameters(robot: LoadedRobot) -> dict[str, Any]:
    return {
        "robot_description": _urdf(robot),
        "robot_description_semantic": _srdf(robot),
        # MoveIt always builds an execution manager, and crashes if that has no name. This one is told of no controller.
        "moveit_controller_manager": "moveit_simple_controller_manager/MoveItSimpleControllerManager",
        "planning_pipelines": {"pipeline_names": ["ompl"]},
        "ompl": {
            "planning_plugins": ["ompl_interface/OMPLPlanner"],
            "request_adapters": ["default_planning_request_adapters/ValidateWorkspaceBounds"],
            "response_adapters": ["default_planning_response_adapters/ValidateSolution"],
            **{moveit_name(group): {"longest_valid_segment_fraction": 0.001} for group in robot.arms},
        },
        "plan_request_params": {
            "planning_pipeline": "ompl",
            "planner_id": "",
            "planning_time": PLANNING_SECONDS,
            "planning_attempts": 1,
            "max_velocity_scaling_factor": 1.0,
            "max_acceleration_scaling_factor": 1.0,
        },
    }
