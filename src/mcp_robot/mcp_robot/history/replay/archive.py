"""Reads a journal without writing to it, so a stack may be using it. These queries suit every format."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pydantic import ValidationError

from mcp_robot.errors import ConfigError
from mcp_robot.history.journal import FILE_NAME
from mcp_robot.history.journal_format import connect, readable_version

PLANS = "SELECT plan_id, plan, CAST(made_with AS TEXT) FROM plans ORDER BY rowid"
CONTROLLER_RUNS = """
SELECT run_id, call, result, detail FROM runs JOIN deployments USING (run_id)
LEFT JOIN (SELECT run_id, detail FROM events WHERE kind = 'stream') USING (run_id)
WHERE sent ORDER BY number
"""
REMAPPINGS = "SELECT run_id, CAST(detail AS TEXT) FROM events WHERE kind = 'replan' ORDER BY number"
POLICY_RUNS = "SELECT DISTINCT run_id FROM events WHERE kind = 'policy_chunk'"


@contextmanager
def opened(home: Path) -> Iterator[sqlite3.Connection]:
    if not (path := home / FILE_NAME).is_file():
        raise ConfigError(f"there is no journal in {home}")
    # A reader needs SQLite's log beside the file. Where there is none and none can be made, nobody is writing.
    is_frozen = not (os.access(home, os.W_OK) or path.with_name(f"{FILE_NAME}-wal").exists())
    try:
        with closing(connect(f"{path.resolve().as_uri()}?mode=ro&immutable={is_frozen:d}", uri=True)) as database:
            readable_version(database, path)
            yield database
    except sqlite3.DatabaseError as error:
        raise ConfigError(f"{path} cannot be read as a journal: {error}") from error


def damage(error: Exception) -> str:
    """Returns what is wrong with an entry, in one line that repeats none of its values."""
    if not isinstance(error, ValidationError):
        return str(error)
    first = error.errors()[0]
    return f"{'.'.join(map(str, first['loc']))}: {first['msg']}".lstrip(": ")
