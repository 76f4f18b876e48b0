import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from mcp_robot.contracts.calls import Run
from mcp_robot.contracts.control import Controller
from mcp_robot.contracts.execution import Outcome, RunResult
from mcp_robot.contracts.violations import Refusal
from mcp_robot.errors import ConfigError
from mcp_robot.history.journal import Journal
from mcp_robot.history.journal_format import FORMAT_VERSION
from mcp_robot.history.provenance import Provenance, setup_of
from mcp_robot.history.scope import scope_of
from tests.support.core import bodies_of, plan_of, scene_objects, snapshot_of
from tests.support.disk import full_disk

MADE_WITH = Provenance(setup=setup_of(bodies_of().robot, 0, "built-in"))
HOSTILE = "x'); DROP TABLE runs; --"


@pytest.fixture(scope="module")
def plan():
    return plan_of(bodies_of(), snapshot_of(bodies_of()), "go to extended and close the gripper")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "journal.sqlite3"


def test_a_plan_comes_back_bit_for_bit_after_reopening(path, plan):
    with closing(Journal(path)) as journal:
        journal.save_plan(plan, MADE_WITH)
    with closing(Journal(path)) as journal:
        assert journal.plan(plan.plan_id) == plan
        assert journal.plan(HOSTILE) is None


def scope(robot="panda", mode="physics", address="", scene="tabletop"):
    return scope_of(bodies_of(robot).robot, mode, address, Path(f"{scene}.yaml"), scene_objects(bodies_of(), scene))


def begin(journal, plan, run_id="run"):
    """Up to where the plan's first chunk is on its way. Returns how that will end."""
    journal.begin_run(run_id, Run(plan_id=plan.plan_id, request_id="mine"))
    journal.record_intent(run_id, plan.plan_id, 0, plan.chunks[0].chunk_id)
    return Outcome(chunk_id=plan.chunks[0].chunk_id, status="succeeded")


def end(journal, plan, outcome, run_id="run"):
    journal.note_outcome(run_id, plan.plan_id, 0, outcome)
    journal.note_result(RunResult(id=run_id, status=outcome.status, outcomes=(outcome,)))
    return journal.flush()


def test_a_chunk_is_sent_once_until_its_plan_is_armed_again(path, plan):
    with closing(Journal(path)) as journal:
        journal.save_plan(plan, MADE_WITH)
        end(journal, plan, done := begin(journal, plan))
        with pytest.raises(sqlite3.IntegrityError):
            journal.record_intent("another run", plan.plan_id, 0, done.chunk_id)
        assert journal.outcomes(plan.plan_id) == (done,)
        journal.save_plan(plan, MADE_WITH)
        assert journal.outcomes(plan.plan_id) == ()


@pytest.mark.parametrize(
    "other", [{"mode": "hardware"}, {"mode": "kinematic"}, {"robot": "ur5"}, {"scene": "empty"}, {"address": "/b/"}]
)
def test_a_record_holds_for_its_robot_mode_and_scene_alone(path, plan, other):
    with closing(Journal(path, scope())) as journal:
        journal.save_plan(plan, MADE_WITH)
        end(journal, plan, done := begin(journal, plan))
    with closing(Journal(path, scope(**other))) as journal:
        assert (journal.run_of_request("mine"), journal.last_result(), journal.recent_plan_ids(5)) == (None, None, [])
        for find, key in ((journal.plan, plan.plan_id), (journal.run, "run")):
            with pytest.raises(
                Refusal, match=r"unknown_name.* is of the panda in physics mode with the scene tabletop"
            ):
                find(key)
        journal.begin_run("there", Run(request_id="mine"))
        journal.note_result(RunResult(id="there", status="stopped"))
    with closing(Journal(path, scope())) as journal:
        assert journal.run_of_request("mine").run_id == journal.last_result().id == "run"
        assert journal.outcomes(plan.plan_id) == (done,)


@pytest.mark.parametrize("is_written", [False, True])
def test_after_a_reset_no_result_stands_in_and_a_plan_runs_once_more(path, plan, is_written):
    with closing(Journal(path, scope())) as journal:
        journal.save_plan(plan, MADE_WITH)
        end(journal, plan, begin(journal, plan))
        journal.note_reset()
        if is_written:
            journal.flush()
        assert (journal.run_of_request("mine"), journal.outcomes(plan.plan_id)) == (None, ())
        assert journal.plan(plan.plan_id) == plan and journal.run("run").result.status == "succeeded"
        end(journal, plan, again := begin(journal, plan, "again").but(status="stopped"), "again")
    with closing(Journal(path, scope())) as journal:
        assert (journal.run_of_request("mine").run_id, journal.outcomes(plan.plan_id)) == ("again", (again,))


