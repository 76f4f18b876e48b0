"""Calls to other nodes, from any thread but the executor's. Every wait has a deadline."""

import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError, wait
from contextlib import suppress
from typing import Any

import rclpy.action
from rclpy.node import Node
from unique_identifier_msgs.msg import UUID

from mcp_robot.contracts.base import Contract
from mcp_robot.contracts.stack import StackHealth
from mcp_robot.contracts.violations import Refusal, Violation, refusal
from mcp_robot.runtime.deadlines import Deadline, result_within, wait_until
from mcp_robot.stack import calling
from mcp_robot.stack.calling import Feedback, ServerLost, no_answer, promise, unavailable
from mcp_robot.stack.endpoints import LONGEST_COMPUTATION, Action, Service
from mcp_robot_ros.convert import from_feedback_message, from_message, ros_type_of, to_message

_DISCOVERY_WAIT = 2.0
_BACKLOG_SECONDS = 1.0
_REPEAT_SECONDS = 1.0


def _unpack[T: Contract](reply: Any, result: type[T]) -> T:
    if reply.violations:
        raise Refusal(from_message(violation, Violation) for violation in reply.violations)
    return from_message(reply.result, result)


def _await(future: Future[Any], name: str, timeout: float) -> Any:
    try:
        return result_within(future, timeout)
    except TimeoutError:
        raise no_answer(name, timeout) from None


def call_service(client: Any, name: str, request: Any, timeout: float, repeatable: bool = False) -> Any:
    """Calls any ROS service. Refuses if the server is absent or takes over `timeout` seconds.

    An answer is lost if its server has forgotten the client, or is another program's and has not discovered it yet. So
    a `repeatable` call is sent again after a second, then at ever longer intervals, and the first answer counts.
    """
    if not wait_until(client.service_is_ready, min(timeout, _DISCOVERY_WAIT)):
        raise unavailable(name, "is not running")
    reply, pending = promise(), list[Any]()

    def answer(done: Any) -> None:
        with suppress(InvalidStateError):
            reply.set_result(done.result())

    def send() -> None:
        pending.append(client.call_async(request))
        pending[-1].add_done_callback(answer)

    try:
        send()
        deadline = Deadline(timeout)
        while not reply.done() and (left := deadline.left()) > 0.0:
            patience = _REPEAT_SECONDS * len(pending)
            if not wait([reply], min(left, patience)).done and repeatable and not deadline.has_passed:
                send()
        if not reply.done():
            raise no_answer(name, timeout)
        return reply.result()
    finally:
        for sent in pending:
            client.remove_pending_request(sent)


class ServiceClient[Call: Contract, Result: Contract]:
    """Calls one of our services with a contract. The violations of a reply are raised as a Refusal."""

    def __init__(self, node: Node, service: Service[Call, Result], group: Any = None) -> None:
        self.service = service
        self._client = node.create_client(ros_type_of(service), service.name, callback_group=group)

    def is_ready(self) -> bool:
        return bool(self._client.service_is_ready())

    def send(self, call: Call) -> Callable[[], bool]:
        """Sends the call without waiting, from any thread. Returns a function that says whether it was answered."""
        pending = self._client.call_async(to_message(call, ros_type_of(self.service).Request))
        return lambda: bool(pending.done())

    def __call__(self, call: Call, timeout: float = 10.0, repeatable: bool = False) -> Result:
        """With `repeatable`, this call may be sent again even though not every call of the service may."""
        request = to_message(call, ros_type_of(self.service).Request)
        reply = call_service(self._client, self.service.name, request, timeout, repeatable or self.service.repeatable)
        return _unpack(reply, self.service.result)


