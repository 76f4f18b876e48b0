"""The topics on which a driver says that the robot has stopped itself."""

import importlib
import threading
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from rclpy.serialization import serialize_message

from mcp_robot.errors import ConfigError
from mcp_robot.model.parts.drivers import StopSignal
from mcp_robot.model.robot import RobotModel
from mcp_robot.runtime.deadlines import wait_until
from mcp_robot.runtime.ending import or_exit
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.qos import best_effort, latched
from mcp_robot_ros.waitset_executor import Polled

LATCHED = latched(10)
_LOOK_SECONDS = 0.01
_MOST_BYTES_TO_HEAR_EACH = 100


def signals_of(robot: RobotModel) -> list[StopSignal]:
    """Returns the stop signals of all arms. Any one of them stops the whole robot."""
    return list(dict.fromkeys(signal for group in robot.arms for signal in group.arm.stop_signals))


def value_of(signal: StopSignal, message: Any) -> Any:
    return reduce(getattr, signal.field.split("."), message)


def type_of(signal: StopSignal) -> Any:
    package, _, name = signal.type.split("/")
    try:
        ros_type = getattr(importlib.import_module(f"{package}.msg"), name)
    except (ImportError, AttributeError):
        raise ConfigError(
            f"the stop signal {signal.topic} is a {signal.type}, which is not installed. Source the driver's workspace."
        ) from None
    try:
        value_of(signal, ros_type())
    except AttributeError:
        raise ConfigError(f"the stop signal {signal.topic} is a {signal.type}, which has no {signal.field}") from None
    return ros_type


def _look_at(node: ManagedNode, topic: Polled, hear: Callable[[Any], None]) -> None:
    closed = threading.Event()

    def look() -> None:
        while not closed.wait(_LOOK_SECONDS):
            if (message := topic.newest()) is not None:
                hear(message)

    thread = threading.Thread(target=or_exit(look), name="stop signal", daemon=True)
    thread.start()
    for step in (partial(node.destroy_subscription, topic.subscription), thread.join, closed.set):
        node.until_cleanup(step)


class StopSignals:
    """`on_stop` is given the reason each time that a signal turns to stopped. It must not block.

    Of a large message only the newest is decoded now and then: Franka's is its whole state, at 1 kHz.
    """

    def __init__(self, node: ManagedNode, robot: RobotModel, on_stop: Callable[[str], None] = lambda _: None) -> None:
        self._node, self._signals, self._on_stop = node, signals_of(robot), on_stop
        self._values: dict[StopSignal, Any] = {}
        for signal in self._signals:
            kind, topic, hear = type_of(signal), node.of_driver(signal.topic), partial(self._hear, signal)
            if signal.latched or len(serialize_message(kind())) <= _MOST_BYTES_TO_HEAR_EACH:
                node.listen(kind, topic, hear, LATCHED if signal.latched else best_effort(100), fast=True)
            else:
                _look_at(node, Polled(node, kind, topic, best_effort(1)), hear)

    def _hear(self, signal: StopSignal, message: Any) -> None:
        was_running = self._values.get(signal, signal.running[0]) in signal.running
        self._values[signal] = value = value_of(signal, message)
        if was_running and value not in signal.running:
            self._on_stop(self._reason(signal))

    def _reason(self, signal: StopSignal) -> str:
        return f"the driver reports {signal.field} = {self._values[signal]} on {self._node.of_driver(signal.topic)}"

    def unheard(self) -> list[str]:
        return [self._node.of_driver(signal.topic) for signal in self._signals if signal not in self._values]

    def stops(self) -> list[str]:
        return [self._reason(signal) for signal, value in self._values.copy().items() if value not in signal.running]


class PolledStopSignals:
    """Polls the stop signals, for a node that asks only now and then. A simulated robot has none."""

    def __init__(self, node: ManagedNode, robot: RobotModel) -> None:
        self._timeout, self._topics = node.settings.timeout, dict[StopSignal, Polled]()
        for signal in signals_of(robot) if robot.on_hardware else ():
            qos = latched() if signal.latched else best_effort(1)
            self._topics[signal] = topic = Polled(node, type_of(signal), node.of_driver(signal.topic), qos)
            node.until_cleanup(partial(node.destroy_subscription, topic.subscription))

    def say_running(self, wait: bool = True) -> bool:
        """Returns whether every signal says that the robot runs. One that has not been heard counts as a stop."""
        messages = self._topics.items()
        if not wait_until(lambda: all(topic.newest() is not None for _, topic in messages), self._timeout * wait):
            return False
        return all(value_of(signal, topic.newest()) in signal.running for signal, topic in messages)
