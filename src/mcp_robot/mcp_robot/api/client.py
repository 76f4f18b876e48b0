"""A blocking MCP client of `mcp-robot mcp`. tools.py gives it a typed method for each tool."""

import base64
import json
import os
import shutil
import sysconfig
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, StdioServerParameters

from mcp_robot.api.tools import Result, Tools
from mcp_robot.contracts.violations import Refusal, Violation
from mcp_robot.errors import ConfigError


def _plain(value: Any) -> Any:
    """Lets NumPy's arrays and paths pass for the lists and the text that a tool takes."""
    return value.tolist() if hasattr(value, "tolist") else os.fspath(value)


class Connection(Tools):
    """A robot's tools. Any thread may call them, so one can `stop` while another waits for a motion."""

    def __init__(self, portal: BlockingPortal, client: Client) -> None:
        self._portal, self._client = portal, client

    def _call[R: Result](self, name: str, result: type[R], /, **arguments: Any) -> R:
        given = json.dumps({key: value for key, value in arguments.items() if value is not None}, default=_plain)
        reply: Any = self._portal.call(self._client.call_tool, name, json.loads(given))
        data = reply.structured_content or json.loads(reply.content[-1].text)
        if reply.is_error and "violations" not in result.model_fields:
            raise Refusal(Violation.model_validate_json(json.dumps(entry)) for entry in data["violations"])
        pictures = [base64.b64decode(part.data) for part in reply.content if part.type == "image"]
        return result.model_validate(data | {"image": pictures[0]} if pictures else data)


def _command() -> str:
    command = os.environ.get("MCP_ROBOT_COMMAND") or shutil.which("mcp-robot", path=sysconfig.get_path("scripts"))
    if not (command := command or shutil.which("mcp-robot")):
        raise ConfigError("there is no mcp-robot command. In a checkout, run the script with ./run python.")
    return command


@contextmanager
def connect(**options: str | float | bool | os.PathLike[str] | None) -> Iterator[Connection]:
    """Starts a stack, or joins the one that runs. The keywords are the options of `mcp-robot mcp`, such as `pace=0`."""
    words = [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in options.items()
        if value is not None and value is not False
    ]
    server = StdioServerParameters(command=_command(), args=["mcp", *words], env=dict(os.environ))
    with ExitStack() as scope:
        portal = scope.enter_context(start_blocking_portal())
        session = portal.wrap_async_context_manager(Client(server))
        try:
            client = session.__enter__()
        except Exception as error:
            raise ConfigError(f"mcp-robot mcp {' '.join(words)} has ended. It has printed the cause.") from error
        # The script's own error must not pass through the session, which would wrap it in groups of errors.
        scope.callback(session.__exit__, None, None, None)
        yield Connection(portal, client)
