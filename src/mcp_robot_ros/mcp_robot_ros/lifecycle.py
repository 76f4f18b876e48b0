"""The base of every node: it does no work unless active, logs what goes wrong, and sends heartbeats."""

import gc
import os
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from mcp_robot.contracts.base import Contract
from mcp_robot.contracts.calls import Control
from mcp_robot.contracts.stack import NodeHealth, StackHealth
from mcp_robot.contracts.violations import Refusal
from mcp_robot.errors import ConfigError
from mcp_robot.runtime.deadlines import allow_for_load, is_over, wait_until
from mcp_robot.stack.calling import GoalContext
from mcp_robot.stack.component import as_refusal
from mcp_robot.stack.endpoints import DISARM, HEALTH, HEARTBEATS, STOP_TIMEOUT, Action, Service, Topic
from mcp_robot.stack.scheduling import PUNCTUAL, give_way_to_the_watchers
from mcp_robot.stack.settings import Settings
from mcp_robot_ros.clients import ActionClient, ServiceClient
from mcp_robot_ros.convert import from_message, message_type, to_message
from mcp_robot_ros.discovery import SHORTEST_FORGETTING
from mcp_robot_ros.qos import latched, qos_of
from mcp_robot_ros.servers import Servers
from mcp_robot_ros.transitions import guard_transitions
from mcp_robot_ros.waitset_executor import WaitSetExecutor

_BEATS_PER_TIMEOUT = 4
# A node assumes that it was given up after this share of the time-out, a little before the manager can do so.
_SILENCE_SHARE = 0.9
DISCOVERY_SECONDS = 20.0


