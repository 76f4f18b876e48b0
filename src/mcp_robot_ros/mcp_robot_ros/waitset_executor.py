"""A thread for the few endpoints that are busy at every tick.

rclpy's executor builds its wait set anew, from all of a node's endpoints, for each message. That takes
over a millisecond, which a 10 ms period cannot spare several times over.
"""

import threading
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node
from rclpy.serialization import deserialize_message

from mcp_robot.runtime.ending import or_exit
from mcp_robot_ros.rclpy_internals import WaitSet, take_serialized


class _NotForTheExecutor(CallbackGroup):
    """A callback group that rclpy's executor never serves."""

    def can_execute(self, entity: Any) -> bool:
        return False

    def beginning_execution(self, entity: Any) -> bool:
        return False

    def ending_execution(self, entity: Any) -> None:
        pass


class Polled:
    """A subscription that no thread serves, so a fast topic costs nothing until its newest message is asked for."""

    def __init__(self, node: Node, ros_type: Any, topic: str, qos: Any) -> None:
        self._group, self._taking, self._newest = _NotForTheExecutor(), threading.Lock(), None
        self._ros_type = ros_type
        self.subscription = node.create_subscription(ros_type, topic, lambda _: None, qos, callback_group=self._group)

    def newest(self) -> Any:
        """Returns the newest message, or None until one has come."""
        with self._taking:
            # Only the last is decoded, or a topic that is faster than its decoding would never be caught up with.
            data = None
            while taken := take_serialized(self.subscription):
                data = taken
            if data is not None:
                self._newest = deserialize_message(data, self._ros_type)
            return self._newest


class WaitSetExecutor:
    """Serves the endpoints in `group`. Add them while it is stopped, and destroy none while it runs."""

    def __init__(self, node: Node) -> None:
        self._node, self.group = node, _NotForTheExecutor()
        self._wake = node.create_guard_condition(lambda: None, self.group)
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        wait_set = WaitSet(self._node, self.group, self._wake)
        if not wait_set.is_empty:
            work = or_exit(wait_set.serve_until_triggered)
            self._thread = threading.Thread(target=work, name="fast lane", daemon=True)
            self._thread.start()

    def stop(self) -> None:
        if thread := self._thread:
            self._wake.trigger()
            thread.join()
            self._thread = None
