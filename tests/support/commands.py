"""Commands that need no stack, run in this process."""

import importlib
import io
import os
from contextlib import redirect_stdout
from unittest.mock import patch

from mcp_robot_bringup.cli import build_parser


def output_of(home, *words):
    """The command must succeed."""
    arguments = build_parser().parse_args(words)
    with patch.dict(os.environ, MCP_ROBOT_HOME=str(home)), redirect_stdout(io.StringIO()) as output:
        code = importlib.import_module(f"mcp_robot_bringup.commands.{arguments.module}").run(arguments)
    assert code == 0, output.getvalue()
    return output.getvalue()
