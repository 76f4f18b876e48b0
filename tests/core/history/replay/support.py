import json
import sqlite3
from contextlib import closing

from mcp_robot.history.journal import FILE_NAME
from mcp_robot.history.replay.journal import Replay
from tests.support.core import bodies_of


def findings_of(home, bodies=None):
    return list(Replay(home, lambda _: bodies or bodies_of(), None).findings())


def another_commit(code):
    """The same version number, with another digest of the source."""
    return f"{code.partition('(')[0]}(000000000000)"


def altered(text, path, change):
    """JSON with one value changed. The path's steps are joined by dots."""
    *steps, last = (int(step) if step.lstrip("-").isdigit() else step for step in path.split("."))
    parent = document = json.loads(text)
    for step in steps:
        parent = parent[step]
    parent[last] = change(parent[last])
    return json.dumps(document, separators=(",", ":"))


def alter_journal(home, table, column, path, change):
    """In the first row."""
    with closing(sqlite3.connect(home / FILE_NAME)) as database, database:
        row, text = database.execute(f"SELECT rowid, {column} FROM {table} ORDER BY rowid").fetchone()
        database.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (altered(text, path, change), row))
