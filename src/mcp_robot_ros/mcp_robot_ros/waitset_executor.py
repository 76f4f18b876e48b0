"""A thread for the few endpoints that are busy at every tick.

rclpy's executor builds its wait set anew, from all of a node's endpoints, for each message. That takes
over a millisecond, which a 10 ms period cannot spare several times over.
"""

import threading
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.serialization import deserialize_message

from mcp_robot_ros.ending import or_exit


class _NotForTheExecutor(CallbackGroup):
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
        self.subscription = node.create_subscription(ros_type, topic, lambda _: None, qos, callback_group=self._group)

    def newest(self) -> Any:
        """None until one has come."""
        with self._taking:
            # Only the last is decoded, or a topic that is faster than its decoding would never be caught up with.
            data = None
            while taken := self.subscription.handle.take_message(self.subscription.msg_type, True):
                data = taken[0]
            if data is not None:
                self._newest = deserialize_message(data, self.subscription.msg_type)
            return self._newest


class WaitSetExecutor:
    """Endpoints are added while it is stopped, and must outlast its running."""

    def __init__(self, node: Node) -> None:
        self._node, self.group = node, _NotForTheExecutor()
        self._wake = node.create_guard_condition(lambda: None, self.group)
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        subscriptions, clients, services = (
            [entity for entity in entities if entity.callback_group is self.group]
            for entities in (self._node.subscriptions, self._node.clients, self._node.services)
        )
        if subscriptions or clients or services:
            work = or_exit(lambda: self._serve(subscriptions, clients, services))
            self._thread = threading.Thread(target=work, name="fast lane", daemon=True)
            self._thread.start()

    def stop(self) -> None:
        if thread := self._thread:
            self._wake.trigger()
            thread.join()
            self._thread = None

    def _serve(self, subscriptions: list[Any], clients: list[Any], services: list[Any]) -> None:
        context = self._node.context.handle
        waiting = rclpy_implementation.WaitSet(len(subscriptions), 1, 0, len(clients), len(services), 0, context)
        while True:
            waiting.clear_entities()
            waiting.add_guard_condition(self._wake.handle)
            for subscription in subscriptions:
                waiting.add_subscription(subscription.handle)
            for client in clients:
                waiting.add_client(client.handle)
            for service in services:
                waiting.add_service(service.handle)
            waiting.wait(-1)
            if waiting.is_ready("guard_condition", 0):
                return
            for index, subscription in enumerate(subscriptions):
                if waiting.is_ready("subscription", index) and (
                    taken := subscription.handle.take_message(subscription.msg_type, subscription.raw)
                ):
                    subscription.callback(taken[0])
            for index, client in enumerate(clients):
                if waiting.is_ready("client", index):
                    self._take_response(client)
            for index, service in enumerate(services):
                if waiting.is_ready("service", index):
                    self._answer(service)

    @staticmethod
    def _answer(service: Any) -> None:
        request, header = service.handle.service_take_request(service.srv_type.Request)
        if header is not None:
            service.send_response(service.callback(request, None), header)

    @staticmethod
    def _take_response(client: Any) -> None:
        header, response = client.handle.take_response(client.srv_type.Response)
        if header is None:
            return
        try:
            pending = client.get_pending_request(header.request_id.sequence_number)
        except KeyError:
            # The caller has given up on it.
            return
        pending.set_result(response)
