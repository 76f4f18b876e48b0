"""One scene of robosuite's Stack in hardware mode, where `./run bench robosuite` has installed it."""

import pytest

from tests.harness.jobs.job import Outcome
from tests.harness.robosuite.tasks import stage_of
from tests.support.environments import has_environment

pytestmark = [
    pytest.mark.long,
    pytest.mark.wall_clock,
    pytest.mark.skipif(not has_environment("robosuite"), reason="./run bench robosuite has not installed robosuite"),
]


@pytest.mark.parametrize("by_camera", [False, True])
def test_robosuite_says_that_its_cubes_are_stacked(by_camera):
    with stage_of("Stack", by_camera) as play:
        assert play(0) == Outcome("", [], 1.0)
