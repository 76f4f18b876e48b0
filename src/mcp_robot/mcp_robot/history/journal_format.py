"""The journal's tables, and how a file of an earlier format is brought up to date."""

import sqlite3
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from mcp_robot.errors import ConfigError
from mcp_robot.history.provenance import Provenance, Setup

FORMAT_VERSION = 2

_FORMAT_1 = """
CREATE TABLE IF NOT EXISTS plans (
    plan_id TEXT PRIMARY KEY,
    plan TEXT NOT NULL,
    made_with TEXT NOT NULL,  -- a Provenance
    arming INTEGER NOT NULL  -- counts submissions; each allows one execution
);
CREATE TABLE IF NOT EXISTS runs (
    number INTEGER PRIMARY KEY,
    run_id TEXT NOT NULL UNIQUE,
    request_id TEXT UNIQUE,
    call TEXT NOT NULL,
    began TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
    result TEXT
);
CREATE TABLE IF NOT EXISTS dispatches (
    plan_id TEXT NOT NULL,
    arming INTEGER NOT NULL,
    ordinal INTEGER NOT NULL,
    run_id TEXT NOT NULL,
    chunk_id TEXT NOT NULL,
    outcome TEXT,  -- null from the intent until the robot is at rest
    PRIMARY KEY (plan_id, arming, ordinal)
);
CREATE INDEX IF NOT EXISTS dispatches_of_run ON dispatches (run_id);
CREATE INDEX IF NOT EXISTS unfinished_runs ON runs (run_id) WHERE result IS NULL;
CREATE TABLE IF NOT EXISTS events (
    number INTEGER PRIMARY KEY,
    run_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    detail TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS controllers (
    controller_id TEXT PRIMARY KEY,
    interface TEXT NOT NULL,
    code TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS deployments (  -- the run holds the parameters and the outcome
    run_id TEXT PRIMARY KEY,
    controller_id TEXT NOT NULL,
    sent INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX IF NOT EXISTS deployments_of_controller ON deployments (controller_id);
CREATE INDEX IF NOT EXISTS events_of_run ON events (run_id);
"""
# Each run and each plan gets a scope, and a request_id counts within its scope alone.
_TO_FORMAT_2 = """
CREATE TABLE scopes (  -- reset_scene begins a new one with the same fingerprint
    scope INTEGER PRIMARY KEY,
    robot TEXT NOT NULL,
    mode TEXT NOT NULL,
    scene TEXT NOT NULL DEFAULT '',
    fingerprint TEXT  -- null for records of format 1, until a stack with that robot and mode takes them over
);
CREATE INDEX scopes_by_fingerprint ON scopes (fingerprint);
CREATE TABLE armed_in (plan_id TEXT PRIMARY KEY, scope INTEGER NOT NULL);
CREATE TABLE scoped_runs (
    number INTEGER PRIMARY KEY,
    run_id TEXT NOT NULL UNIQUE,
    request_id TEXT,
    call TEXT NOT NULL,
    began TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
    result TEXT,
    scope INTEGER,
    UNIQUE (scope, request_id)
);
INSERT INTO scoped_runs SELECT *, NULL FROM runs;
DROP TABLE runs;
ALTER TABLE scoped_runs RENAME TO runs;
CREATE INDEX unfinished_runs ON runs (run_id) WHERE result IS NULL;
"""


def connect(target: Path | str, uri: bool = False) -> sqlite3.Connection:
    database = sqlite3.connect(target, uri=uri, check_same_thread=False)
    # A damaged byte must spoil only its own row, and not the query that passes over it.
    database.text_factory = lambda data: data.decode(errors="replace")
    return database


def readable_version(database: sqlite3.Connection, path: Path) -> int:
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        database.close()
        raise ConfigError(f"{path} has format {version}, but this release reads up to {FORMAT_VERSION}.")
    return version


def _give_scopes(database: sqlite3.Connection) -> None:
    """Assigns scopes to the records of format 1, which name a robot and a mode but no scene.

    A record that names neither gets no scope.
    """
    scopes: dict[tuple[str, str], int] = defaultdict(lambda: len(scopes) + 1)
    for run_id, detail in database.execute("SELECT run_id, detail FROM events WHERE kind = 'setup'"):
        with suppress(ValidationError):
            setup = Setup.model_validate_json(detail)
            database.execute("UPDATE runs SET scope = ? WHERE run_id = ?", (scopes[setup.name, setup.mode], run_id))
    for plan_id, made_with in database.execute("SELECT plan_id, made_with FROM plans"):
        with suppress(ValidationError):
            setup = Provenance.model_validate_json(made_with).setup
            database.execute("INSERT INTO armed_in VALUES (?, ?)", (plan_id, scopes[setup.name, setup.mode]))
    rows = [(scope, robot, mode) for (robot, mode), scope in scopes.items()]
    database.executemany("INSERT INTO scopes (scope, robot, mode) VALUES (?, ?, ?)", rows)


def bring_up_to_date(database: sqlite3.Connection, path: Path) -> None:
    """Migrates the file to the current format, or creates the tables of a new one by the same steps.

    It is one transaction, so the file stays as it was unless all of it succeeds.
    """
    version = readable_version(database, path)
    database.execute("PRAGMA journal_mode = WAL")
    database.execute("PRAGMA synchronous = FULL")
    if version < FORMAT_VERSION:
        with database:
            database.executescript(f"BEGIN IMMEDIATE; {_FORMAT_1} {_TO_FORMAT_2}")
            _give_scopes(database)
            database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
