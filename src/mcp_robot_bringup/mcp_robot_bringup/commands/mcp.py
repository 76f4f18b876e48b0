"""mcp: serves MCP on standard input and output."""

import argparse
import os
from contextlib import ExitStack
from typing import NoReturn

from mcp_robot.errors import ConfigError
from mcp_robot.runtime.ending import Ending
from mcp_robot_bringup.description import StackDescription
from mcp_robot_bringup.home import Home
from mcp_robot_bringup.membership import Membership
from mcp_robot_bringup.serving import bridge
from mcp_robot_ros.loading import loading_for_good


def run(arguments: argparse.Namespace) -> NoReturn:
    # From here on, whatever Python or a C library prints goes to stderr. Only MCP has the real stdout.
    wire = os.fdopen(os.dup(1), "w", encoding="utf-8", newline="\n")
    os.dup2(2, 1)
    home, ending = Home(), Ending()
    with ExitStack() as scope:
        node = None
        # LeRobot's tools alone need no robot.
        if arguments.toolsets != ("lerobot",):
            rules = arguments.approve_all, arguments.approve_above_speed, arguments.approve_above_force
            if arguments.attach and any(rules):
                raise ConfigError("approval is set where the stack is started, so --attach takes no rules for it")
            wanted = None if arguments.attach else StackDescription.from_arguments(arguments, home)
            node = scope.enter_context(bridge(scope.enter_context(Membership(home, wanted))))
        with loading_for_good():
            from mcp_robot_bridge.server import build_server
            from mcp_robot_bridge.stdin_reader import take_stdin
            from mcp_robot_bridge.transports import serve_stdio

        def serve() -> None:
            serve_stdio(build_server(node, home.path, arguments.toolsets, arguments.read_only), take_stdin(), wire)

        ending.after(serve)
        ending.wait()
    ending.exit()
