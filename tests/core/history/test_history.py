"""The history and show commands, on journals that are damaged or hold hostile text."""

import json
import sqlite3
from contextlib import closing
from functools import cache
from itertools import batched

import pytest

from mcp_robot.contracts.calls import Run
from mcp_robot.contracts.execution import RunResult
from mcp_robot.contracts.planning import Request
from mcp_robot.history.journal import FILE_NAME, Journal
from mcp_robot.history.provenance import Provenance, setup_of
from tests.support.commands import output_of
from tests.support.core import bodies_of, plan_of, snapshot_of

SETUP = setup_of(bodies_of().robot, 0, "built-in")
TASK = "close the gripper and wait 1 s and open the gripper"


@cache
def three_steps():
    return plan_of(bodies_of(), snapshot_of(bodies_of()), TASK)


def write(home, *calls, status="succeeded"):
    with closing(Journal(home / FILE_NAME)) as journal:
        journal.save_plan(three_steps(), Provenance(setup=SETUP))
        for number, call in enumerate(calls, 1):
            journal.begin_run(f"run{number}", call, SETUP)
            journal.note_result(RunResult(id=f"run{number}", status=status))


def test_a_row_names_the_step_that_was_run_and_the_robot_that_ran_it(tmp_path):
    plan = three_steps()
    write(tmp_path, *(Run(plan_id=plan.plan_id, chunk_id=chunk.chunk_id) for chunk in plan.chunks[:2]))
    with closing(Journal(tmp_path / FILE_NAME)) as journal:
        journal.begin_run("rest", Run(plan_id=plan.plan_id), SETUP)
        journal.record_intent("rest", plan.plan_id, 2, plan.chunks[2].chunk_id)
    rows, names = json.loads(output_of(tmp_path, "history", "--json")), [c.action.summary for c in plan.chunks]
    assert [row["task"] for row in rows] == [
        f"step 1 of 3, {names[0]} ({TASK})",
        f"step 2 of 3, {names[1]} ({TASK})",
        f"from step 3 of 3, {names[2]} ({TASK})",
    ]
    assert {(row["robot"], row["mode"]) for row in rows} == {("panda", "physics")}


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE runs SET result = substr(result, 1, 20) WHERE number = 2",
        "UPDATE runs SET result = replace(result, 'succeeded', 'succeede') WHERE number = 2",
        "UPDATE runs SET call = CAST(x'fffe' AS TEXT) WHERE number = 2",
        "UPDATE runs SET call = x'00ff' WHERE number = 2",
        "UPDATE runs SET began = 'noon' WHERE number = 2",
        "UPDATE events SET detail = '{}' WHERE run_id = 'run2'",
        "UPDATE plans SET plan = ''",
        "DELETE FROM runs WHERE number = 2",
        "a page",
    ],
)
def test_a_damaged_row_is_named_and_the_rest_is_shown(tmp_path, damage):
    other = Run(request=Request(instruction="go home"))
    write(tmp_path, other, Run(plan_id=three_steps().plan_id, owner="#" * 20_000), other)
    if damage == "a page":
        # Some builds of SQLite leave old copies of the row in free pages, so every page that is full of it is spoilt.
        pages = map(bytes, batched((tmp_path / FILE_NAME).read_bytes(), 4096))
        (tmp_path / FILE_NAME).write_bytes(b"".join(b"\xff" * 4096 if b"#" * 4092 in page else page for page in pages))
    else:
        with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database, database:
            database.execute(damage)
    _, *lines = output_of(tmp_path, "history").splitlines()
    assert ["row 2" in line and "damaged" in line for line in lines] == [False, True, False]
    assert all("succeeded" in line and line.endswith("go home") for line in lines[::2])
    output_of(tmp_path, "show", "run3")
    assert "go home" in (tmp_path / "pages" / "run3.html").read_text()
    if damage.startswith("UPDATE"):
        output_of(tmp_path, "show", "run2")
        assert "row 2" in (tmp_path / "pages" / "run2.html").read_text()


def test_an_agents_text_stays_text_in_every_column(tmp_path):
    hostile = "\x1b[2J\x9b\n\u202e"
    write(tmp_path, Run(plan_id=hostile, chunk_id=hostile, owner=hostile), Run(request=Request(instruction=hostile)))
    for options in ((), ("--json",)):
        assert all(line.isprintable() for line in output_of(tmp_path, "history", *options).split("\n"))
    assert len(output_of(tmp_path, "history").splitlines()) == 3


def test_an_id_that_an_agent_made_up_names_no_file(tmp_path):
    write(tmp_path, Run(plan_id="x/../../\x1b[2J"), status="rejected")
    assert output_of(tmp_path, "show", "x") == f"{tmp_path / 'pages' / 'run1.html'}\n"
