import gc
import os
import secrets

import pytest
from hypothesis import HealthCheck, settings

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["OPENBLAS_NUM_THREADS"] = "1"
# Only a test that has a Hub of its own turns this off.
os.environ["HF_HUB_OFFLINE"] = "1"
# A test's estop must never reach a stack that the tests did not start.
os.environ["MCP_ROBOT_ESTOP_GROUP"] = secrets.token_hex(8)
pytest.register_assert_rewrite("tests.support")
pytest_plugins = ["tests.support.overlap"]

# The same examples every time, and no limit on how long one takes: a test must not be flaky.
settings.register_profile(
    "repeatable", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("repeatable")


def pytest_collection_finish():
    """Spares the garbage collector from searching all that the tests have imported, again and again."""
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _own_hub_cache(tmp_path_factory):
    os.environ["HF_HOME"] = str(tmp_path_factory.mktemp("hub cache"))


@pytest.fixture(scope="session")
def untrained(tmp_path_factory):
    """A small ACT for the Panda, as LeRobot itself saves it."""
    from tests.support.checkpoints import make_act

    return make_act(tmp_path_factory.mktemp("untrained"))
