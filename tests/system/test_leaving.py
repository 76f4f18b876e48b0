"""A real robot whose client leaves, or whose whole stack is killed."""

import re
import subprocess
from contextlib import contextmanager

import httpx2
import pytest
from mcp.client.streamable_http import streamable_http_client

from mcp_robot.contracts.calls import Control
from mcp_robot.stack import endpoints
from mcp_robot_bringup.console import console
from mcp_robot_bringup.description import StackDescription
from mcp_robot_bringup.home import Home
from tests.support.hardware import LOOPBACK, PATIENT, free_twin
from tests.support.stack import RUN, Stack, connect, environment, eventually, processes_of, running

pytestmark = [pytest.mark.long, pytest.mark.wall_clock]


@contextmanager
def http_client(url, token, mode):
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60, trust_env=False)
    with connect(streamable_http_client(url, http_client=http), mode=mode) as agent:
        yield agent
        # The newer protocol has no session to end, so all that shows is the end of its connections.
        if mode == "auto":
            agent.portal.call(http.aclose)


def test_http_clients_that_leave_and_then_a_stack_that_is_killed(tmp_path):
    home, crawl = tmp_path / "stack", {"positions": {"panda_joint1": 2.4}, "speed": 0.01, "wait": 0}
    with free_twin(tmp_path / "twin") as joining:
        arguments = [RUN, "up", "--port", "0", *joining, *map(str, PATIENT)]
        with subprocess.Popen(arguments, env=environment(home), stdout=subprocess.PIPE, text=True) as up:
            try:
                banner = "".join(up.stdout.readline() for _ in range(3))
                url, token = re.search(r"(http://\S+)\n.*Bearer (\S+)", banner).groups()
                with console(Home(home), StackDescription.read(Home(home))) as ros:
                    stack = Stack(home, None, ros)
                    stack.arm()
                    for mode in ("legacy", "auto"):
                        with http_client(url, token, mode) as agent:
                            assert agent("move_to_joints", **crawl)["status"] == "running"
                            # A client that is only quiet has not left.
                            goal = stack.twin().positions[0] + 0.05
                            eventually(lambda goal=goal: stack.twin().positions[0] > goal, "over two seconds of it")
                        eventually(stack.is_at_rest, "the arm to stop", seconds=30)
                        eventually(lambda: ros.call(endpoints.GET_STATUS, Control()).state == "idle", "its end")
                    with http_client(url, token, "auto") as agent:
                        run = agent("move_to_joints", **crawl)
                        eventually(lambda: not stack.is_at_rest(), "the arm to move")
                        # One node is frozen, so it neither ends nor lets go of the home.
                        processes = processes_of(home)
                        frozen = next(process for process in processes if process.cmdline()[1].endswith("/planner"))
                        for process in processes:
                            process.suspend()
                        for process in set(processes) - {frozen}:
                            process.kill()
                    assert not stack.is_at_rest(), "a controller finishes a dead client's goal"
            finally:
                up.terminate()
        with running(home, *joining, *PATIENT, **LOOPBACK) as stack:
            eventually(stack.is_at_rest, "the next start to cancel that goal", seconds=30)
            assert frozen not in processes_of(home) and stack.twin().positions[0] < 2.3
            assert stack.agent("get_status")["state"] == "disarmed"
            assert "interrupted" in stack.agent("wait_for", id=run["id"])["violations"][0]["message"]
            stack.arm()
            stack.agent.do("stabilize")
