"""Serves plain functions as services and actions. Work runs on threads, so the executor is always free."""

import threading
import uuid
from collections.abc import Callable
from typing import Any

import rclpy.action
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future

from mcp_robot.contracts.base import Contract
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.stack.calling import Feedback, GoalContext
from mcp_robot.stack.endpoints import Action, Service
from mcp_robot_ros.convert import from_message, ros_type_of, to_feedback_message, to_message

# A finished goal's result is kept for this many seconds. Jazzy's default, 900, makes each status message grow.
RESULT_TIMEOUT = 10


def on_thread(node: Node, work: Callable[[], Any]) -> Future:
    """Runs `work` on a new thread. A callback awaits the returned future, which leaves the executor free."""
    future, executor = Future(), node.executor
    # Completing it from a task wakes the executor, which a bare set_result would not.
    threading.Thread(target=lambda: executor.create_task(future.set_result, work()), daemon=True).start()
    return future


class Servers:
    def __init__(self, node: Node, is_active: Callable[[], bool], refusal_for: Callable[[Exception], Refusal]) -> None:
        self._node, self._is_active, self._refusal_for = node, is_active, refusal_for
        self._group = ReentrantCallbackGroup()
        self._actions: list[Any] = []

    def _reply(self, reply_type: Any, work: Callable[[], Contract]) -> Any:
        try:
            if not self._is_active():
                raise refusal("unavailable", f"The {self._node.get_name()} node is not active.")
            return reply_type(result=to_message(work()))
        except Exception as error:
            return reply_type(violations=[to_message(violation) for violation in self._refusal_for(error).violations])

    def service[C: Contract, R: Contract](
        self, service: Service[C, R], handler: Callable[[C], R], inline: bool = False, group: Any = None
    ) -> None:
        """An `inline` handler runs on the thread that takes the request, so it must be quick and call no other node."""

        def answer(request: Any, _: Any) -> Any:
            return self._reply(ros_type_of(service).Response, lambda: handler(from_message(request, service.call)))

        async def answer_from_a_thread(request: Any, _: Any) -> Any:
            return await on_thread(self._node, lambda: answer(request, None))

        callback = answer if inline else answer_from_a_thread
        self._node.create_service(ros_type_of(service), service.name, callback, callback_group=group or self._group)

    def action[C: Contract, R: Contract](
        self, action: Action[C, R], handler: Callable[[C, GoalContext], R], output: Any
    ) -> None:
        """Serves `handler` as an action, with a thread for each goal. The publisher `output` gets each result."""
        contexts: dict[bytes, GoalContext] = {}

        def accept(handle: Any) -> None:
            def send(feedback: Feedback) -> None:
                handle.publish_feedback(to_feedback_message(feedback, ros_type_of(action).Feedback))

            key = bytes(handle.goal_id.uuid)
            contexts[key] = GoalContext(uuid.UUID(bytes=key), send)
            handle.execute()

        def cancel(handle: Any) -> Any:
            if context := contexts.get(bytes(handle.goal_id.uuid)):
                context.cancel()
            return rclpy.action.CancelResponse.ACCEPT

        async def execute(handle: Any) -> Any:
            key = bytes(handle.goal_id.uuid)

            def work() -> R:
                return handler(from_message(handle.request, action.call), contexts[key])

            reply = await on_thread(self._node, lambda: self._reply(ros_type_of(action).Result, work))
            del contexts[key]
            if reply.violations:
                handle.abort()
                return reply
            output.publish(reply.result)
            handle.canceled() if handle.is_cancel_requested else handle.succeed()
            return reply

        responses = {True: rclpy.action.GoalResponse.ACCEPT, False: rclpy.action.GoalResponse.REJECT}
        server = rclpy.action.ActionServer(
            self._node,
            ros_type_of(action),
            action.name,
            execute,
            callback_group=self._group,
            goal_callback=lambda _: responses[self._is_active()],
            handle_accepted_callback=accept,
            cancel_callback=cancel,
            result_timeout=RESULT_TIMEOUT,
        )
        self._actions.append(server)
