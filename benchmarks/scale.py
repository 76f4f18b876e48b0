"""What ten times the objects, points and journal entries cost."""

import tempfile
import time
import tracemalloc
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.report import row
from mcp_robot.contracts.calls import Run
from mcp_robot.contracts.execution import RunResult
from mcp_robot.contracts.planning import Request, Subgoal
from mcp_robot.controllers.rehearsal import admitted, rehearse
from mcp_robot.history.answers import noting
from mcp_robot.history.journal import FILE_NAME, Journal
from mcp_robot.history.provenance import Provenance, setup_of
from mcp_robot.history.replay.journal import Replay
from mcp_robot.planning.local import local_pipeline
from mcp_robot.safety.verifier.verify import verify_chunk
from tests.support import core, streaming

COUNT = 5
# Ten times the work may cost ten times as much, and the machine's noise some more.
_MOST_GROWTH = 12


def _among_spheres(bodies, objects):
    spots = np.random.default_rng(0).uniform([-0.8, -0.8, 0.0], [0.8, 0.8, 0.3], (4 * objects, 3))
    spots = spots[np.linalg.norm(spots[:, :2], axis=1) > 0.35][:objects]
    return core.snapshot_of(bodies, [core.thing(f"s{i}", "sphere", (0.01,), spot) for i, spot in enumerate(spots)])


def _certifying(points, objects):
    """A sway of the base joint."""
    bodies, times = core.bodies_of(), np.arange(points) * 0.05
    positions, velocities = np.tile(core.READY, (points, 1)), np.zeros((points, 7))
    phase = times / times[-1] * 2 * np.pi * (points // 100)
    positions[:, 0], velocities[1:-1, 0] = 1 - np.cos(phase), np.sin(phase[1:-1]) * phase[1] / times[1]
    snapshot, chunk = _among_spheres(bodies, objects), core.move_chunk(bodies, times, positions, velocities)

    def work():
        assert not verify_chunk(bodies, snapshot, chunk).violations

    return work


def _planning(objects):
    snapshot = _among_spheres(bodies := core.bodies_of(), objects)
    return lambda: core.plan_of(bodies, snapshot, {"skill": "move_to_pose", "position": (0.3, 0.4, 0.5)})


def _rehearsing(objects):
    snapshot, sine = _among_spheres(bodies := core.bodies_of(), objects), streaming.example(bodies, "sine")

    def work():
        assert not rehearse(bodies, snapshot, admitted(bodies, snapshot, sine)).violations

    return work


def _journal_of(folder, entries):
    bodies, home = core.bodies_of(), Path(tempfile.mkdtemp(dir=folder))
    snapshot, setup = core.snapshot_of(bodies), setup_of(bodies.robot, 0, "built-in")
    with closing(Journal(home / FILE_NAME)) as journal:
        for number in range(entries):
            request, answers = Request(steps=(Subgoal(skill="grip", width=number / 20_000),)), []
            plan = noting(local_pipeline(bodies), answers).plan(request, snapshot)
            journal.begin_run(f"run{number}", Run(request=request, request_id=f"request{number}"))
            journal.save_plan(plan, Provenance(setup=setup, answers=tuple(answers)))
            journal.note_result(RunResult(id=f"run{number}", status="planned"))
    return home, plan.plan_id


def _looking_up(home, plan_id):
    def work():
        with closing(Journal(home / FILE_NAME)) as journal:
            assert journal.plan(plan_id) and journal.run_of_request("request1") and journal.last_result()

    return work


def _replaying(home, _):
    def work():
        assert {finding.verdict for finding in Replay(home, lambda _: core.bodies_of(), None).findings()} == {"same"}

    return work


def _compare(name, small, large, count):
    seconds, peaks = [[], []], []
    for _ in range(count):
        for times, work in zip(seconds, (small, large), strict=True):
            began = time.perf_counter()
            work()
            times.append(time.perf_counter() - began)
    for work in (small, large):
        tracemalloc.start()
        work()
        peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()
    less, more = np.median(seconds, axis=1) * 1e3
    row(
        name, f"{less:.3g} ms, {more:.4g} ms: {more / less:.1f} x", "Python's peak: {:.2g} MB, {:.2g} MB".format(*peaks)
    )
    return more / less <= _MOST_GROWTH


def run(count):
    with tempfile.TemporaryDirectory() as folder:
        few, many = _journal_of(folder, 100), _journal_of(folder, 1000)
        cases = {
            "certifying 1,000 and 10,000 points among 50 objects": (_certifying(1000, 50), _certifying(10_000, 50)),
            "certifying 1,000 points among 50 and 500 objects": (_certifying(1000, 50), _certifying(1000, 500)),
            "planning a move among 50 and 500 objects": (_planning(50), _planning(500)),
            "rehearsing 300 ticks among 50 and 500 objects": (_rehearsing(50), _rehearsing(500)),
            "opening a journal of 100 and 1,000 runs, and finding one": (_looking_up(*few), _looking_up(*many)),
            "replaying 100 and 1,000 plans": (_replaying(*few), _replaying(*many)),
        }
        verdicts = [_compare(name, *works, count) for name, works in cases.items()]
    return all(verdicts)