def test_on_a_full_disk_what_has_happened_holds_and_nothing_new_is_admitted(path, plan):
    with closing(Journal(path)) as journal:
        journal.save_plan(plan, MADE_WITH)
        done = begin(journal, plan)
        with full_disk():
            (warning,) = end(journal, plan, done)
            retried, outcomes = journal.run_of_request("mine").result, journal.outcomes(plan.plan_id)
            with pytest.raises(Refusal, match=r"unavailable.*could not be written"):
                journal.begin_run("next", Run())
            warnings = journal.warnings()
        assert (retried.status, retried.warnings, outcomes) == ("succeeded", (warning,), (done,))
        assert str(path) in warning and len(warnings) == 1 and journal.last_result().status == "succeeded"
        journal.begin_run("next", Run())
        assert journal.warnings() == ()
        # As after a crash, since the first journal has not been closed.
        with closing(Journal(path)) as reopened:
            assert reopened.run("run").result == retried.but(warnings=())
            assert reopened.outcomes(plan.plan_id) == (done,)


def test_a_stalled_write_holds_up_nothing_that_a_stop_needs(path, plan):
    with closing(Journal(path)) as journal, closing(sqlite3.connect(path)) as other, ThreadPoolExecutor() as pool:
        journal.save_plan(plan, MADE_WITH)
        stopped = begin(journal, plan).but(status="stopped")
        other.execute("BEGIN IMMEDIATE")
        stalled = pool.submit(journal.record_event, "run", "verdict", stopped)
        while not (journal._lock.locked() or stalled.done()):
            pass
        journal.note_outcome("run", plan.plan_id, 0, stopped)
        journal.note_result(RunResult(id="run", status="stopped"))
        assert (journal.last_result().status, journal.warnings(), stalled.done()) == ("stopped", (), False)
        other.rollback()
        stalled.result()
        assert journal.flush() == () and journal.outcomes(plan.plan_id) == (stopped,)


def test_at_its_limit_it_has_warned_admits_no_run_and_has_lost_none(path):
    call, warned = Run(owner="x" * 4000), []
    with closing(Journal(path, limit_bytes=300_000)) as journal, pytest.raises(Refusal, match="--journal-limit"):
        for number in range(100):
            journal.begin_run(str(number), call)
            journal.note_result(RunResult(id=str(number), status="succeeded"))
            warned.append(bool(journal.warnings()))
    assert not warned[0] and all(warned[-3:]) and path.stat().st_size < 320_000
    with closing(Journal(path)) as journal:
        assert {journal.run(str(number)).result.status for number in range(len(warned))} == {"succeeded"}
        journal.begin_run("with a higher limit", call)


def test_a_damaged_row_keeps_no_stack_from_starting_and_is_never_sent_again(path, plan):
    with closing(Journal(path)) as journal:
        journal.save_plan(plan, MADE_WITH)
        end(journal, plan, begin(journal, plan))
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            "UPDATE runs SET result = '{'; UPDATE plans SET plan = '{'; UPDATE dispatches SET outcome = '{'"
        )
    with closing(Journal(path)) as journal:
        assert [outcome.status for outcome in journal.outcomes(plan.plan_id)] == ["failed"]
        for find, key in ((journal.plan, plan.plan_id), (journal.run_of_request, "mine")):
            with pytest.raises(Refusal, match=r"unavailable.*damaged"):
                find(key)
        journal.save_plan(plan, MADE_WITH)
        assert journal.plan(plan.plan_id) == plan


def test_an_intent_without_an_outcome_is_an_interrupted_run(path, plan):
    with closing(Journal(path)) as journal:
        journal.save_plan(plan, MADE_WITH)
        journal.begin_run("sent", Run(plan_id=plan.plan_id, request_id=HOSTILE))
        journal.record_intent("sent", plan.plan_id, 0, plan.chunks[0].chunk_id)
        journal.begin_run("still planning", Run(request_id="free again"))
    with closing(Journal(path)) as journal:
        result = journal.run_of_request(HOSTILE).result
        assert (result.status, result.plan_id) == ("failed", plan.plan_id)
        assert "interrupted" in result.violations[0].message
        assert [outcome.status for outcome in journal.outcomes(plan.plan_id)] == ["failed"]
        assert journal.run("still planning").result.status == "rejected"
        assert journal.run_of_request("free again") is None


def test_the_last_result_is_that_of_the_last_run_to_have_ended(path):
    with closing(Journal(path)) as journal:
        assert journal.last_result() is None
        for run_id in ("first", "second"):
            journal.begin_run(run_id, Run())
        journal.note_result(RunResult(id="first", status="succeeded"))
        assert journal.last_result().id == "first"


def test_a_journal_from_a_later_release_is_refused_and_left_alone(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    before = path.read_bytes()
    with pytest.raises(ConfigError, match="format"):
        Journal(path)
    assert path.read_bytes() == before


def test_a_damaged_journal_is_refused_and_left_alone(path):
    path.write_text("not a database" * 100)
    with pytest.raises(ConfigError, match="journal"):
        Journal(path)
    assert path.read_text() == "not a database" * 100


@pytest.mark.parametrize(("sent", "status"), [(True, "failed"), (False, "rejected")])
def test_a_controller_that_a_crash_interrupted_is_reported_so(path, sent, status):
    call = Run(controller=Controller(code=HOSTILE, parameters='["é"]'.encode()))
    with closing(Journal(path)) as journal:
        journal.begin_run("run", call)
        journal.save_controller("run", call.controller)
        if sent:
            journal.record_intent_to_stream("run", MADE_WITH)
    with closing(Journal(path)) as journal:
        assert (journal.run("run").call, journal.run("run").result.status) == (call, status)
