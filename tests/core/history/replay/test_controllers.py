import gzip
import shutil
from contextlib import closing

import pytest

from mcp_robot.contracts.calls import Run
from mcp_robot.contracts.control import PERIOD_NS
from mcp_robot.contracts.execution import RunResult
from mcp_robot.controllers.deployment import Deployment, first_state
from mcp_robot.controllers.entries import Ended
from mcp_robot.controllers.noted_loop import NotedLoop
from mcp_robot.controllers.recording import Recording, entries_of, recordings
from mcp_robot.controllers.sandbox.instance import Parameters
from mcp_robot.history.journal import FILE_NAME, Journal
from mcp_robot.history.provenance import Provenance, setup_of
from mcp_robot.planning.pipeline import BUILT_IN
from mcp_robot.safety.filters.arm.collision_constraint import CollisionConstraint
from tests.core.history.replay.support import alter_journal, altered, another_commit, findings_of
from tests.support import streaming
from tests.support.core import bodies_of, snapshot_of, thing

WALL = thing("wall", "box", (0.3, 0.02, 0.8), (0.25, 0.3, 0.4))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """In physics, a circle is retuned, and then replaced by a turn towards a wall that appears."""
    home, bodies = tmp_path_factory.mktemp("home"), bodies_of()
    simulation = streaming.PlacedSimulation(bodies.robot, [])
    simulation.arm().switch(trajectories=False, stream=True)
    snapshot, recording = streaming.measure(bodies, simulation), Recording(home, "first", 1e9, pytest.fail)
    circle, turn = (
        Deployment(bodies, controller, first_state(bodies.robot, snapshot), key)
        for key, controller in {
            "circle": streaming.example(bodies, "circle"),
            "turn": streaming.controller(streaming.constant([1.0]), seconds=1.5),
        }.items()
    )
    loop = NotedLoop(bodies, CollisionConstraint(bodies, snapshot), streaming.read(simulation), circle, recording.note)
    events = {
        20: lambda: loop.retune(Parameters.parse(b"[0.04, 1.0]")),
        40: lambda: loop.replace(turn),
        50: lambda: loop.see(CollisionConstraint(bodies, snapshot_of(bodies, [WALL], loop.steering.filter.position))),
    }
    recording.start()
    for tick, _ in enumerate(streaming.ticks(loop, simulation)):
        events.get(tick, lambda: None)()
    recording.close(60)
    assert simulation.time_ns > 190 * PERIOD_NS and "proximity" in {clamp.cause for clamp in turn.status().clamps}
    with closing(Journal(home / FILE_NAME)) as journal:
        for deployment in (circle, turn):
            key, setup = deployment.key, setup_of(bodies.robot, 0, BUILT_IN)
            journal.begin_run(key, Run(controller=deployment.controller))
            journal.save_controller(key, deployment.controller)
            journal.record_intent_to_stream(key, Provenance(setup=setup, recording=key))
            journal.note_result(RunResult(id=key, status="stopped", command_digest=deployment.status().command_digest))
    return home


@pytest.fixture
def home(original, tmp_path):
    return shutil.copytree(original, tmp_path / "home")


def alter_recording(home, kind, ordinal, path, change):
    (file,) = recordings(home)
    lines = gzip.decompress(file.read_bytes()).decode().splitlines()
    index = [i for i, line in enumerate(lines) if line.startswith(f'{{"kind":"{kind}"')][ordinal]
    lines[index] = altered(lines[index], path, change)
    file.write_bytes(gzip.compress("".join(f"{line}\n" for line in lines).encode()))


def outcomes_of(home):
    return [(finding.verdict, finding.tier) for finding in findings_of(home)]


def test_both_runs_are_the_same(home):
    assert outcomes_of(home) == [("same", ""), ("same", "")]


@pytest.mark.parametrize(
    ("kind", "ordinal", "path", "change", "tier", "detail"),
    [
        ("ticked", 7, "reading.positions.2", lambda angle: angle + 1e-12, "world", "at tick 7"),
        ("retuned", 0, "parameters", lambda _: "[0.05, 1.0]", "sandbox", "at tick 21"),
        ("seen", 0, "snapshot.objects.0.pose.position.1", lambda y: y + 0.01, "filter", "at tick"),
    ],
)
def test_one_altered_input_is_laid_to_its_stage(home, kind, ordinal, path, change, tier, detail):
    alter_recording(home, kind, ordinal, path, change)
    (finding,) = (finding for finding in findings_of(home) if finding.verdict == "differs")
    assert finding.tier == tier and finding.detail.startswith(detail)


@pytest.mark.parametrize(
    ("column", "path", "change", "tier"),
    [
        ("call", "controller.code", lambda _: streaming.constant([0.1]), "sandbox"),
        ("call", "controller.code", lambda code: code[:-9], "sandbox"),
        ("result", "command_digest", lambda digest: digest[::-1], "filter"),
    ],
)
def test_an_altered_journal_differs(home, column, path, change, tier):
    alter_journal(home, "runs", column, path, change)
    assert outcomes_of(home)[0] == ("differs", tier)


def test_a_filter_of_another_release_is_no_fault(home):
    alter_journal(home, "events", "detail", "setup.code", another_commit)
    assert outcomes_of(home)[0] == ("same", "")
    alter_recording(home, "ticked", 7, "checksums.2", lambda checksum: checksum + 1)
    assert outcomes_of(home) == [("other_release", "filter"), ("skipped", "")]


def test_a_recording_that_a_crash_cut_short_is_replayed_as_far_as_it_goes(home):
    (file,) = recordings(home)
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    circle, turn = findings_of(home)
    assert (circle.verdict, turn.verdict) == ("same", "skipped") and "ends early" in turn.detail
    file.unlink()
    assert outcomes_of(home) == [("skipped", ""), ("skipped", "")]


def test_a_damaged_recording_and_one_of_a_later_format_do_not_pass(home):
    alter_recording(home, "began", 0, "format", lambda _: 2)
    assert "format" in findings_of(home)[0].detail
    recordings(home)[0].write_text("not gzip")
    assert outcomes_of(home)[0] == ("differs", "journal")


def test_recording_stops_at_the_disk_limit_says_so_and_deletes_nothing(original, home):
    complaints, entries = [], list(entries_of(recordings(original)[0]))
    for name in ("second", "third"):
        recording = Recording(home, name, recordings(original)[0].stat().st_size + 5000, complaints.append)
        recording.start()
        for entry in entries:
            recording.note(lambda entry=entry: entry)
        recording.close(60)
    assert len(complaints) == 2 and all("--disk-limit" in complaint for complaint in complaints)
    first, second = (list(entries_of(file)) for file in recordings(home))
    assert len(first) == len(entries) > len(second) > 0 and first[-1] == Ended() != second[-1]
