"""The SQLite record of plans, controllers, runs, verdicts and outcomes.

What is about to be done is written first, and refused if it cannot be. What has happened is noted in memory, where it
holds at once, and goes to the disk with the next write. So a full or stalled disk changes no result and delays no stop.
"""

import math
import sqlite3
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from mcp_robot.contracts.base import Contract
from mcp_robot.contracts.calls import Run
from mcp_robot.contracts.control import Controller
from mcp_robot.contracts.execution import Outcome, Plan, RunResult
from mcp_robot.contracts.planning import TrajectoryChunk
from mcp_robot.contracts.violations import Refusal, Violation, refusal
from mcp_robot.errors import ConfigError
from mcp_robot.history.journal_format import bring_up_to_date, connect
from mcp_robot.history.provenance import Provenance, Setup
from mcp_robot.history.scope import Scope
from mcp_robot.runtime.ids import controller_id

FILE_NAME = "journal.sqlite3"
# The journal warns once it has reached this share of its size limit.
_NEARLY_FULL = 0.9

_SCOPE = "(SELECT max(scope) FROM scopes WHERE fingerprint = :fingerprint)"
_SAME_FINGERPRINT = "scope IN (SELECT scope FROM scopes WHERE fingerprint = :fingerprint)"
_NEW_SCOPE = "INSERT INTO scopes (robot, mode, scene, fingerprint) VALUES (:robot, :mode, :scene, :fingerprint)"
_TAKE_OVER = """
UPDATE scopes SET scene = :scene, fingerprint = :fingerprint
WHERE fingerprint IS NULL AND robot = :robot AND mode = :mode
"""
_IS_ARMED_HERE = f"EXISTS (SELECT 1 FROM armed_in WHERE plan_id = :plan AND scope = {_SCOPE})"
_ARM_HERE = f"INSERT OR REPLACE INTO armed_in VALUES (:plan, {_SCOPE})"
_ARMING = "(SELECT arming FROM plans WHERE plan_id = :plan)"
_DISPATCH = f"INTO dispatches VALUES (:plan, {_ARMING}, :ordinal, :run, :chunk, :outcome)"
_NEW_RUN = f"INSERT INTO runs (run_id, request_id, call, scope) VALUES (:run, :request, :call, {_SCOPE})"
_NEW_EVENT = "INSERT INTO events (run_id, kind, detail) VALUES (:run, :kind, :detail)"
# A refusal is never cached, so it gives its request_id back.
_RESULT = "UPDATE runs SET result = :result, request_id = iif(:refused, NULL, request_id) WHERE run_id = :run"
_STREAMED = """
SELECT 1 FROM deployments WHERE run_id = :run AND sent
UNION ALL SELECT 1 FROM events WHERE run_id = :run AND kind = 'policy_chunk'
"""
_INTERRUPTED = Violation(
    code="unavailable",
    message="The run was interrupted: the stack ended before its end was recorded. It is never sent again by itself; "
    "look at the state, and submit it anew.",
)
_DAMAGED = Violation(code="unavailable", message="The journal's record of this chunk is damaged. Submit it anew.")


def _outcome(chunk_id: str, stored: str | None) -> Outcome:
    with suppress(ValidationError):
        return Outcome.model_validate_json(stored or "")
    return Outcome(chunk_id=chunk_id, status="failed", violations=(_DAMAGED if stored else _INTERRUPTED,))


def _parsed[T: Contract](kind: type[T], stored: str, subject: str) -> T:
    try:
        return kind.model_validate_json(stored)
    except ValidationError:
        message = (
            f"The journal's record of {subject} is damaged. Submit it anew, with another request_id if it had one."
        )
        raise refusal("unavailable", message) from None


@dataclass(frozen=True)
class RecordedRun:
    run_id: str
    call: Run
    result: RunResult | None


@dataclass(frozen=True)
class _Note:
    """A fact that is not on disk yet, with how to write it and what a reader must know of it until then."""

    write: Callable[[], object]
    result: RunResult | None = None
    # This is a plan's id and a chunk's ordinal. Without an `outcome`, that chunk counts as not sent.
    chunk: tuple[str, int] | None = None
    outcome: Outcome | None = None
    begins_a_scope: bool = False


