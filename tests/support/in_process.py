"""A whole stack in the test's own process, driven by the official MCP client through a pair of pipes."""

import os
import threading
from contextlib import asynccontextmanager, contextmanager

import anyio
from mcp.server.stdio import stdio_server

from mcp_robot.description.bundled import find_file
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.stack.settings import Settings
from mcp_robot_bridge.bridge import Bridge
from mcp_robot_bridge.server import build_server
from mcp_robot_bridge.transports import serve_stdio
from mcp_robot_twin.in_process.stack import InProcessStack
from tests.support.stack import Observed, connect


@asynccontextmanager
async def _through_pipes(server):
    (requests, to_server), (from_server, replies) = os.pipe(), os.pipe()

    def serve():
        with os.fdopen(requests), os.fdopen(replies, "w", encoding="utf-8") as output:
            serve_stdio(server, requests, output)

    (thread := threading.Thread(target=serve, daemon=True)).start()
    with os.fdopen(from_server, encoding="utf-8") as heard, os.fdopen(to_server, "w", encoding="utf-8") as said:
        # The SDK's transport for lines of JSON is the same at both ends.
        async with stdio_server(anyio.wrap_file(heard), anyio.wrap_file(said)) as (reader, writer):
            with said:
                async with writer:
                    yield reader, writer
    thread.join()


class InProcess(Observed):
    """`ros` calls the stack's services, as a real stack's console does."""

    def __init__(self, home, agent, stack):
        super().__init__(home, agent, stack)
        self.simulation = stack.simulation


@contextmanager
def in_process(home, robot="panda", scene=None, **settings):
    """The keywords are those of `Settings`. Nothing waits for the wall clock unless a `pace` is given."""
    profile = find_file("robot", str(robot))
    if scene is None:
        scene = find_file("scene", LoadedRobot(profile).profile.default_scene, profile.parent)
    files = {"robot": str(profile), "scene": str(find_file("scene", str(scene))), "home": str(home)}
    home.mkdir(exist_ok=True)
    with InProcessStack(Settings(**files, **{"pace": 0.0, "disk_limit": 0.0} | settings)) as stack:
        bridge = stack.add(Bridge, lambda: None)
        stack.start()
        with connect(_through_pipes(build_server(bridge, home, ("robot",)))) as agent:
            yield InProcess(home, agent, stack)
