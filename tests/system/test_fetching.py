"""A whole fetch by the TIAGo, under the referee of harm."""

import pytest

from tests.harness.jobs.fetching import fetch
from tests.harness.jobs.job import Outcome
from tests.support.jobs import done_and_replayed

pytestmark = pytest.mark.long


def test_it_finds_a_can_that_is_not_quite_where_it_was_said_to_be_and_brings_it_upright():
    assert done_and_replayed(fetch, 0) == (Outcome("", [], 1.0), {"same"})
