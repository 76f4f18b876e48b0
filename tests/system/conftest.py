import shutil
import subprocess
from contextlib import ExitStack
from functools import lru_cache

import numpy as np
import pytest

from mcp_robot.contracts.calls import Control
from mcp_robot_ros import endpoints
from tests.support.hardware import PATIENT, OnATwin, on_a_twin, restore
from tests.support.stack import running


def pytest_collection_modifyitems(items):
    """Modules with the same OPTIONS share a stack, so they run together. Those that start their own come first."""
    items.sort(key=lambda item: (hasattr(item.module, "OPTIONS"), str(getattr(item.module, "OPTIONS", ""))))


@pytest.fixture(scope="session")
def stack_with(tmp_path_factory):
    """Keeps one stack at a time. The home's name has a blank and an accent on purpose."""
    with ExitStack() as current:

        @lru_cache(maxsize=1)
        def start(options):
            current.close()
            home = tmp_path_factory.mktemp("hôme of")
            if isinstance(options, OnATwin):
                return current.enter_context(on_a_twin(home, options.robot(home), options.twin, PATIENT))
            return current.enter_context(running(home, *options))

        yield start


@pytest.fixture(scope="module")
def module_stack(request, stack_with):
    return stack_with(request.module.OPTIONS)


@pytest.fixture
def stack(request, module_stack):
    """That stack, armed and back at its start."""
    if isinstance(request.module.OPTIONS, OnATwin):
        restore(module_stack)
        return module_stack
    module_stack.agent("stop")
    module_stack.ros.call(endpoints.RESET, Control())
    module_stack.agent.do("reset_scene")
    return module_stack


@pytest.fixture
def agent(stack):
    return stack.agent


@pytest.fixture
def screen(tmp_path):
    """A virtual screen's name, and a function that returns its rows of red, green and blue."""
    if not shutil.which("Xvfb"):
        pytest.skip("Xvfb is not installed")
    arguments = ["Xvfb", "-displayfd", "1", "-screen", "0", "1200x800x24", "-nolisten", "tcp", "-fbdir", tmp_path]

    def pixels():
        return np.fromfile(tmp_path / "Xvfb_screen0", np.uint8)[-1200 * 800 * 4 :].reshape(800, 1200, 4)[..., 2::-1]

    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f":{server.stdout.readline().strip()}", pixels
        finally:
            server.terminate()
