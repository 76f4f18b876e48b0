"""get_status calls a robot disarmed for a node's silence only once that node has been given up."""

import asyncio
from types import SimpleNamespace

import pytest

from mcp_robot.contracts.execution import Status
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.stack.settings import Settings
from mcp_robot_bridge.tools.looking import status_of


def status_with_a_late_orchestrator(all_are_active):
    async def call(_service, _call, timeout):
        if timeout < 2.2:
            raise refusal("unavailable", "It did not answer.")
        return Status(state="moving")

    node = SimpleNamespace(call=call, settings=Settings(timeout=0.2), health=SimpleNamespace(ready=all_are_active))
    return asyncio.run(status_of(node))


def test_a_late_node_is_waited_for_and_a_lost_one_is_not():
    assert status_with_a_late_orchestrator(all_are_active=True).state == "moving"
    with pytest.raises(Refusal):
        status_with_a_late_orchestrator(all_are_active=False)
