"""A server that has just started may drop its first answer."""

import threading
from concurrent.futures import Future

import pytest

from mcp_robot.contracts.violations import Refusal
from mcp_robot.runtime.deadlines import wait_until
from mcp_robot_ros.clients import call_service
from mcp_robot_ros.dropped_answers import send_until_delivered


class LosesTheFirstAnswer:
    def __init__(self):
        self.calls, self.pending = 0, set()

    def service_is_ready(self):
        return True

    def call_async(self, request):
        self.calls += 1
        self.pending.add(future := Future())
        if self.calls > 1:
            future.set_result(request)
        return future

    def remove_pending_request(self, future):
        self.pending.remove(future)


def test_a_call_that_is_safe_to_repeat_is_answered():
    client = LosesTheFirstAnswer()
    assert call_service(client, "flush", "echo", 60.0, repeatable=True) == "echo"
    assert (client.calls, client.pending) == (2, set())


def test_any_other_call_is_sent_once():
    client = LosesTheFirstAnswer()
    with pytest.raises(Refusal, match="did not answer"):
        call_service(client, "reset", "echo", 1.2)
    assert (client.calls, client.pending) == (1, set())


@pytest.mark.parametrize("drops", [0, 2])
def test_our_own_servers_send_a_dropped_answer_again_until_it_goes_out(drops):
    senders = []
    send_until_delivered(lambda: senders.append(threading.current_thread()) or len(senders) > drops)
    assert wait_until(lambda: len(senders) > drops, 60.0)
    # Only the first try may hold up the server's own thread.
    assert senders[0] is threading.current_thread() and senders[0] not in senders[1:]
    if drops:
        senders[-1].join(60.0)
    assert len(senders) == drops + 1
