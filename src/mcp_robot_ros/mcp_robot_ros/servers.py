"""Serves plain functions as services and actions. Work runs on threads, so the executor is always free."""

import threading
import time
import traceback
from collections.abc import Callable
from typing import Any

import rclpy.action
from pydantic import ValidationError
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.logging import get_logger
from rclpy.node import Node
from rclpy.task import Future

from mcp_robot.contracts.base import Contract
from mcp_robot.contracts.violations import Refusal, malformed, refusal
from mcp_robot.history.storage import storage_problem
from mcp_robot_ros.convert import from_message, to_message
from mcp_robot_ros.endpoints import Action, Service

# A finished goal's result is kept for this many seconds. Jazzy's default, 900, makes each status message grow.
RESULT_TIMEOUT = 10


def as_refusal(node: Node | None, error: Exception) -> Refusal:
    """Turns any exception into a refusal with a code. An unexpected one is logged with its traceback."""
    if isinstance(error, Refusal):
        return error
    if isinstance(error, ValidationError):
        return malformed(error)
    name = node.get_name() if node else "mcp_bridge"
    if problem := storage_problem(error):
        return refusal("unavailable", f"{name} {problem}")
    (node.get_logger() if node else get_logger(name)).error("".join(traceback.format_exception(error)))
    return refusal("unavailable", f"{name} failed with {type(error).__name__}: {error}")


def on_thread(node: Node, work: Callable[[], Any]) -> Future:
    """Runs `work` on a new thread. A callback awaits the returned future, which leaves the executor free."""
    future, executor = Future(), node.executor
    # Completing it from a task wakes the executor, which a bare set_result would not.
    threading.Thread(target=lambda: executor.create_task(future.set_result, work()), daemon=True).start()
    return future


class GoalContext:
    """Lets an action's handler send feedback and hear of a cancel."""

    def __init__(self, handle: Any, feedback_type: Any) -> None:
        self.id = bytes(handle.goal_id.uuid).hex()
        self.accepted_ns = time.monotonic_ns()
        self._handle, self._feedback_type = handle, feedback_type
        self._lock = threading.Lock()
        self._cancelled = False
        self._on_cancel: Callable[[], None] | None = None

    def feedback(self, **fields: object) -> None:
        self._handle.publish_feedback(self._feedback_type(**fields))

    def on_cancel(self, callback: Callable[[], None]) -> None:
        """The callback must not block. It is called at once if the goal is cancelled already."""
        with self._lock:
            self._on_cancel, cancelled = callback, self._cancelled
        if cancelled:
            callback()

    def cancel(self) -> None:
        with self._lock:
            self._cancelled, callback = True, self._on_cancel
        if callback:
            callback()


class Servers:
    def __init__(self, node: Node, is_active: Callable[[], bool]) -> None:
        self._node, self._is_active = node, is_active
        self._group = ReentrantCallbackGroup()
        self._actions: list[Any] = []

    def _reply(self, reply_type: Any, work: Callable[[], Contract]) -> Any:
        try:
            if not self._is_active():
                raise refusal("unavailable", f"The {self._node.get_name()} node is not active.")
            return reply_type(result=to_message(work()))
        except Exception as error:
            return reply_type(
                violations=[to_message(violation) for violation in as_refusal(self._node, error).violations]
            )

    def service[C: Contract, R: Contract](
        self, service: Service[C, R], handler: Callable[[C], R], inline: bool = False, group: Any = None
    ) -> None:
        """An `inline` handler runs on the thread that takes the request, so it must be quick and call no other node."""

        def answer(request: Any, _: Any) -> Any:
            return self._reply(service.ros_type.Response, lambda: handler(from_message(request, service.call)))

        async def answer_from_a_thread(request: Any, _: Any) -> Any:
            return await on_thread(self._node, lambda: answer(request, None))

        callback = answer if inline else answer_from_a_thread
        self._node.create_service(service.ros_type, service.name, callback, callback_group=group or self._group)

    def action[C: Contract, R: Contract](
        self, action: Action[C, R], handler: Callable[[C, GoalContext], R], output: Any
    ) -> None:
        """Serves `handler` as an action, with a thread for each goal. The publisher `output` gets each result."""
        contexts: dict[bytes, GoalContext] = {}

        def accept(handle: Any) -> None:
            contexts[bytes(handle.goal_id.uuid)] = GoalContext(handle, action.ros_type.Feedback)
            handle.execute()

        def cancel(handle: Any) -> Any:
            if context := contexts.get(bytes(handle.goal_id.uuid)):
                context.cancel()
            return rclpy.action.CancelResponse.ACCEPT

        async def execute(handle: Any) -> Any:
            key = bytes(handle.goal_id.uuid)

            def work() -> R:
                return handler(from_message(handle.request, action.call), contexts[key])

            reply = await on_thread(self._node, lambda: self._reply(action.ros_type.Result, work))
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
            action.ros_type,
            action.name,
            execute,
            callback_group=self._group,
            goal_callback=lambda _: responses[self._is_active()],
            handle_accepted_callback=accept,
            cancel_callback=cancel,
            result_timeout=RESULT_TIMEOUT,
        )
        self._actions.append(server)
