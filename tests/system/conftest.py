import shutil
import subprocess
from contextlib import ExitStack

import numpy as np
import pytest

from mcp_robot.contracts.calls import Control
from mcp_robot.stack import endpoints
from tests.support.hardware import PATIENT, OnATwin, on_a_twin, restore
from tests.support.overlap import sharers_of
from tests.support.stack import running

# Modules with the same OPTIONS run one after another, and share the one stack that is kept here.
_shared, _until_its_last_test = {}, ExitStack()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item, nextitem):
    """Ends a shared stack after its last test, as even an idle one takes processor time from the rest."""
    try:
        return (yield)
    finally:
        if nextitem is None or sharers_of(item) != sharers_of(nextitem):
            _until_its_last_test.close()


@pytest.fixture(scope="session")
def stack_with(tmp_path_factory):
    """The home's name has a blank and an accent on purpose."""

    def start(options):
        home = tmp_path_factory.mktemp("hôme of")
        if isinstance(options, OnATwin):
            return on_a_twin(home, options.robot(home), options.twin, PATIENT)
        return running(home, *options)

    def shared(options):
        if options not in _shared:
            _until_its_last_test.close()
            _shared[options] = _until_its_last_test.enter_context(start(options))
            _until_its_last_test.callback(_shared.clear)
        return _shared[options]

    with _until_its_last_test:
        yield shared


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
