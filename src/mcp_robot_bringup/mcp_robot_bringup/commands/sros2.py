"""sros2: starts the stack where it can reach no robot, and prints a policy for the graph that it forms."""

import argparse
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from rclpy.node import Node

from mcp_robot.errors import ConfigError
from mcp_robot.stack import endpoints
from mcp_robot.stack.world.frames import topics_of
from mcp_robot_bringup.console import OPERATOR_SERVICES, Console
from mcp_robot_bringup.description import StackDescription
from mcp_robot_bringup.doctor.node import Doctor
from mcp_robot_bringup.home import Home
from mcp_robot_bringup.membership import Membership
from mcp_robot_bringup.network import Network
from mcp_robot_bringup.security import Grants, anything_called, grants_of, policy, renamed
from mcp_robot_bringup.serving import bridge
from mcp_robot_nodes.visualizer.node import Visualizer
from mcp_robot_ros.lifecycle import ManagedNode


def _of_a_guest(make: Callable[[], Node]) -> Grants:
    node = make()
    try:
        if isinstance(node, ManagedNode):
            node.configure()
        name = node.get_name()
        return renamed(grants_of(node, name, node.get_namespace()), name, f"{name.partition('_')[0]}*")
    finally:
        node.destroy_node()


def _roles(observer: Node, stack: StackDescription) -> dict[str, list[Grants]]:
    namespace, settings = stack.namespace, stack.settings
    roles = {node.name: [grants_of(observer, node.name, namespace)] for node in stack.nodes}
    roles["mcp_bridge"] = [renamed(grants_of(observer, "mcp_bridge", namespace), "mcp_bridge", "mcp_bridge*")]
    guests = {"operator": Console, "doctor": Doctor, "visualizer": Visualizer}
    roles |= {role: [_of_a_guest(make)] for role, make in guests.items()}
    # The nodes create these endpoints only when they need them, so the graph does not show them.
    cameras = {
        settings.prefix + topic for camera in settings.load_robot().cameras for topic in topics_of(camera).values()
    }
    roles["world"][0]["topics", "subscribe"] |= cameras
    others = endpoints.RELAX, endpoints.DECIDE, endpoints.RESET_WORLD, endpoints.GET_SNAPSHOT
    roles["operator"][0]["services", "request"] |= {
        f"{namespace}/{service.name}" for service in (*OPERATOR_SERVICES.values(), *others)
    }
    roles["visualizer"].append(anything_called([f"{namespace}/{name}*" for name in ("rviz", "visualizer/")]))
    if settings.planner == "moveit":
        roles["moveit"] = [anything_called([f"{namespace}/moveit/*", "/moveit_*"])]
    return roles


def run(arguments: argparse.Namespace) -> int:
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder))
        stack = StackDescription.from_arguments(arguments, home)
        if arguments.domain is not None:
            raise ConfigError("a policy is the same in every domain, so leave out --domain")
        if stack.settings.has_own_driver:
            raise ConfigError("it would have to start the driver, which reaches the real arm, so leave out --driver")
        stack = stack.but(network=Network.confined(None, os.getpid()))
        with Membership(home, stack, "owner") as membership, bridge(membership) as node:
            node.wait_until_ready()
            print(policy(stack.namespace, _roles(node.host, stack)))
    return 0