class Goal:
    """A goal of any ROS action. `accepted` resolves to a bool, and `ended` to the server's status and result."""

    def __init__(
        self,
        node: Node,
        client: Any,
        goal: Any,
        on_feedback: Callable[[Any], None] | None = None,
        may_send: Callable[[], bool] = lambda: True,
    ) -> None:
        """`may_send` is asked at the last moment. If it says no, the goal counts as rejected."""
        self.id = uuid.uuid4()
        self.accepted: Future[bool] = promise()
        self.ended: Future[Any] = promise()
        self._node, self._handle, self._cancel_wanted = node, None, False
        feedback = on_feedback and (lambda message: on_feedback(message.feedback))

        def send() -> None:
            if not may_send():
                self.end(None)
                self.accepted.set_result(False)
                return
            sent = client.send_goal_async(goal, feedback, UUID(uuid=list(self.id.bytes)))
            sent.add_done_callback(self._on_response)

        # rclpy's action client loses replies that come while another thread is still sending.
        node.executor.create_task(send)

    def _on_response(self, response: Any) -> None:
        handle = response.result()
        if handle.accepted:
            self._handle = handle
            handle.get_result_async().add_done_callback(lambda done: self.end(done.result()))
            if self._cancel_wanted:
                handle.cancel_goal_async()
        else:
            self.end(None)
        self.accepted.set_result(handle.accepted)

    def end(self, reply: Any) -> None:
        """Records the goal's ending, on the executor. Only the first counts, as a lost server may still answer late."""
        if not self.ended.done():
            self.ended.set_result(reply)

    def cancel(self) -> None:
        def request() -> None:
            self._cancel_wanted = True
            if self._handle is not None:
                self._handle.cancel_goal_async()

        self._node.executor.create_task(request)

    def abandon(self, why: Refusal | None = None) -> None:
        """Cancels the goal, and ends the wait for it without the server's answer."""
        self.cancel()
        why = why or refusal("unavailable", "The call was abandoned.")
        self._node.executor.create_task(self.end, ServerLost(why.violations))

    def cancel_and_wait(self, timeout: float) -> None:
        """Returns once the server has the request, so that what is sent next comes after it."""
        if self.ended.done():
            return
        answered = promise()

        def request() -> None:
            assert self._handle is not None
            self._handle.cancel_goal_async().add_done_callback(answered.set_result)

        self._node.executor.create_task(request)
        try:
            result_within(answered, timeout)
        except TimeoutError:
            raise refusal("unavailable", "The controller did not answer a cancel.") from None


class ActionClient[Call: Contract, Result: Contract]:
    """Sends goals to one of our actions. The violations of a result are raised as a Refusal."""

    def __init__(self, node: Node, action: Action[Call, Result]) -> None:
        self._node, self._action = node, action
        self._client = rclpy.action.ActionClient(node, ros_type_of(action), action.name)
        self._server_pid = 0
        self.open_goals: set[Any] = set()

    def is_ready(self) -> bool:
        return bool(self._client.server_is_ready())

    def observe(self, health: StackHealth) -> None:
        """Ends the goals of a server that the manager has lost. DDS would take far longer to notice."""
        server = next((node for node in health.nodes if node.name == self._action.node and node.pid), None)
        if server is None:
            return
        if server.state == "lost" or self._server_pid not in (0, server.pid):
            for goal in list(self.open_goals):
                goal.abandon(unavailable(self._action.name, "was lost"))
        self._server_pid = server.pid

    def doubt_open_goals(self) -> None:
        """Abandons the open goals that are still unanswered a second after this process has thawed.

        DDS drops a result for a client that it has forgotten. The second lets results that came earlier be read.
        """
        goals = list(self.open_goals)
        why = unavailable(self._action.name, "may have answered while its client was frozen")

        def abandon() -> None:
            for goal in goals:
                if not goal.ended.done():
                    goal.abandon(why)

        timer = threading.Timer(_BACKLOG_SECONDS, abandon)
        timer.daemon = True
        timer.start()

    def begin(self, call: Call, on_feedback: Callable[[Feedback], None] | None = None) -> Goal:
        if not wait_until(self.is_ready, _DISCOVERY_WAIT):
            raise unavailable(self._action.name, "is not running")
        hear = (lambda message: on_feedback(from_feedback_message(message))) if on_feedback else None
        goal = Goal(self._node, self._client, to_message(call, ros_type_of(self._action).Goal), hear)
        self.open_goals.add(goal)
        goal.ended.add_done_callback(lambda _: self.open_goals.discard(goal))
        return goal

    def result(self, goal: calling.Goal, timeout: float) -> Result:
        try:
            ended = _await(goal.ended, self._action.name, timeout)
        except Refusal as silent:
            goal.cancel()
            raise ServerLost(silent.violations) from None
        if isinstance(ended, ServerLost):
            raise ended
        if ended is None:
            raise unavailable(self._action.name, "is not active")
        return _unpack(ended.result, self._action.result)

    def __call__(self, call: Call, timeout: float = LONGEST_COMPUTATION) -> Result:
        return self.result(self.begin(call), timeout)
