import shutil
import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import mcp_robot
from mcp_robot.contracts.calls import MapMotion
from mcp_robot.contracts.planning import Request
from mcp_robot.description.collision_loader import load_collision_model
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.errors import ConfigError
from mcp_robot.history.answers import noting
from mcp_robot.history.journal import FILE_NAME, Journal
from mcp_robot.history.provenance import Provenance, Remapping, setup_of, this_code
from mcp_robot.planning import local
from mcp_robot.planning.pipeline import BUILT_IN
from tests.core.history.replay.support import alter_journal, another_commit, findings_of
from tests.support.core import CONFIG, bodies_of, scene_objects, snapshot_of

SEED = 3


@cache
def recorded():
    bodies, answers = bodies_of(), []
    request, snapshot = Request(instruction="pick up the cube"), snapshot_of(bodies, scene_objects(bodies))
    plan = noting(local.local_pipeline(bodies, SEED), answers).plan(request, snapshot)
    return plan, Provenance(setup=setup_of(bodies.robot, SEED, BUILT_IN), answers=tuple(answers))


@pytest.fixture
def home(tmp_path):
    with closing(Journal(tmp_path / FILE_NAME)) as journal:
        journal.save_plan(*recorded())
    return tmp_path


def last_bit(value):
    return float(np.nextafter(value, np.inf))


def test_an_unaltered_plan_is_the_same_and_the_journal_is_not_written_to(home):
    before = (home / FILE_NAME).read_bytes()
    (finding,) = findings_of(home)
    assert (finding.verdict, finding.changes) == ("same", ())
    assert (home / FILE_NAME).read_bytes() == before


@pytest.mark.parametrize(
    ("column", "path", "change", "tier"),
    [
        ("plan", "snapshot.robot.positions.0", lambda angle: angle + 1e-6, "world"),
        ("plan", "request.speed", lambda speed: speed / 2, "orchestrator"),
        ("made_with", "setup.seed", lambda seed: seed + 1, "orchestrator"),
        ("plan", "subgoals.0.object", lambda _: "egg", "decomposer"),
        ("made_with", "answers.1.digest", lambda _: "0", "planner"),
        ("plan", "chunks.-2.action.force", last_bit, "encoder"),
        ("plan", "chunks.-1.trajectory.positions.30", last_bit, "mapper"),
        ("plan", "command_digest", lambda digest: digest[::-1], "mapper"),
        ("plan", "margins.0.value", lambda value: value + 1e-6, "verifier"),
        ("plan", "chunks.0.duration", str, "journal"),
    ],
)
def test_one_altered_value_is_laid_to_its_tier(home, column, path, change, tier):
    alter_journal(home, "plans", column, path, change)
    (finding,) = findings_of(home)
    assert (finding.verdict, finding.tier, finding.changes) == ("differs", tier, ())


@pytest.fixture
def slower_encoder(monkeypatch):
    encode = local.encode
    monkeypatch.setattr(local, "encode", lambda *call: tuple(c.but(speed=c.speed / 2) for c in encode(*call)))


def test_within_one_release_a_tier_that_works_otherwise_is_a_fault(home, slower_encoder):
    alter_journal(home, "plans", "made_with", "setup.platform", lambda _: "another")
    (finding,) = findings_of(home)
    assert (finding.verdict, finding.tier) == ("differs", "encoder")
    assert [change.partition(" to ")[0] for change in finding.changes] == ["The platform changed from another"]


def test_another_commit_with_the_same_version_is_another_release(home, slower_encoder):
    alter_journal(home, "plans", "made_with", "setup.code", another_commit)
    alter_journal(home, "plans", "made_with", "setup.profile", lambda _: "computed otherwise")
    (finding,) = findings_of(home)
    assert (finding.verdict, finding.tier) == ("other_release", "encoder")
    assert [change.split()[1] for change in finding.changes] == ["code"]


def test_a_plan_from_another_release_is_still_the_same_or_damaged(home):
    alter_journal(home, "plans", "made_with", "setup.code", another_commit)
    alter_journal(home, "plans", "plan", "snapshot.id", lambda _: "computed otherwise")
    assert [finding.verdict for finding in findings_of(home)] == ["same"]
    alter_journal(home, "plans", "plan", "chunks.-1.trajectory.positions.30", last_bit)
    assert [(finding.verdict, finding.tier) for finding in findings_of(home)] == [("differs", "journal")]


def test_any_edit_to_the_core_makes_another_release(tmp_path, monkeypatch):
    copy = shutil.copytree(Path(mcp_robot.__file__).parent, tmp_path / "core", ignore=shutil.ignore_patterns("*.pyc"))
    ours = this_code()
    monkeypatch.setattr(mcp_robot, "__file__", str(copy / "__init__.py"))
    assert this_code.__wrapped__() == ours
    with (copy / "safety" / "filters" / "arm" / "safety_filter.py").open("a") as file:
        file.write("MARGIN = 1")
    assert this_code.__wrapped__() != ours


@pytest.mark.parametrize(("factor", "verdict", "tier"), [(1.0, "same", ""), (0.9, "differs", "mapper")])
def test_a_changed_profile_is_named_and_differs_only_where_it_matters(home, factor, verdict, tier):
    robot = LoadedRobot(CONFIG / "robots" / "panda.yaml")
    robot.group().acceleration, robot.digest = robot.group().acceleration * factor, "f" * 64
    (finding,) = findings_of(home, load_collision_model(robot))
    assert (finding.verdict, finding.tier) == (verdict, tier)
    assert [change.split()[1] for change in finding.changes] == ["profile"]


def test_a_plan_from_moveit_is_not_passed_off_as_replayed(home):
    alter_journal(home, "plans", "made_with", "setup.mapper", lambda _: "moveit")
    assert [(finding.verdict, finding.detail) for finding in findings_of(home)] == [
        ("skipped", "moveit searches by the clock")
    ]


def test_a_chunk_that_was_mapped_again_is_replayed_too(home):
    plan, made_with = recorded()
    move = next(chunk.action for chunk in plan.chunks if chunk.trajectory)
    call = MapMotion(plan_id=plan.plan_id, chunks=(move,), snapshot=plan.snapshot)
    mapped = local.local_pipeline(bodies_of(), SEED).map_motion(call)
    with closing(Journal(home / FILE_NAME)) as journal:
        journal.record_event("run", "replan", Remapping(setup=made_with.setup, call=call, mapped=mapped))
    assert [finding.verdict for finding in findings_of(home)] == ["same", "same"]
    alter_journal(home, "events", "detail", "mapped.chunks.0.trajectory.times.2", last_bit)
    assert [finding.tier for finding in findings_of(home)] == ["", "mapper"]


def test_a_row_that_is_no_text_any_more_is_named(home):
    with closing(sqlite3.connect(home / FILE_NAME)) as database, database:
        database.execute("UPDATE plans SET made_with = x'7bff'")
    assert [(finding.verdict, finding.tier) for finding in findings_of(home)] == [("differs", "journal")]


def test_what_is_not_a_journal_is_named(tmp_path):
    with pytest.raises(ConfigError, match="there is no journal"):
        findings_of(tmp_path)
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(ConfigError, match="has format 99"):
        findings_of(tmp_path)
    (tmp_path / FILE_NAME).write_text("not a database, though long enough to be taken for one" * 9)
    with pytest.raises(ConfigError, match="cannot be read as a journal"):
        findings_of(tmp_path)
