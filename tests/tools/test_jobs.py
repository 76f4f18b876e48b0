"""One scene of each job of grasping and placing, judged by the simulator and by the referee of harm."""

import pytest

from tests.harness.jobs.catalogue import JOBS
from tests.harness.jobs.job import outcome_of


@pytest.mark.parametrize("name", [pytest.param(name, marks=[pytest.mark.long] * (name == "tote")) for name in JOBS])
def test_the_job_is_done_with_no_harm(name):
    outcome = outcome_of(JOBS[name][0], 0)
    assert (outcome.miss, outcome.faults) == ("", [])
