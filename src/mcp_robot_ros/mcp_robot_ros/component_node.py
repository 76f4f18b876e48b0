"""Runs one of the core's components as a lifecycle node."""

from collections.abc import Callable
from typing import Any, NoReturn

from mcp_robot.contracts.stack import NodeHealth
from mcp_robot.stack.component import Component
from mcp_robot.stack.endpoints import HEARTBEATS, Topic
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.process import run
from mcp_robot_ros.watchdog import Watchdog


class ComponentNode[C: Component](ManagedNode):
    """The host of the component that `make` returns."""

    def __init__(
        self, name: str, make: Callable[["ComponentNode[Any]"], C], heartbeats: Topic[NodeHealth] = HEARTBEATS
    ) -> None:
        super().__init__(name, heartbeats)
        self.component = make(self)

    @property
    def domain(self) -> int:
        return int(self.context.get_domain_id())

    def warn(self, text: str) -> None:
        self.get_logger().warning(text)

    def watch(self, heartbeats: Topic[NodeHealth], on_lost: Callable[[str], None]) -> Watchdog:
        return Watchdog(self, heartbeats, on_lost)

    def configure(self) -> None:
        self.component.configure()

    def activate(self) -> None:
        self.component.activate()

    def bring_to_rest(self) -> None:
        self.component.bring_to_rest()

    def deactivate(self) -> None:
        self.component.deactivate()

    def finish(self) -> None:
        self.component.finish()


def run_component(kind: type[Component], *arguments: Any) -> NoReturn:
    """Serves as a node's `main`. The component is given its host, and then the `arguments`."""
    run(lambda: ComponentNode(kind.name, lambda node: kind(node, *arguments)))
