"""A home folder that release 0.1.0 wrote opens whole. `pin.py` has the calls that made it."""

import gzip
import json
import re
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from mcap.reader import make_reader

from mcp_robot.contracts.calls import Run
from mcp_robot.contracts.execution import RunResult
from mcp_robot.contracts.violations import Refusal
from mcp_robot.controllers.recording import entries_of, recordings
from mcp_robot.errors import ConfigError
from mcp_robot.history.journal import FILE_NAME, Journal
from mcp_robot.history.journal_format import FORMAT_VERSION
from mcp_robot.history.scope import Scope
from mcp_robot.learning.episodes.episode_store import EpisodeStore
from mcp_robot.learning.episodes.files import read_messages, read_summary
from mcp_robot.learning.episodes.tracks import Tracks
from mcp_robot.learning.layout import Layout
from mcp_robot.learning.selection import select
from tests.support.commands import output_of
from tests.support.core import bodies_of
from tests.support.disk import full_disk

PINNED = Path(__file__).parent / "0.1.0" / "home"
PHYSICS, KINEMATIC, HARDWARE = (Scope("panda", mode, "tabletop", mode) for mode in ("physics", "kinematic", "hardware"))
TABLES = "plans", "runs", "dispatches", "events", "controllers", "deployments"


@pytest.fixture
def home(tmp_path):
    return shutil.copytree(PINNED, tmp_path / "home")


@pytest.fixture(params=["as released", "migrated"])
def either_home(request, home):
    if request.param == "migrated":
        Journal(home / FILE_NAME, PHYSICS).close()
    return home


def contents(home):
    with closing(sqlite3.connect(home / FILE_NAME)) as database:
        version = database.execute("PRAGMA user_version").fetchone()[0]
        return version, {
            table: database.execute(f"SELECT * FROM {table} ORDER BY rowid").fetchall() for table in TABLES
        }


def history(home):
    return json.loads(output_of(home, "history", "--json", "--limit", "100"))


def test_it_holds_no_path_of_the_machine_that_wrote_it():
    texts = [(PINNED / FILE_NAME).read_bytes(), *(gzip.decompress(file.read_bytes()) for file in recordings(PINNED))]
    for path in EpisodeStore(PINNED).files():
        with path.open("rb") as file:
            texts += [path.read_bytes(), *(message.data for _, _, message in make_reader(file).iter_messages())]
    assert [found for text in texts for found in re.findall(rb"/(?:home|root|tmp|work|Users)/\w+", text)] == []


def test_history_lists_every_run(either_home):
    rows = history(either_home)
    assert [row["status"] for row in rows] == [
        *("succeeded", "rejected", "rejected", "stopped", "stopped"),
        *("planned", *["succeeded"] * 4, "planned", "succeeded", "succeeded", "certified"),
        "planned",
    ]
    assert Counter((row["robot"], row["mode"]) for row in rows) == {
        ("panda", "physics"): 5,
        ("panda", "kinematic"): 9,
        ("quadrotor", "physics"): 1,
    }
    assert [row["task"] for row in rows[6:10]] == [
        "step 1 of 4, approach cube (pick up the cube)",
        "step 2 of 4, reach for cube (pick up the cube)",
        "from step 3 of 4, grasp cube (pick up the cube)",
        "pick up the cube",
    ]
    assert [row["cached"] for row in rows].index(True) == 9 and not any(row["damage"] for row in rows)


def test_show_draws_every_run(home):
    for row in history(home):
        page = Path(output_of(home, "show", row["id"]).strip()).read_text()
        assert "from another release" in page and not re.search("cannot be drawn|damaged|no charts|has changed", page)
        has_moved = row["status"] in ("succeeded", "stopped") and not row["cached"]
        assert ('class="measured"' in page) == has_moved, row


def test_replay_finds_no_fault_and_leaves_nothing_out(either_home):
    *lines, total = output_of(either_home, "replay").splitlines()
    findings = [line for line in lines if not line.startswith(" ")]
    assert Counter(line.split()[0] for line in findings) == {"plan": 6, "chunk": 1, "controller": 1}
    assert all(re.search(": (the same|from another release)", line) for line in findings)
    assert "0 different, 0 not replayed" in total


def test_every_episode_is_read_and_the_demonstrations_are_those_that_the_release_chose():
    shelf = EpisodeStore(PINNED)
    assert Counter(read_summary(path).status for path in shelf.files()) == {"succeeded": 6, "stopped": 2, "rejected": 2}
    assert all(list(read_messages(path)) for path in shelf.files())
    chosen, skipped = select(shelf, Layout.of(bodies_of().group), None, hindsight=True)
    reasons = {"it was refused, so nothing moved": 2, "it stopped and achieved nothing that was measured": 1}
    assert (len(chosen), Counter(skipped.values())) == (7, reasons)
    for episode in chosen:
        tracks, ends = Tracks(episode.path, episode.summary), np.array([0.0, episode.summary.seconds])
        np.testing.assert_allclose(tracks.states(ends)[:, :7], tracks.commands(ends)[:, :7], atol=0.02)
    first = chosen[0]
    assert Tracks(first.path, first.summary).states(np.array([first.summary.seconds]))[0, 0] == pytest.approx(0.2, 0.01)


def test_the_controllers_recording_is_read_to_its_end():
    (file,) = recordings(PINNED)
    kinds = [entry.kind for entry in entries_of(file)]
    assert len(kinds) == len(gzip.decompress(file.read_bytes()).splitlines())
    assert (kinds[0], kinds[-1]) == ("began", "ended") and kinds.count("ticked") >= 50


def test_the_migration_keeps_every_row_and_happens_once(home):
    version, released = contents(home)
    Journal(home / FILE_NAME, PHYSICS).close()
    now, migrated = contents(home)
    assert (version, now) == (1, FORMAT_VERSION)
    assert migrated | {"runs": [row[:-1] for row in migrated["runs"]]} == released
    Journal(home / FILE_NAME, PHYSICS).close()
    assert contents(home) == (now, migrated)


def test_a_migration_that_fails_leaves_the_journal_as_it_was(home):
    released = contents(home)
    # There is room to open it, but not for the copy of its runs.
    with full_disk(room=40_000), pytest.raises(ConfigError, match="cannot be used as the journal"):
        Journal(home / FILE_NAME, PHYSICS)
    assert contents(home) == released
    with closing(Journal(home / FILE_NAME, PHYSICS)) as journal:
        assert journal.run_of_request("turn").result.status == "succeeded"


def test_its_records_hold_for_the_robot_and_mode_that_made_them(home):
    rows = history(home)
    turn, pick = rows[0]["plan_id"], rows[5]["plan_id"]
    with closing(Journal(home / FILE_NAME, HARDWARE)) as journal:
        assert journal.run_of_request("turn") is None
        with pytest.raises(Refusal, match="of the panda in physics mode"):
            journal.plan(turn)
        journal.begin_run("real", Run(request_id="turn"))
        journal.note_result(RunResult(id="real", status="stopped"))
    with closing(Journal(home / FILE_NAME, PHYSICS)) as journal:
        assert journal.run_of_request("turn").run_id == rows[0]["id"]
        assert [outcome.status for outcome in journal.outcomes(turn)] == ["succeeded"]
        assert [journal.run(row["id"]).result.status for row in rows[:5]] == [row["status"] for row in rows[:5]]
    with closing(Journal(home / FILE_NAME, KINEMATIC)) as journal:
        assert len(journal.outcomes(pick)) == len(journal.plan(pick).chunks) == 4