class Journal:
    """Reads and writes the records of one scope. At `limit_bytes` it admits no new run, and it deletes nothing."""

    def __init__(self, path: Path, scope: Scope | None = None, limit_bytes: float = math.inf) -> None:
        self._path, self._scope, self._limit_bytes = path, scope or Scope(), limit_bytes
        self._lock = threading.Lock()
        self._notes: deque[_Note] = deque()
        self._write_error: str | None = None
        self._last_result: RunResult | None = None
        try:
            self._database = connect(path)
            bring_up_to_date(self._database, path)
            with self._database:
                self._execute(_TAKE_OVER)
                if self._execute(f"SELECT {_SCOPE}").fetchone()[0] is None:
                    self._execute(_NEW_SCOPE)
                self._close_interrupted_runs()
            self._bytes = self._size()
        except sqlite3.DatabaseError as error:
            raise ConfigError(f"{path} cannot be used as the journal: {error}") from error
        with suppress(Refusal):
            last = self._find_run(f"result IS NOT NULL AND +{_SAME_FINGERPRINT} ORDER BY number DESC LIMIT 1")
            self._last_result = last.result if last else None

    def close(self) -> None:
        self.flush()
        with self._lock:
            self._database.close()

    def _execute(self, statement: str, **values: object) -> sqlite3.Cursor:
        return self._database.execute(statement, vars(self._scope) | values)

    def _size(self) -> int:
        return int(
            self._execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]
        )

    @contextmanager
    def _reading(self) -> Iterator[list[_Note]]:
        try:
            with self._lock:
                yield list(self._notes.copy())
        except sqlite3.DatabaseError as error:
            raise refusal("unavailable", f"The journal {self._path} cannot be read: {error}.") from error

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Opens one transaction, which first writes the pending notes."""
        with self._lock:
            notes = self._notes.copy()
            try:
                with self._database:
                    for note in notes:
                        note.write()
                    yield
                    size = self._size()
            except sqlite3.IntegrityError:
                # This is no fault of the disk: something was about to be sent twice.
                raise
            except sqlite3.DatabaseError as error:
                self._write_error = (
                    f"The journal {self._path} could not be written: {error}. Nothing new moves until it is writable "
                    "and its disk has room."
                )
                raise refusal("unavailable", self._write_error) from error
            self._write_error, self._bytes = None, size
            for _ in notes:
                self._notes.popleft()

    def flush(self) -> tuple[str, ...]:
        """Writes the pending notes. If it cannot, it keeps them and returns a warning."""
        if self._notes:
            with suppress(Refusal), self._writing():
                pass
        return self._unwritten()

    def _unwritten(self) -> tuple[str, ...]:
        error = self._write_error
        return (f"{error} Until then, the latest results are kept only in memory.",) if error and self._notes else ()

    def _fullness(self) -> str:
        return (
            f"The journal {self._path} has {self._bytes / 1e9:.3g} GB, and from {self._limit_bytes / 1e9:g} GB on it "
            "admits no new run. The operator must end the stack, and raise --journal-limit or move that file away."
        )

    def warnings(self) -> tuple[str, ...]:
        """Returns warnings of a failed write or a nearly full file. Like `last_result`, it never waits for the disk."""
        is_nearly_full = self._bytes >= _NEARLY_FULL * self._limit_bytes
        return (*filter(None, [self._write_error]), *[self._fullness()] * is_nearly_full)

    def last_result(self) -> RunResult | None:
        return self._last_result

    def _close_interrupted_runs(self) -> None:
        for (run_id,) in self._execute("SELECT run_id FROM runs WHERE result IS NULL").fetchall():
            sent = self._execute(
                "SELECT plan_id, chunk_id, outcome FROM dispatches WHERE run_id = :run ORDER BY ordinal", run=run_id
            ).fetchall()
            streamed = self._execute(_STREAMED, run=run_id).fetchone()
            result = RunResult(
                id=run_id,
                status="failed" if sent or streamed else "rejected",
                plan_id=sent[0][0] if sent else None,
                outcomes=tuple(_outcome(chunk, outcome) for _, chunk, outcome in sent),
                violations=(_INTERRUPTED,),
            )
            self._write_result(result)

    def _write_result(self, result: RunResult) -> None:
        self._execute(_RESULT, result=result.model_dump_json(), refused=result.status == "rejected", run=result.id)

    def note_reset(self) -> None:
        """Begins a new scope after a scene reset, so no earlier result stands in for a run and plans may run again."""
        self._notes.append(_Note(lambda: self._execute(_NEW_SCOPE), begins_a_scope=True))

    def _require_our_scope(self, subject: str, table: str, column: str, key: str, repair: str) -> None:
        query = f"SELECT robot, mode, scene, fingerprint FROM {table} JOIN scopes USING (scope) WHERE {column} = :key"
        theirs = self._execute(query, key=key).fetchone()
        if theirs is None or theirs[-1] != self._scope.fingerprint:
            owner = str(Scope(*theirs)) if theirs else "an unknown robot"
            other = ", but with other files, another namespace or another domain" * (owner == str(self._scope))
            raise refusal("unknown_name", f"The {subject} {key} is of {owner}{other}. This is {self._scope}. {repair}")

    def save_plan(self, plan: Plan, made_with: Provenance) -> None:
        """Stores a plan and arms it for one execution.

        Its id covers the state that it starts from, so the outcomes of an earlier execution no longer hold.
        """
        with self._writing():
            self._execute(
                "INSERT INTO plans VALUES (:plan, :text, :made_with, 1) ON CONFLICT DO "
                "UPDATE SET arming = arming + 1, plan = excluded.plan, made_with = excluded.made_with",
                plan=plan.plan_id,
                text=plan.model_dump_json(),
                made_with=made_with.model_dump_json(),
            )
            self._execute(_ARM_HERE, plan=plan.plan_id)

    def plan(self, plan_id: str) -> Plan | None:
        """Returns a stored plan, or None. Refuses a plan of another robot, mode or scene."""
        with self._reading():
            if not (row := self._execute("SELECT plan FROM plans WHERE plan_id = :plan", plan=plan_id).fetchone()):
                return None
            self._require_our_scope("plan", "armed_in", "plan_id", plan_id, "Submit the task again.")
        return _parsed(Plan, row[0], f"the plan {plan_id}")

    def recent_plan_ids(self, count: int) -> list[str]:
        query = f"SELECT plan_id FROM armed_in WHERE {_SAME_FINGERPRINT} ORDER BY rowid DESC LIMIT :count"
        with self._reading():
            return [row[0] for row in self._execute(query, count=count)]

    def begin_run(self, run_id: str, call: Run, setup: Setup | None = None) -> None:
        if self._bytes >= self._limit_bytes:
            figures = {"value": float(self._bytes), "limit": float(self._limit_bytes), "unit": "bytes"}
            raise refusal("unavailable", self._fullness(), **figures)
        with self._writing():
            self._execute(_NEW_RUN, run=run_id, request=call.request_id, call=call.model_dump_json())
            if setup:
                self._execute(_NEW_EVENT, run=run_id, kind="setup", detail=setup.model_dump_json())

    def note_result(self, result: RunResult) -> None:
        self._notes.append(_Note(lambda: self._write_result(result), result))
        self._last_result = result

    def note_retry(self, result: RunResult) -> None:
        """Notes the result of a call that only waited for an earlier one with the same request_id."""
        self._notes.append(_Note(lambda: self._execute(_NEW_RUN, run=result.id, request=None, call="{}")))
        self.note_result(result)

    def run(self, run_id: str) -> RecordedRun | None:
        """Returns a recorded run, or None. Refuses a run of another robot, mode or scene."""
        with self._reading() as notes:
            found = self._find_run("run_id = :run", run=run_id)
            if found:
                self._require_our_scope("run", "runs", "run_id", run_id, "The operator's `history` lists it.")
            if noted := self._noted_result(notes, run_id):
                return RecordedRun(run_id, found.call if found else Run(), noted)
            return found

    def run_of_request(self, request_id: str) -> RecordedRun | None:
        with self._reading() as notes:
            if any(note.begins_a_scope for note in notes):
                return None
            found = self._find_run(f"request_id = :request AND scope = {_SCOPE}", request=request_id)
            if found and (noted := self._noted_result(notes, found.run_id)):
                return None if noted.status == "rejected" else RecordedRun(found.run_id, found.call, noted)
            return found

    def _noted_result(self, notes: list[_Note], run_id: str) -> RunResult | None:
        results = (note.result for note in notes if note.result and note.result.id == run_id)
        return next((result.but(warnings=self._unwritten()) for result in results), None)

    def _find_run(self, condition: str, **values: object) -> RecordedRun | None:
        if not (row := self._execute(f"SELECT run_id, call, result FROM runs WHERE {condition}", **values).fetchone()):
            return None
        run_id, call, result = row
        subject = f"the run {run_id}"
        return RecordedRun(run_id, _parsed(Run, call, subject), _parsed(RunResult, result, subject) if result else None)

    def record_intent(self, run_id: str, plan_id: str, ordinal: int, chunk_id: str, again: bool = False) -> None:
        """Writes that a chunk is about to be sent. It can be sent a second time only with `again`."""
        with self._writing():
            if not self._execute(f"SELECT {_IS_ARMED_HERE}", plan=plan_id).fetchone()[0]:
                # The scene has been reset since it was armed.
                self._execute("UPDATE plans SET arming = arming + 1 WHERE plan_id = :plan", plan=plan_id)
                self._execute(_ARM_HERE, plan=plan_id)
            insert = f"INSERT {'OR REPLACE' * again} {_DISPATCH}"
            self._execute(insert, plan=plan_id, ordinal=ordinal, run=run_id, chunk=chunk_id, outcome=None)

    def withdraw_intent(self, plan_id: str, ordinal: int) -> None:
        """Withdraws the intent for a chunk that was refused before it moved anything, so that it may be tried again."""
        delete = f"DELETE FROM dispatches WHERE plan_id = :plan AND arming = {_ARMING} AND ordinal = :ordinal"
        self._notes.append(
            _Note(lambda: self._execute(delete, plan=plan_id, ordinal=ordinal), chunk=(plan_id, ordinal))
        )

    def note_outcome(self, run_id: str, plan_id: str, ordinal: int, outcome: Outcome) -> None:
        def write() -> None:
            row = {"run": run_id, "chunk": outcome.chunk_id, "outcome": outcome.model_dump_json()}
            self._execute(f"INSERT OR REPLACE {_DISPATCH}", plan=plan_id, ordinal=ordinal, **row)

        self._notes.append(_Note(write, chunk=(plan_id, ordinal), outcome=outcome))

    def outcomes(self, plan_id: str) -> tuple[Outcome, ...]:
        """Returns, in order, the outcomes of the chunks sent since the plan was last armed or the scene was reset."""
        query = (
            "SELECT ordinal, chunk_id, outcome FROM dispatches "
            f"WHERE plan_id = :plan AND arming = {_ARMING} AND {_IS_ARMED_HERE}"
        )
        with self._reading() as notes:
            rows = self._execute(query, plan=plan_id).fetchall()
        known: dict[int, Outcome | None] = {ordinal: _outcome(chunk, stored) for ordinal, chunk, stored in rows}
        for note in notes:
            if note.begins_a_scope:
                return ()
            if note.chunk and note.chunk[0] == plan_id:
                known[note.chunk[1]] = note.outcome
        return tuple(outcome for ordinal in sorted(known) if (outcome := known[ordinal]))

    def save_controller(self, run_id: str, controller: Controller) -> None:
        values = {"key": controller_id(controller), "interface": controller.interface, "code": controller.code}
        with self._writing():
            self._execute("INSERT INTO controllers VALUES (:key, :interface, :code) ON CONFLICT DO NOTHING", **values)
            self._execute("INSERT INTO deployments (run_id, controller_id) VALUES (:run, :key)", run=run_id, **values)

    def record_intent_to_stream(self, run_id: str, made_with: Provenance) -> None:
        with self._writing():
            self._execute("UPDATE deployments SET sent = 1 WHERE run_id = :run", run=run_id)
            self._execute(_NEW_EVENT, run=run_id, kind="stream", detail=made_with.model_dump_json())

    def record_intent_to_follow(self, run_id: str, chunk: TrajectoryChunk) -> None:
        """Writes that a policy's chunk is about to be sent. Such a chunk belongs to no plan."""
        self.record_event(run_id, "policy_chunk", chunk)

    def record_event(self, run_id: str, kind: str, detail: Contract) -> None:
        with self._writing():
            self._execute(_NEW_EVENT, run=run_id, kind=kind, detail=detail.model_dump_json())

    def note_event(self, run_id: str, kind: str, detail: Contract) -> None:
        """Notes an event that has already taken effect. It goes to disk with the next write."""
        text = detail.model_dump_json()
        self._notes.append(_Note(lambda: self._execute(_NEW_EVENT, run=run_id, kind=kind, detail=text)))
