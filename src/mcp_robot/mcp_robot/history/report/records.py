"""Reads runs from the journal. Each is read by itself, so that damage to one hides no other."""

import itertools
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from mcp_robot.contracts.base import Contract
from mcp_robot.contracts.calls import Decide, Run
from mcp_robot.contracts.execution import Plan, Question, RunResult
from mcp_robot.errors import ConfigError
from mcp_robot.history.provenance import Setup
from mcp_robot.history.replay import archive
from mcp_robot.learning.labels import asked

_RUN = "SELECT run_id, began, call, result FROM runs WHERE number = ?"
_IDS = """
SELECT run_id, coalesce(
    iif(json_valid(result), json_extract(result, '$.plan_id'), NULL),
    iif(json_valid(call), json_extract(call, '$.plan_id'), NULL),
    ''
) FROM runs WHERE number = ?
"""
_EVENTS = "SELECT kind, detail FROM events WHERE run_id = ? AND kind IN ('setup', 'question', 'answer') ORDER BY number"
_FIRST_SENT = "SELECT min(ordinal) FROM dispatches WHERE run_id = ?"
_MOST_RUNS_OF_A_PLAN = 20


@dataclass
class RunRecord:
    """What could be read of one run. `damage` names each part that could not."""

    run_id: str = "-"
    began: str = ""
    call: Run = field(default_factory=Run)
    result: RunResult | None = None
    plan: Plan | None = None
    setup: Setup | None = None
    questions: list[tuple[Question, Decide | None]] = field(default_factory=list)
    first_sent: int | None = None
    damage: list[str] = field(default_factory=list)

    @property
    def status(self) -> str:
        return self.result.status if self.result else "damaged" if self.damage else "unfinished"

    @property
    def cached(self) -> bool:
        return bool(self.result and self.result.cached)

    @property
    def plan_id(self) -> str | None:
        return self.result.plan_id if self.result and self.result.plan_id else self.call.plan_id

    @property
    def whole_task(self) -> str:
        if request := self.call.request or (self.plan.request if self.plan else None):
            return asked(request).task
        if self.call.controller or self.call.plan_id:
            return "run a controller" if self.call.controller else "execute a plan"
        return "unknown" if self.damage else "a retry"

    @property
    def step(self) -> str:
        """The part of its plan that the run was for, in words. It is empty if the run was for the whole plan."""
        chunks = self.plan.chunks if self.plan else ()
        ids = [chunk.chunk_id for chunk in chunks]
        if self.call.chunk_id in ids:
            ordinal = ids.index(self.call.chunk_id)
            return f"step {ordinal + 1} of {len(ids)}, {chunks[ordinal].action.summary}"
        if self.first_sent and self.first_sent < len(ids):
            return f"from step {self.first_sent + 1} of {len(ids)}, {chunks[self.first_sent].action.summary}"
        return "an unknown step" if self.call.chunk_id else "resume" if self.call.resume else ""

    @property
    def task(self) -> str:
        return f"{self.step} ({self.whole_task})" if self.step else self.whole_task


def _fill(record: RunRecord, database: sqlite3.Connection, number: int) -> None:
    def parsed[T: Contract](kind: type[T], part: str, stored: str) -> T | None:
        try:
            return kind.model_validate_json(stored)
        except ValueError as error:
            record.damage.append(f"row {number} has a damaged {part}: {archive.damage(error)}")
            return None

    if (row := database.execute(_RUN, (number,)).fetchone()) is None:
        raise ValueError("it is missing")
    run_id, began, call, result = row
    record.run_id = str(run_id)
    record.call = parsed(Run, "call", call) or record.call
    record.result = None if result is None else parsed(RunResult, "result", result)
    if plan := database.execute("SELECT plan FROM plans WHERE plan_id = ?", (record.plan_id,)).fetchone():
        record.plan = parsed(Plan, "plan", plan[0])
    events = defaultdict(list)
    for kind, detail in database.execute(_EVENTS, (run_id,)):
        events[kind].append(detail)
    record.setup = next((parsed(Setup, "setup", stored) for stored in events["setup"]), None)
    answers = {a.question_id: a for stored in events["answer"] if (a := parsed(Decide, "answer", stored))}
    questions = filter(None, (parsed(Question, "question", stored) for stored in events["question"]))
    record.questions = [(question, answers.get(question.id)) for question in questions]
    (record.first_sent,) = database.execute(_FIRST_SENT, (run_id,)).fetchone()
    # A time that cannot be shown is damage too.
    datetime.fromisoformat(str(began)).astimezone()
    record.began = began


def _record(database: sqlite3.Connection, number: int) -> RunRecord:
    record = RunRecord()
    try:
        _fill(record, database, number)
    except (sqlite3.DatabaseError, ValueError) as error:
        record.damage.append(f"row {number} is damaged: {error}")
    return record


def _newest_first(database: sqlite3.Connection) -> range:
    """Returns the runs' numbers, newest first. Runs are numbered from 1 and never deleted.

    They are counted and not queried, as a scan of the table would end at its first damaged page.
    """
    return range(database.execute("SELECT max(number) FROM runs").fetchone()[0] or 0, 0, -1)


def latest_runs(home: Path, limit: int) -> list[RunRecord]:
    """Returns the latest `limit` runs, the oldest first."""
    with archive.opened(home) as database:
        return [_record(database, number) for number in _newest_first(database)[:limit]][::-1]


def _matches(database: sqlite3.Connection, beginning: str) -> Iterator[tuple[int, str]]:
    """Yields the number of each run whose own id or plan's id starts with `beginning`, together with that id."""
    for number in _newest_first(database):
        with suppress(sqlite3.DatabaseError):
            ids = map(str, database.execute(_IDS, (number,)).fetchone() or ())
            yield from itertools.islice(((number, key) for key in ids if key.startswith(beginning)), 1)


def runs_named(home: Path, beginning: str) -> list[RunRecord]:
    """Returns the run whose id starts with `beginning`, or the latest runs of the plan whose id does."""
    with archive.opened(home) as database:
        matches = dict(_matches(database, beginning))
        ids = sorted(set(matches.values()))
        if not ids:
            raise ConfigError(f"no plan or run in {home} has an id that begins with {beginning!r}. See `history`.")
        if len(ids) > 1:
            raise ConfigError(
                f"{len(ids)} ids begin with {beginning!r}, such as {ids[0]!r} and {ids[1]!r}. Give more of it."
            )
        return [_record(database, number) for number in list(matches)[:_MOST_RUNS_OF_A_PLAN]][::-1]
