"""config: prints the snippet that makes an MCP client start this server."""

import argparse
import json
import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

from mcp_robot.stack.settings import Settings
from mcp_robot_bringup.description import StackDescription
from mcp_robot_bringup.home import Home
from mcp_robot_bringup.network import shell_variables
from mcp_robot_bringup.options import defaults_of, server_options

_NAME = "robot"
_PLACES = {
    "claude-desktop": "Add this to claude_desktop_config.json.",
    "claude-code": "Run this command.",
    "cursor": "Add this to ~/.cursor/mcp.json, or to a project's .cursor/mcp.json.",
    "vscode": "Add this to a project's .vscode/mcp.json.",
    "codex": "Add this to ~/.codex/config.toml.",
}
_OF_A_SCREEN = ("DISPLAY", "XAUTHORITY", "WAYLAND_DISPLAY")
_OF_A_SOURCED_ROS = ("ROS_DISTRO", "AMENT_PREFIX_PATH", "CMAKE_PREFIX_PATH", "LD_LIBRARY_PATH", "PYTHONPATH")
_OF_LEROBOT = (
    "MCP_ROBOT_LEROBOT",
    "LEROBOT_ROOT",
    "HF_HOME",
    "HF_LEROBOT_HOME",
    "HF_LEROBOT_CALIBRATION",
    "HF_ENDPOINT",
)


def _mcp_arguments(arguments: argparse.Namespace, settings: Settings) -> list[str]:
    """Returns the arguments of an `mcp` command that starts the same stack from any folder."""
    words = ["mcp"]
    for name, default in defaults_of(server_options()).items():
        if (value := getattr(arguments, name)) == default:
            continue
        # A user's file gets its absolute path. A bundled name stays a name, so that it still works after an upgrade.
        if name in ("robot", "scene", "driver") and Path(value).expanduser().is_file():
            value = getattr(settings, name)
        words.append(f"--{name.replace('_', '-')}")
        words += [] if value is True else [",".join(value) if isinstance(value, tuple) else str(value)]
    return words


def _variables(settings: Settings) -> dict[str, str]:
    """Returns the environment variables that the server needs, since clients start it with almost none."""
    names = [*_OF_LEROBOT, "ROS_PACKAGE_PATH", "MCP_ROBOT_PREFIXES", *(_OF_A_SCREEN if settings.view else ())]
    names += () if os.environ.get("MCP_ROBOT_ON_WHEELS") else _OF_A_SOURCED_ROS
    names += shell_variables() if settings.on_hardware else ()
    return {"MCP_ROBOT_HOME": settings.home} | {name: os.environ[name] for name in names if os.environ.get(name)}


def _toml(server: dict[str, Any]) -> str:
    """Returns the configuration as TOML for Codex. Strings and lists are written as JSON, which TOML also reads."""

    def table(name: str, entries: dict[str, Any]) -> str:
        return f"[{name}]\n" + "".join(f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in entries.items())

    # Codex's default time-outs are too short: 10 s for a start, and 60 s for a call that may wait for a person.
    own = {"command": server["command"], "args": server["args"], "startup_timeout_sec": 60, "tool_timeout_sec": 300}
    return f"{table(f'mcp_servers.{_NAME}', own)}\n{table(f'mcp_servers.{_NAME}.env', server['env'])}".rstrip()


def _form(client: str, server: dict[str, Any]) -> str:
    typed = {"type": "stdio"} | server
    if client == "codex":
        return _toml(server)
    if client == "claude-code":
        return shlex.join(["claude", "mcp", "add-json", "--scope", "user", _NAME, json.dumps(typed)])
    return json.dumps({"servers": {_NAME: typed}} if client == "vscode" else {"mcpServers": {_NAME: server}}, indent=2)


def run(arguments: argparse.Namespace) -> int:
    settings = StackDescription.from_arguments(arguments, Home()).settings
    command = os.environ.get("MCP_ROBOT_COMMAND") or shutil.which("mcp-robot")
    launch = [command] if command else [sys.executable, "-P", "-m", "mcp_robot_bringup"]
    server = {"command": launch[0], "args": [*launch[1:], *_mcp_arguments(arguments, settings)]}
    print(_PLACES[arguments.client], file=sys.stderr)
    print(_form(arguments.client, server | {"env": _variables(settings)}))
    return 0
