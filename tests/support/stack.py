"""Real stacks for tests and benchmarks: started by ./run, driven by the official MCP client."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from types import SimpleNamespace

import httpx2
import psutil
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from mcp_robot.contracts.calls import Control, InjectFault, QueryTwin
from mcp_robot.safety.authority.hotline import GROUP_VARIABLE
from mcp_robot.stack import endpoints
from mcp_robot_bringup.console import console
from mcp_robot_bringup.description import StackDescription
from mcp_robot_bringup.home import Home
from tests.support.core import ROOT

# Under colcon test, that of the workspace which is being tested.
RUN = os.environ.get("MCP_ROBOT_COMMAND") or shutil.which("mcp-robot") or str(ROOT / "run")


def environment(home, **extra):
    """Each home is a group of its own, so that an estop reaches no other."""
    return {**os.environ, "MCP_ROBOT_HOME": str(home), GROUP_VARIABLE: str(home), **extra}


def command(home, *arguments, **extra):
    return subprocess.run(
        [RUN, *arguments],
        env=environment(home, **extra),
        capture_output=True,
        text=True,
        timeout=240,
        stdin=subprocess.DEVNULL,
    )


def eventually(condition, what, seconds=60.0):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.02)
    return value


def processes_of(home):
    """Every live process that was started for a home."""
    found = []
    for process in psutil.process_iter():
        try:
            if process.environ().get("MCP_ROBOT_HOME") == str(home) and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
        except psutil.Error:
            continue
    return found


@contextmanager
def suspended(process):
    process.suspend()
    try:
        yield process
    finally:
        process.resume()


@contextmanager
def busy(count):
    """So many processes that only burn processor time."""
    with ExitStack() as scope:
        for _ in range(count):
            scope.callback(scope.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
        yield


def codes_of(result):
    return {violation["code"] for violation in result.get("violations", ())}


class Agent:
    """An MCP client with blocking calls."""

    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def raw(self, tool, **arguments):
        return self.portal.call(self.client.call_tool, tool, arguments)

    def __call__(self, tool, **arguments):
        reply = self.raw(tool, **arguments)
        result = reply.structured_content or json.loads(reply.content[-1].text)
        assert reply.is_error == (result.get("status") in ("rejected", "failed")), result
        assert not reply.is_error or result["violations"], result
        return result

    def do(self, tool, **arguments):
        result = self(tool, **arguments)
        assert result["status"] == "succeeded", result.get("violations", result)
        return result

    def task(self, instruction, **arguments):
        return self.do("submit_task", instruction=instruction, execute=True, **arguments)

    def begin(self, tool, on_progress=None, **arguments):
        """A future; cancelling it cancels the MCP request."""
        return self.portal.start_task_soon(self.client.call_tool, tool, arguments, None, on_progress)

    def objects(self):
        return {item["name"]: item for item in self("get_scene")["objects"]}

    def joints(self):
        return list(self("get_joint_state")["positions"].values())


@contextmanager
def connect(server, **options):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server, **options)) as client:
        yield Agent(portal, client)


def mcp_server(home, *arguments, **extra):
    return StdioServerParameters(command=RUN, args=["mcp", *map(str, arguments)], env=environment(home, **extra))


class Observed:
    """A running stack: an agent, and `ros` to call its services and see what the simulator really did."""

    def __init__(self, home, agent, ros, prefix=""):
        self.home, self.agent, self.ros, self.prefix = home, agent, ros, prefix
        self._query, self._inject = (
            replace(service, name=prefix + service.name) for service in (endpoints.QUERY_TWIN, endpoints.INJECT_FAULT)
        )

    def twin(self):
        return self.ros.call(self._query, QueryTwin())

    def truth(self, name):
        return next(item for item in self.twin().objects if item.name == name)

    def inject(self, fault, **details):
        self.ros.call(self._inject, InjectFault(fault=fault, **details))

    def arm(self):
        return self.ros.call(endpoints.ARM, Control())

    def reset_twin(self):
        self.ros.call(self._query, QueryTwin(reset=True))

    def is_at_rest(self):
        return max(map(abs, self.twin().velocities)) < 1e-3


class Stack(Observed):
    """A stack of processes, where `ros` is a node of our own."""

    def __init__(self, home, agent, ros):
        # A twin that stands in for a real robot is where the driver would be.
        super().__init__(home, agent, ros, StackDescription.read(Home(home)).settings.prefix)

    def nodes(self):
        return {node["name"]: node for node in self.agent("get_status")["nodes"]}

    def policy_worker(self):
        (worker,) = psutil.Process(self.nodes()["planner"]["pid"]).children()
        return worker

    def operator(self, *arguments):
        return command(self.home, *arguments)


@contextmanager
def running(home, *arguments, **extra):
    with ExitStack() as stack:
        agent = stack.enter_context(connect(mcp_server(home, *arguments, **extra)))
        status = agent("get_status")
        assert "nodes" in status, (status, Home(home).log_file.read_text())
        yield Stack(home, agent, stack.enter_context(console(Home(home), StackDescription.read(Home(home)))))


@contextmanager
def served(home, *arguments):
    """A stack that `up` serves over HTTP."""
    words = [RUN, "up", "--port", "0", *arguments]
    with subprocess.Popen(words, env=environment(home), stdout=subprocess.PIPE, text=True) as process:
        try:
            banner = "".join(process.stdout.readline() for _ in range(3))
            url, token = re.search(r"(http://\S+)\n.*Bearer (\S+)", banner).groups()
            yield SimpleNamespace(home=home, process=process, url=url, token=token)
        finally:
            process.terminate()


def over_http(up):
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {up.token}"}, timeout=60, trust_env=False)
    return streamable_http_client(up.url, http_client=http)


def is_in_bin(position):
    """For the bundled scene, by its own figures."""
    x, y, z = position
    return abs(x - 0.45) < 0.095 and abs(y - 0.3) < 0.095 and 0.005 < z < 0.05
