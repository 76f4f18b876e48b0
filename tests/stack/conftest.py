import pytest

from mcp_robot.contracts.calls import Control
from mcp_robot_nodes.common import endpoints
from tests.support.stack import running


@pytest.fixture(scope="module")
def module_stack(request, tmp_path_factory):
    """One stack for a module, started with its OPTIONS. The home's name has a blank and an accent on purpose."""
    with running(tmp_path_factory.mktemp("hôme of"), *request.module.OPTIONS) as stack:
        yield stack


@pytest.fixture
def stack(module_stack):
    """That stack, armed and back at its start."""
    module_stack.agent("stop")
    module_stack.ros.call(endpoints.RESET, Control())
    module_stack.agent.do("reset_scene")
    return module_stack


@pytest.fixture
def agent(stack):
    return stack.agent
