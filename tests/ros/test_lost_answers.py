"""A server that has just started may drop its first answer."""

from concurrent.futures import Future

import pytest

from mcp_robot.contracts.violations import Refusal
from mcp_robot_ros.clients import call_service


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
