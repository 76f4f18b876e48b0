"""Fails if a release of rclpy changes one of the private parts that we use. The nodes are real, in this process."""

import os
import queue
from contextlib import contextmanager
from functools import partial

import pytest
import rclpy
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import ListParameters
from rclpy.action import ActionClient, ActionServer
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNode
from rclpy.qos import qos_profile_services_default
from rclpy.serialization import deserialize_message
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String

from mcp_robot.runtime.deadlines import wait_until
from mcp_robot.stack.endpoints import VERIFY
from mcp_robot_ros.convert import ros_type_of
from mcp_robot_ros.qos import latched
from mcp_robot_ros.rclpy_internals import intercept_answers, take_serialized
from mcp_robot_ros.transitions import guard_transitions
from mcp_robot_ros.waitset_executor import WaitSetExecutor

# Simulated stacks use the domains from 60 to 99.
DOMAIN, PATIENCE = 101, 60


@pytest.fixture
def node():
    rclpy.init(
        args=[], context=(context := rclpy.Context()), domain_id=DOMAIN, signal_handler_options=SignalHandlerOptions.NO
    )
    node = LifecycleNode("internals", namespace=f"test_{os.getpid()}", context=context)
    yield node
    node.destroy_node()
    context.shutdown()


@contextmanager
def running(executor):
    executor.start()
    try:
        yield
    finally:
        executor.stop()


def test_a_message_is_taken_once_and_still_serialized(node):
    subscription = node.create_subscription(String, "words", lambda _: None, latched())
    assert take_serialized(subscription) is None
    node.create_publisher(String, "words", latched()).publish(String(data="hello"))
    taken = []
    assert wait_until(lambda: taken.append(take_serialized(subscription)) or taken[-1], PATIENCE)
    assert deserialize_message(taken[-1], String).data == "hello"
    assert take_serialized(subscription) is None


def test_the_wait_set_delivers_messages_to_its_own_group_only(node):
    executor, decoded, raw = WaitSetExecutor(node), queue.Queue(), queue.Queue()
    node.create_subscription(String, "words", decoded.put, latched(), callback_group=executor.group)
    node.create_subscription(String, "words", raw.put, latched(), callback_group=executor.group, raw=True)
    other = node.create_subscription(String, "words", lambda _: None, latched())
    with running(executor):
        node.create_publisher(String, "words", latched()).publish(String(data="hello"))
        assert decoded.get(timeout=PATIENCE).data == "hello"
        assert deserialize_message(raw.get(timeout=PATIENCE), String).data == "hello"
    assert wait_until(lambda: take_serialized(other), PATIENCE)


def test_the_wait_set_answers_requests_and_drops_a_reply_that_nobody_awaits(node):
    executor = WaitSetExecutor(node)

    def answer(request, _):
        response = ListParameters.Response()
        response.result.names = request.prefixes
        return response

    node.create_service(ListParameters, "echo", answer, callback_group=executor.group)
    client = node.create_client(ListParameters, "echo", callback_group=executor.group)
    assert client.wait_for_service(PATIENCE) and client.srv_name == "echo"
    dropped, awaited = (client.call_async(ListParameters.Request(prefixes=[word])) for word in ("dropped", "awaited"))
    client.remove_pending_request(dropped)
    with running(executor):
        assert wait_until(awaited.done, PATIENCE)
    assert awaited.result().result.names == ["awaited"] and not dropped.done()


def test_a_transition_waits_for_its_guard_and_an_impossible_one_is_refused(node):
    executor, events = SingleThreadedExecutor(context=node.context), []
    executor.add_node(node)
    publisher = node.create_lifecycle_publisher(String, "words", 1)
    guard_transitions(node, lambda: events.append(publisher.is_activated))
    client = node.create_client(ChangeState, "~/change_state")
    assert client.wait_for_service(PATIENCE)

    def succeeds(**transition):
        reply = client.call_async(ChangeState.Request(transition=Transition(**transition)))
        executor.spin_until_future_complete(reply, PATIENCE)
        return reply.result().success

    assert not succeeds(id=Transition.TRANSITION_ACTIVATE)
    assert succeeds(label="configure") and succeeds(label="activate") and events == []
    assert succeeds(label="deactivate") and events == [True] and not publisher.is_activated
    executor.shutdown()


@pytest.fixture
def tries():
    """The outcome of each try to send an answer."""
    intercept_answers(lambda send: outcomes.append(send()))
    yield (outcomes := [])
    intercept_answers(lambda send: send())


# A client that asks for old messages is heard, but the server never matches its reader.
@pytest.mark.parametrize(("qos", "goes_out"), [(qos_profile_services_default, True), (latched(), False)])
@pytest.mark.parametrize("kind", ["service", "action"])
def test_a_server_learns_whether_its_answer_went_out(node, tries, kind, qos, goes_out):
    if kind == "service":
        node.create_service(ListParameters, "ask", lambda _, response: response)
        ask = partial(node.create_client(ListParameters, "ask", qos_profile=qos).call_async, ListParameters.Request())
    else:
        action = ros_type_of(VERIFY)
        ActionServer(node, action, "ask", lambda _: None, handle_accepted_callback=lambda _: None)
        client = ActionClient(node, action, "ask", goal_service_qos_profile=qos)
        ask = partial(client.send_goal_async, action.Goal())
    ask()
    (executor := SingleThreadedExecutor(context=node.context)).add_node(node)
    assert wait_until(lambda: executor.spin_once(0.1) or tries, PATIENCE)
    assert tries == [goes_out]
