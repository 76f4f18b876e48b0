import pytest

from tests.support.core import bodies_of


@pytest.fixture
def panda():
    """Without tracking error, so that every margin is the 2 mm clearance."""
    return bodies_of("panda", exact=True)