class ManagedNode(LifecycleNode):
    """Subclasses create their endpoints in `__init__`, and override `configure`, `activate` and `deactivate`."""

    def __init__(self, name: str, heartbeats: Topic[NodeHealth] = HEARTBEATS) -> None:
        super().__init__(name)
        self.settings = self._declare_settings()
        allow_for_load(not self.settings.on_hardware)
        self.state = "unconfigured"
        self.fault: str | None = None
        self._servers = Servers(self, lambda: self.active, self.refusal_for)
        self._waitset = WaitSetExecutor(self)
        self._disarm = ServiceClient(self, DISARM) if self.get_name() in self.settings.nodes.split() else None
        self._needed: dict[str, Callable[[], bool]] = {}
        self._action_clients: list[ActionClient[Any, Any]] = []
        self._last_beat, self._last_silence, self._was_active = time.monotonic(), 0.0, False
        self._made_by_configure: list[Callable[[], object]] = []
        self._heartbeats = self.create_publisher(message_type(NodeHealth), heartbeats.name, qos_of(heartbeats))
        guard_transitions(self, self._before_leaving)
        self.create_timer(self.settings.timeout / _BEATS_PER_TIMEOUT, self._beat)
        self._beat()

    def _declare_settings(self) -> Settings:
        values = {}
        for name, field in Settings.model_fields.items():
            descriptor = ParameterDescriptor(description=field.description, read_only=True)
            values[name] = self.declare_parameter(name, field.default, descriptor).value
        return Settings(**values)

    @property
    def active(self) -> bool:
        return self.state == "active"

    def configure(self) -> None:
        """Loads what the node works with."""

    def activate(self) -> None:
        """Runs once the servers that the node calls are found."""

    def bring_to_rest(self) -> None:
        """Runs on a thread of its own, and is waited for, before the node is deactivated from outside."""
        self.disarm(f"the {self.get_name()} node was deactivated")

    def disarm(self, reason: str) -> None:
        """Asks the adapter to disarm, and returns once the robot is at rest. A node outside the graph does nothing."""
        if self._disarm:
            self._disarm(Control(reason=reason), STOP_TIMEOUT)

    def ask_to_disarm(self, reason: str) -> Callable[[], bool]:
        """Asks the adapter to disarm, without waiting. Returns a function that says whether that is done."""
        assert self._disarm is not None
        is_done = self._disarm.send(Control(reason=reason))
        self.get_logger().warning(f"Stopping the robot: {reason}")
        return is_done

    def _before_leaving(self) -> None:
        # If the adapter cannot answer, the manager has stopped the robot, or will.
        with suppress(Refusal):
            if self.active:
                self.bring_to_rest()

    def deactivate(self) -> None:
        """Asks running work to end. It runs on the executor, so it must not wait."""

    def finish(self) -> None:
        """Waits for the work that `deactivate` asked to end.

        It runs as the process ends, while the executor still spins.
        """

    def refusal_for(self, error: Exception) -> Refusal:
        return as_refusal(error, self.get_name(), self.get_logger().error)

    def of_driver(self, name: str) -> str:
        """Adds the stack's `prefix` to the name of a topic, action or service from the profile or the scene."""
        return self.settings.prefix + name

    def until_cleanup(self, destroy: Callable[[], object]) -> None:
        """Registers how to undo something that `configure` made."""
        self._made_by_configure.append(destroy)

    def listen(
        self,
        ros_type: Any,
        topic: str,
        callback: Callable[[Any], None],
        qos: Any,
        fast: bool = False,
        raw: bool = False,
    ) -> None:
        """Subscribes from `configure` until clean-up. A `fast` callback runs beside the executor, not on it."""
        group = self._waitset.group if fast else None
        subscription = self.create_subscription(ros_type, topic, callback, qos, callback_group=group, raw=raw)
        self.until_cleanup(lambda: self.destroy_subscription(subscription))

    def broadcast(self, ros_type: Any, topic: str, qos: Any) -> Any:
        """Makes a publisher that lasts from `configure` until clean-up, and is silent unless the node is active."""
        publisher = self.create_lifecycle_publisher(ros_type, topic, qos)
        self.until_cleanup(lambda: self.destroy_lifecycle_publisher(publisher))
        return publisher

    def serve[C: Contract, R: Contract](
        self, service: Service[C, R], handler: Callable[[C], R], inline: bool = False, fast: bool = False
    ) -> None:
        """Serves `handler`, on a new thread for each request.

        An `inline` handler runs on the executor instead, and a `fast` one on the wait set's thread.
        """
        self._servers.service(service, handler, inline or fast, self._waitset.group if fast else None)

    def serve_action[C: Contract, R: Contract](
        self, action: Action[C, R], handler: Callable[[C, GoalContext], R]
    ) -> None:
        output = self.create_lifecycle_publisher(message_type(action.result), action.output.name, qos_of(action.output))
        self._servers.action(action, handler, output)

    def needs[C: Contract, R: Contract](self, service: Service[C, R], fast: bool = False) -> ServiceClient[C, R]:
        """Makes a client whose server must exist before this node can become active."""
        client = ServiceClient(self, service, self._waitset.group if fast else None)
        self._needed[service.name] = client.is_ready
        return client

    def needs_action[C: Contract, R: Contract](self, action: Action[C, R]) -> ActionClient[C, R]:
        client = ActionClient(self, action)
        self._needed[action.name] = client.is_ready
        if not self._action_clients:
            self.subscribe_to(HEALTH, self._observe_servers, depth=10)
        self._action_clients.append(client)
        return client

    def client_of[C: Contract, R: Contract](self, service: Service[C, R]) -> ServiceClient[C, R]:
        return ServiceClient(self, service)

    def action_client_of[C: Contract, R: Contract](self, action: Action[C, R]) -> ActionClient[C, R]:
        return ActionClient(self, action)

    def _observe_servers(self, health: StackHealth) -> None:
        for client in self._action_clients:
            client.observe(health)

    def publisher_of[M: Contract](self, topic: Topic[M]) -> Callable[[M], None]:
        publisher = self.create_lifecycle_publisher(message_type(topic.message), topic.name, qos_of(topic))
        return lambda value: publisher.publish(to_message(value))

    def subscribe_to[M: Contract](self, topic: Topic[M], callback: Callable[[M], None], depth: int = 1) -> None:
        qos = latched(depth)
        self.create_subscription(
            message_type(topic.message), topic.name, lambda m: callback(from_message(m, topic.message)), qos
        )

    def was_silent_since(self, moment: float) -> bool:
        """True if the manager may have taken this node for lost since `moment` on the monotonic clock."""
        silent_now = is_over(time.monotonic() - self._last_beat, _SILENCE_SHARE * self.settings.timeout)
        return silent_now or self._last_silence > moment

    def _beat(self) -> None:
        now = time.monotonic()
        # The manager watches only an active node, and a transition holds up the beats.
        if self.active and self._was_active:
            if self.was_silent_since(now):
                self._last_silence = now
            # DDS makes no allowance for a busy machine.
            if now - self._last_beat > max(SHORTEST_FORGETTING, _SILENCE_SHARE * self.settings.timeout):
                for client in self._action_clients:
                    client.doubt_open_goals()
        self._was_active = self.active
        self._last_beat = now
        health = NodeHealth(name=self.get_name(), pid=os.getpid(), state=self.state, fault=self.fault)
        self._heartbeats.publish(to_message(health))

    def _transition(self, during: str, step: Callable[[], None], success: str, failure: str) -> Any:
        """Runs one transition, and logs and reports its failure. rclpy would swallow the exception without a word."""
        self.state, self.fault = during, None
        self._beat()
        try:
            step()
            self.state = success
            self.get_logger().info(success)
        except Exception as error:
            self.get_logger().error(str(error) if isinstance(error, ConfigError) else traceback.format_exc())
            self.state, self.fault = failure, str(error) or type(error).__name__
        self._beat()
        return TransitionCallbackReturn.FAILURE if self.fault else TransitionCallbackReturn.SUCCESS

    def clean_up(self) -> None:
        self._waitset.stop()
        while self._made_by_configure:
            self._made_by_configure.pop()()

    def on_configure(self, state: Any) -> Any:
        def step() -> None:
            self.clean_up()
            self.configure()
            # A full collection of all that was imported would hold up a tick, or even a heartbeat.
            gc.freeze()
            self._waitset.start()

        return self._transition("configuring", step, "inactive", "unconfigured")

    def on_activate(self, state: Any) -> Any:
        def step() -> None:
            if not wait_until(lambda: all(is_ready() for is_ready in self._needed.values()), DISCOVERY_SECONDS):
                missing = ", ".join(name for name, is_ready in self._needed.items() if not is_ready())
                raise ConfigError(f"found no server for {missing}")
            LifecycleNode.on_activate(self, state)
            self.activate()
            if self.settings.on_hardware and self._disarm and self.get_name() not in (*PUNCTUAL, "manager"):
                give_way_to_the_watchers()

        return self._transition("activating", step, "active", "inactive")

    def on_deactivate(self, state: Any) -> Any:
        def step() -> None:
            self.deactivate()
            LifecycleNode.on_deactivate(self, state)

        return self._transition("deactivating", step, "inactive", "active")

    def on_cleanup(self, state: Any) -> Any:
        return self._transition("cleaningup", self.clean_up, "unconfigured", "inactive")

    def on_shutdown(self, state: Any) -> Any:
        def step() -> None:
            if state.label == "active":
                self.deactivate()

        return self._transition("shuttingdown", step, "finalized", "finalized")

    def close(self) -> None:
        """Ends the node's work. The main thread calls it as the process ends."""
        was_active, self.state = self.active, "finalized"
        if was_active:
            self.deactivate()
            self.finish()
