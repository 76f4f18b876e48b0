"""Every use of rclpy's private or undocumented parts. Look here first when a new rclpy breaks something.

rclpy has no public way to wait on a few endpoints, to take a message without an executor, to delay a lifecycle
transition, or to learn that an answer was dropped.
tests/ros/test_rclpy_internals.py runs each function against the installed rclpy.
"""

import functools
import warnings
from collections.abc import Awaitable, Callable
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rclpy.callback_groups import CallbackGroup
from rclpy.exceptions import InvalidHandle
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.lifecycle import LifecycleNode
from rclpy.node import Node

# A service's callback takes the request and an empty response, and returns the response.
type ServiceCallback = Callable[[Any, Any], Any]

# These are rclpy's own methods that send the answer of a service or an action server.
_SENDERS = {
    (kind, name): getattr(kind, name)
    for kind, names in (
        (rclpy_implementation.Service, ["service_send_response"]),
        (rclpy_implementation.ActionServer, ["send_goal_response", "send_cancel_response", "send_result_response"]),
    )
    for name in names
}


def intercept_answers(deliver: Callable[[Callable[[], bool]], None]) -> None:
    """Hands each answer of this process's servers to `deliver`, as a function that tries to send it.

    That function returns False if the answer was dropped for want of a reader.
    """
    # rclpy only warns of a dropped answer. As an error, the warning comes out of its C++ inside a SystemError.
    warnings.filterwarnings("error", r"failed to send response \(timeout\)", RuntimeWarning, __name__)

    def attempt(send: Callable[..., None], server: Any, *arguments: Any) -> bool:
        try:
            with server:
                send(server, *arguments)
        except SystemError:
            return False
        except InvalidHandle:
            # The server has been destroyed since.
            pass
        return True

    def intercepted(server: Any, send: Callable[..., None], *arguments: Any) -> None:
        deliver(functools.partial(attempt, send, server, *arguments))

    for (kind, name), send in _SENDERS.items():
        setattr(kind, name, functools.partialmethod(intercepted, send))


def take_serialized(subscription: Any) -> bytes | None:
    """Takes the oldest waiting message without decoding it. Returns None if there is none."""
    taken = subscription.handle.take_message(subscription.msg_type, True)
    return taken[0] if taken else None


def intercept_change_state(
    node: LifecycleNode, interceptor: Callable[[ServiceCallback, Any, Any], Awaitable[Any]], group: CallbackGroup
) -> None:
    """Makes `interceptor` answer the node's change_state service, in the callback group `group`.

    It is given rclpy's own callback, the request and the response. That callback raises a RuntimeError for the id of a
    transition that the present state does not have.
    """
    service = next(service for service in node.services if service.srv_type is ChangeState)
    change_state = service.callback

    async def intercepted(request: Any, response: Any) -> Any:
        return await interceptor(change_state, request, response)

    service.callback, service.callback_group = intercepted, group
    group.add_entity(service)


class WaitSet:
    """Waits on the subscriptions, clients and services that `node` now has in `group`, and on a guard condition.

    A service's callback is given None for the response, so it must make its own.
    """

    def __init__(self, node: Node, group: CallbackGroup, guard_condition: Any) -> None:
        self._subscriptions, self._clients, self._services = (
            [entity for entity in entities if entity.callback_group is group]
            for entities in (node.subscriptions, node.clients, node.services)
        )
        self._context, self._guard_condition = node.context, guard_condition

    @property
    def is_empty(self) -> bool:
        return not (self._subscriptions or self._clients or self._services)

    def serve_until_triggered(self) -> None:
        """Runs callbacks and completes clients' futures on this thread, until the guard condition is triggered."""
        subscriptions, clients, services = self._subscriptions, self._clients, self._services
        context = self._context.handle
        waiting = rclpy_implementation.WaitSet(len(subscriptions), 1, 0, len(clients), len(services), 0, context)
        while True:
            waiting.clear_entities()
            waiting.add_guard_condition(self._guard_condition.handle)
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
