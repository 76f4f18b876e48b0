"""Runs components side by side in this process, with no ROS. It is for simulation: no node watches another."""

import logging
import os
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from mcp_robot.contracts.base import Contract
from mcp_robot.contracts.calls import Control
from mcp_robot.contracts.stack import NodeHealth, StackHealth
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.errors import ConfigError
from mcp_robot.runtime.deadlines import allow_for_load
from mcp_robot.stack import endpoints
from mcp_robot.stack.calling import GoalContext
from mcp_robot.stack.component import Component, as_refusal
from mcp_robot.stack.endpoints import Action, Service, Topic
from mcp_robot.stack.local_calls import Handlers, LocalActionCaller, LocalServiceCaller
from mcp_robot.stack.settings import Settings


class _NoneIsLost:
    def hears(self, name: str) -> bool:
        return True

    def expect(self, name: str) -> None:
        pass


class LocalHost:
    """One component's place in a `LocalStack`."""

    domain = 0

    def __init__(self, stack: "LocalStack", name: str) -> None:
        self._stack, self._name, self._log = stack, name, logging.getLogger(f"mcp_robot.{name}")
        self.settings, self.state = stack.settings, "unconfigured"

    @property
    def active(self) -> bool:
        return self.state == "active"

    def get_name(self) -> str:
        return self._name

    def get_namespace(self) -> str:
        return "/"

    def warn(self, text: str) -> None:
        self._log.warning(text)

    def refusal_for(self, error: Exception) -> Refusal:
        return as_refusal(error, self._name, self._log.error)

    def until_cleanup(self, destroy: Callable[[], object]) -> None:
        self._stack.callback(destroy)

    def _offer(self, name: str, handler: Callable[..., Contract]) -> None:
        def reply(*arguments: object) -> Contract:
            try:
                if not self.active:
                    raise refusal("unavailable", f"The {self._name} node is not active.")
                return handler(*arguments)
            except Exception as error:
                # As in a message, only the violations reach the caller, and not the kind of Refusal.
                raise Refusal(self.refusal_for(error).violations) from None

        self._stack.handlers[name] = reply

    def serve[C: Contract, R: Contract](
        self, service: Service[C, R], handler: Callable[[C], R], inline: bool = False
    ) -> None:
        self._offer(service.name, handler)

    def serve_action[C: Contract, R: Contract](
        self, action: Action[C, R], handler: Callable[[C, GoalContext], R]
    ) -> None:
        self._offer(action.name, handler)

    def needs[C: Contract, R: Contract](self, service: Service[C, R], fast: bool = False) -> LocalServiceCaller[C, R]:
        return LocalServiceCaller(self._stack.handlers, service.name)

    def needs_action[C: Contract, R: Contract](self, action: Action[C, R]) -> LocalActionCaller[C, R]:
        return LocalActionCaller(self._stack.handlers, action.name)

    client_of, action_client_of = needs, needs_action

    def publisher_of[M: Contract](self, topic: Topic[M]) -> Callable[[M], None]:
        return lambda message: self._stack.publish(topic, message) if self.active else None

    def subscribe_to[M: Contract](self, topic: Topic[M], callback: Callable[[M], None], depth: int = 1) -> None:
        self._stack.subscribers[topic.name].append(callback)

    def watch(self, heartbeats: Topic[NodeHealth], on_lost: Callable[[str], None]) -> _NoneIsLost:
        return _NoneIsLost()

    def was_silent_since(self, moment: float) -> bool:
        return False

    def disarm(self, reason: str) -> None:
        self._stack.call(endpoints.DISARM, Control(reason=reason))

    def ask_to_disarm(self, reason: str) -> None:
        threading.Thread(target=self.disarm, args=(reason,), daemon=True).start()


class LocalStack(ExitStack):
    """Add the components and `start` them. Closing it stops the robot and ends them."""

    def __init__(self, settings: Settings) -> None:
        if settings.on_hardware:
            raise ConfigError("A real robot needs nodes that watch each other, so it cannot run in one process.")
        super().__init__()
        allow_for_load(True)
        self.settings = settings
        self.handlers: Handlers = {endpoints.GET_HEALTH.name: lambda _: self._health()}
        self.subscribers: defaultdict[str, list[Callable[[Any], None]]] = defaultdict(list)
        self._members: list[tuple[LocalHost, Component]] = []

    def add[C: Component](self, kind: type[C], *arguments: Any) -> C:
        """Makes a component, which is given its host and then the `arguments`."""
        component = kind(host := LocalHost(self, kind.name), *arguments)
        self._members.append((host, component))
        return component

    def start(self) -> None:
        for _, component in self._members:
            component.configure()
        for host, component in self._members:
            component.activate()
            host.state = "active"
        self.callback(self._end)
        self.publish(endpoints.HEALTH, self._health())

    def _end(self) -> None:
        # Those that were added later call the earlier ones, so they end first.
        for host, component in reversed(self._members):
            component.deactivate()
            component.finish()
            host.state = "finalized"

    def _health(self) -> StackHealth:
        # A bridge is a client of the stack, and lists itself.
        hosts = (host for host, component in self._members if component.name != "mcp_bridge")
        nodes = tuple(NodeHealth(name=host.get_name(), pid=os.getpid(), state=host.state) for host in hosts)
        return StackHealth(ready=all(node.state == "active" for node in nodes), nodes=nodes)

    def publish[M: Contract](self, topic: Topic[M], message: M) -> None:
        for callback in self.subscribers[topic.name]:
            callback(message)

    def call[C: Contract, R: Contract](self, service: Service[C, R], call: C) -> R:
        return LocalServiceCaller[C, R](self.handlers, service.name)(call)
