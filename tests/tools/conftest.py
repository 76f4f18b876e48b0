import pytest

from mcp_robot.contracts.calls import Control
from mcp_robot.stack import endpoints
from tests.support.in_process import in_process


@pytest.fixture(scope="module")
def module_stack(request, tmp_path_factory):
    """The module's SETTINGS, if it has any, are the keywords of `in_process`."""
    with in_process(tmp_path_factory.mktemp("hôme of"), **getattr(request.module, "SETTINGS", {})) as stack:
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
