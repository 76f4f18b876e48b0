"""Checks that Nav2 and the base's controller are set up as the safety filter assumes."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from mcp_robot.contracts.violations import Refusal
from mcp_robot.model.parts.vehicles import Base
from mcp_robot.model.robot import RobotModel
from mcp_robot_nodes.drivers.findings import Finding
from mcp_robot_nodes.drivers.vehicles.odometry import GATE, VehicleSensors
from mcp_robot_ros.latest import Latest
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.remote_parameters import RemoteParameters

# These nodes only watch a topic, and drive nothing.
_ONLOOKERS = ("_ros2cli_", "rosbag2_recorder", "rviz", "foxglove_bridge")
_TOLERANCES = {"xy_goal_tolerance": "tolerance", "yaw_goal_tolerance": "yaw_tolerance"}
TIMEOUT = "cmd_vel_timeout"


def base_of(robot: RobotModel) -> Base:
    assert robot.base is not None
    return robot.base


def parameter_owners(base: Base) -> tuple[str, str]:
    """Returns the names of the nodes that hold the parameters of Nav2's goal checkers and of the base's controller."""
    namespace, slash, _ = base.navigator.rpartition("/")
    return f"{namespace}{slash}controller_server", base.command_topic.rpartition("/")[0] or "base_controller"


class BaseSensors(VehicleSensors):
    def __init__(self, node: ManagedNode, robot: RobotModel, latest: Latest) -> None:
        self._base = base = base_of(robot)
        super().__init__(node, robot, latest, base.command_topic)
        self._owners: list[RemoteParameters] = []

    def prepare_to_inspect(self) -> None:
        self._owners = [RemoteParameters(self._node, self._node.of_driver(n)) for n in parameter_owners(self._base)]

    def findings(self) -> Iterator[Finding]:
        node, base = self._node, self._base
        yield from super().findings()
        listeners = node.get_subscriptions_info_by_topic(topic := node.of_driver(base.navigator_topic))
        for name in sorted({entry.node_name for entry in listeners}.difference(GATE)):
            if not name.startswith(_ONLOOKERS):
                problem = f"{name} listens on {topic}, so Nav2 may drive the base unchecked."
                fix = f"Have the base take its commands only from {node.of_driver(base.command_topic)}."
                yield Finding(problem, fix, "not_permitted")
        yield from self._type("navigator", node.get_publishers_info_by_topic(topic))
        yield from self._type("command", node.get_subscriptions_info_by_topic(node.of_driver(base.command_topic)))
        for owner in self._owners:
            # Another navigator, or another kind of controller, has no such parameters to be read.
            with suppress(Refusal):
                if owner.is_there:
                    read = owner.read(lambda name: name.rpartition(".")[2] in (*_TOLERANCES, TIMEOUT))
                    yield from self._settings(owner.owner, read)

    def _type(self, role: str, others: list[Any]) -> Iterator[Finding]:
        stamped, topic = getattr(self._base, f"{role}_stamped"), getattr(self._base, f"{role}_topic")
        ours = f"geometry_msgs/msg/Twist{'Stamped' * stamped}"
        if others and all(entry.topic_type != ours for entry in others):
            problem = f"{others[0].node_name} uses {others[0].topic_type} on {self._node.of_driver(topic)}, not {ours}."
            yield Finding(problem, f"Give the base `{role}_stamped: {str(not stamped).lower()}`.")

    def _settings(self, owner: str, parameters: dict[str, Any]) -> Iterator[Finding]:
        base = self._base
        for name, value in parameters.items():
            if name == TIMEOUT and not 0.0 < value <= base.command_timeout:
                lasting = f"{value:g} s" if value else "ever"
                problem = f"{owner} follows its last command for {lasting}, which is more than `command_timeout`."
                yield Finding(problem, f"Give it `{TIMEOUT}: {base.command_timeout:g}`.", "not_permitted")
            elif (key := _TOLERANCES.get(name.rpartition(".")[2])) and value > (limit := getattr(base, key)):
                problem = f"{owner} has {name} = {value:g}, so it stops short of the base's `{key}`, {limit:g}."
                yield Finding(problem, f"Give it {limit / 2:g}, or raise `{key}`.")
