"""One scene of each job of grasping and placing, judged by the simulator and by the referee of harm."""

from pathlib import Path

import pytest

from mcp_robot.history.replay.journal import Replay
from tests.harness.jobs.catalogue import JOBS
from tests.harness.jobs.job import outcome_of
from tests.support.core import bodies_of


def replayed(home):
    return Replay(home, lambda setup: bodies_of(Path(setup.robot).stem), None).findings()


@pytest.mark.parametrize("name", [pytest.param(name, marks=[pytest.mark.long] * (name == "tote")) for name in JOBS])
def test_the_job_is_done_with_no_harm_and_its_plans_replay(name):
    findings = []
    outcome = outcome_of(JOBS[name][0], 0, afterwards=lambda home: findings.extend(replayed(home)))
    assert (outcome.miss, outcome.faults) == ("", [])
    assert {finding.verdict for finding in findings} == {"same"}


@pytest.mark.parametrize(
    ("name", "seed"),
    [("pen", 3), ("pen", 13), ("mesh", 14)],
    ids=["a pen is laid in line to be gripped at a slant", "a jaw rests on a light pen", "a bowl is held by its wall"],
)
def test_an_awkward_scene_is_done_too(name, seed):
    outcome = outcome_of(JOBS[name][0], seed)
    assert (outcome.miss, outcome.faults) == ("", [])
