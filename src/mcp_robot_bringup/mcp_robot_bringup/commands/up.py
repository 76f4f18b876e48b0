"""up: runs the stack in the foreground, with MCP on loopback HTTP."""

import argparse
import secrets
import socket
import sys
import time
from typing import TYPE_CHECKING, NoReturn

from mcp_robot.contracts.violations import Refusal
from mcp_robot.errors import ConfigError
from mcp_robot.runtime.ending import Ending
from mcp_robot_bringup.description import StackDescription
from mcp_robot_bringup.home import Home
from mcp_robot_bringup.membership import Membership
from mcp_robot_bringup.serving import bridge
from mcp_robot_ros.loading import loading_for_good

if TYPE_CHECKING:
    from mcp_robot_bridge.bridge import Bridge

_WATCH_SECONDS = 0.5


def _token(home: Home) -> str:
    """Returns the HTTP token, and creates it on first use.

    It is kept between starts, so that a client's configuration stays valid. Delete the file for a new one.
    """
    file = home.path / "token"
    file.touch(mode=0o600)
    if not file.read_text().strip():
        file.write_text(secrets.token_urlsafe(32))
    return file.read_text().strip()


def _announce_and_watch(node: "Bridge", membership: Membership, port: int, token: str, ending: Ending) -> None:
    stack = membership.stack
    try:
        node.wait_until_ready()
        print(
            f"{node.robot.profile.name} is ready in {stack.settings.mode} mode. Ctrl-C ends it.\n"
            f"MCP:    http://127.0.0.1:{port}/mcp\n"
            f"Header: Authorization: Bearer {token}\n"
            f"ROS:    domain {stack.network.domain}, namespace {stack.namespace}\n"
            f"Log:    {membership.home.log_file}",
            flush=True,
        )
        if stack.settings.on_hardware:
            print(f"The robot is disarmed. Arm it with: {stack.settings.command} arm", flush=True)
        while True:
            time.sleep(_WATCH_SECONDS)
            node.wait_until_ready()
    except Refusal as refused:
        if node.host.active:
            print(f"mcp-robot: {refused}", file=sys.stderr)
            ending.failed = True


def run(arguments: argparse.Namespace) -> NoReturn:
    home, ending = Home(), Ending()
    wanted, token = StackDescription.from_arguments(arguments, home), _token(home)
    try:
        listener = socket.create_server(("127.0.0.1", arguments.port))
    except OSError as error:
        raise ConfigError(
            f"cannot listen on port {arguments.port}: {error.strerror}. Choose another with --port."
        ) from error
    with Membership(home, wanted, "owner") as membership, bridge(membership) as node:
        with loading_for_good():
            from mcp_robot_bridge.presence import Presence
            from mcp_robot_bridge.server import build_server
            from mcp_robot_bridge.transports import serve_http

        presence = Presence()
        server = build_server(node, home.path, arguments.toolsets, arguments.read_only, presence)
        ending.after(lambda: serve_http(server, listener, token, presence))
        ending.after(lambda: _announce_and_watch(node, membership, listener.getsockname()[1], token, ending))
        ending.wait()
    ending.exit()
