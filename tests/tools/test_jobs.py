"""One scene of each job of grasping and placing, judged by the simulator and by the referee of harm."""

import pytest

from tests.harness.jobs.catalogue import JOBS
from tests.harness.jobs.clutter import tote
from tests.harness.jobs.job import Outcome, outcome_of
from tests.support.jobs import done_and_replayed

# A fetch needs a ROS stack, so it is among the system's tests.
IN_PROCESS = [name for name in JOBS if name not in ("fetch", "tote")]


@pytest.mark.parametrize("name", IN_PROCESS)
def test_the_job_is_done_with_no_harm_and_its_plans_replay(name):
    assert done_and_replayed(JOBS[name][0], 0) == (Outcome("", [], 1.0), {"same"})


@pytest.mark.long
def test_a_tote_of_four_is_emptied_with_no_harm_and_its_plans_replay():
    assert done_and_replayed(lambda rng: tote(rng, 4), 0) == (Outcome("", [], 1.0), {"same"})


@pytest.mark.parametrize(
    ("name", "seed"),
    [("pen", 3), ("pen", 1012), ("mesh", 14), ("stack", 1002), ("flip", 1027)],
    ids=[
        "a pen is laid in line to be gripped at a slant",
        "a jaw rests on a light pen",
        "a bowl is held by its wall",
        "a far tower is topped at a slant",
        "fingers that tremble on a box are at rest",
    ],
)
def test_an_awkward_scene_is_done_too(name, seed):
    outcome = outcome_of(JOBS[name][0], seed)
    assert (outcome.miss, outcome.faults) == ("", [])
