"""Finds other nodes that could command the robot and so bypass the verifier."""

from collections.abc import Iterator

from rclpy.node import NodeNameNonExistentError

from mcp_robot.model.group import Group
from mcp_robot_nodes.drivers.findings import Finding
from mcp_robot_nodes.drivers.ros2_control.switching import command_topic
from mcp_robot_ros.lifecycle import ManagedNode

_GATE = ("adapter", "wasm_controller", "manager")
_FIX = "End that node while an agent drives, or shut it out with SROS2."


def check_commanders(node: ManagedNode, group: Group, stack_namespace: str) -> Iterator[Finding]:
    controller = group.arm.controller.rpartition("/")[0]
    topics = [f"{controller}/joint_trajectory", f"{controller}/speed_scaling_input"] if controller else []
    topics += [command_topic(group)] if group.streaming else []
    topics += [group.suction.command_topic] if group.suction else []
    services = {f"{part.controller}/_action/send_goal" for part in (group.arm, group.gripper) if part}
    services = set(map(node.of_driver, {*services, f"{group.arm.controller_manager}/switch_controller"}))
    uses = [
        (publisher.node_name, publisher.node_namespace, f"publishes on {topic}")
        for topic in map(node.of_driver, topics)
        for publisher in node.get_publishers_info_by_topic(topic)
    ]
    for name, namespace in node.get_node_names_and_namespaces():
        try:
            clients = services.intersection(dict(node.get_client_names_and_types_by_node(name, namespace)))
        except NodeNameNonExistentError:
            continue
        uses += [(name, namespace, f"is a client of {client.partition('/_action')[0]}") for client in sorted(clients)]
    for name, namespace, use in uses:
        if namespace != stack_namespace or name not in _GATE:
            yield Finding(f"{namespace.rstrip('/')}/{name} {use}, and so can move the robot unchecked.", _FIX, None)
