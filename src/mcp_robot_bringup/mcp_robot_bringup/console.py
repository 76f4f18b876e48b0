"""A short-lived node for calling the running stack from outside."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rclpy.node import Node

from mcp_robot.contracts.base import Contract
from mcp_robot.contracts.stack import StackHealth
from mcp_robot.runtime.deadlines import wait_until
from mcp_robot.stack import endpoints
from mcp_robot.stack.endpoints import Service
from mcp_robot_bringup.description import StackDescription
from mcp_robot_bringup.home import Home
from mcp_robot_ros.clients import ServiceClient
from mcp_robot_ros.convert import from_message, message_type
from mcp_robot_ros.process import spinning
from mcp_robot_ros.qos import qos_of

OPERATOR_SERVICES = {
    "status": endpoints.GET_STATUS,
    "arm": endpoints.ARM,
    "disarm": endpoints.DISARM,
    "estop": endpoints.EMERGENCY_STOP,
    "reset": endpoints.RESET,
    "release": endpoints.RELEASE,
}
_DISCOVERY_SECONDS = 10.0


class Console(Node):
    def __init__(self) -> None:
        super().__init__(f"console_{os.getpid()}", start_parameter_services=False)
        self._health: StackHealth | None = None
        self._service_clients: dict[str, ServiceClient[Any, Any]] = {}
        topic = endpoints.HEALTH
        self.create_subscription(message_type(StackHealth), topic.name, self._on_health, qos_of(topic))

    def _on_health(self, message: Any) -> None:
        self._health = from_message(message, StackHealth)

    def health(self) -> StackHealth | None:
        """Returns the manager's report, or None if none came. It waits a while for a stack that is still starting."""
        wait_until(lambda: self._health is not None and not self._health.starting, _DISCOVERY_SECONDS * 3)
        return self._health

    def call[C: Contract, R: Contract](self, service: Service[C, R], call: C, timeout: float = 10.0) -> R:
        """Calls a service, and repeats a first call that gets no answer.

        A server can lose its first answer to a new client. So use this only for calls that are safe to repeat.
        """
        is_new = service.name not in self._service_clients
        if is_new:
            self._service_clients[service.name] = ServiceClient(self, service)
        client: ServiceClient[C, R] = self._service_clients[service.name]
        if is_new:
            wait_until(client.is_ready, _DISCOVERY_SECONDS)
        return client(call, timeout, repeatable=is_new)


@contextmanager
def console(home: Home, stack: StackDescription) -> Iterator[Console]:
    stack.network.enter()
    with spinning(Console, stack.ros_arguments(home, "operator")) as node:
        yield node
