"""A pytest plug-in that says which tests may run at the same time, under pytest-xdist."""

import fcntl
import os
import subprocess
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest

# Workers begin with the slowest folders, so that the quick tests fill the gaps at the end.
_SLOWEST_FIRST = ("system", "lerobot", "tools")


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers():
    """Adds a worker for the robots that run by the wall clock, as those tests mostly wait."""
    return (yield) + _is_real_time_permitted()


def pytest_configure(config):
    """Gives each worker ROS domains of its own, so that stacks which run together never meet."""
    if worker := getattr(config, "workerinput", None):
        from mcp_robot_bringup.network import DOMAINS_VARIABLE, simulation_domains

        domains = simulation_domains()
        share = len(domains) // worker["workercount"]
        first = domains[share * int(worker["workerid"].removeprefix("gw"))]
        os.environ[DOMAINS_VARIABLE] = f"{first}-{first + share - 1}"


def _shared_stack_of(item):
    """Names the stack that a test shares with others through its module's OPTIONS. Empty if there is none."""
    options = getattr(getattr(item, "module", None), "OPTIONS", None)
    if options is None:
        return ""
    return " ".join(["stack", *map(str, options)]) if isinstance(options, tuple) else item.module.__name__


def sharers_of(item):
    """Names the tests that may use the same stack: those with its OPTIONS, or else the rest of its module."""
    return _shared_stack_of(item) or item.module.__name__


def _is_by_the_wall_clock(item):
    return any(item.get_closest_marker(name) for name in ("wall_clock", "alone"))


def _group_of(item):
    """One worker runs a whole group. So no two robots run by the wall clock at once, and fixtures are made once."""
    return "wall_clock" if _is_by_the_wall_clock(item) else sharers_of(item)


def _turn_of(item):
    folder = item.path.relative_to(Path(__file__).parents[1]).parts[0]
    return (
        not item.get_closest_marker("alone"),
        not _is_by_the_wall_clock(item),
        (*_SLOWEST_FIRST, folder).index(folder),
        _shared_stack_of(item),
    )


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(pytest.mark.xdist_group(_group_of(item)))
    yield
    items.sort(key=_turn_of)


@cache
def _is_real_time_permitted():
    return subprocess.run(["chrt", "--fifo", "1", "true"], capture_output=True, check=False).returncode == 0


@contextmanager
def _machine(folder, for_itself):
    """Holds a lock on the machine. The queue keeps those who share it from passing one who waits to have it alone."""
    with (folder / "machine.lock").open("w") as machine:
        with (folder / "queue.lock").open("w") as queue:
            fcntl.flock(queue, fcntl.LOCK_EX)
            fcntl.flock(machine, fcntl.LOCK_EX if for_itself else fcntl.LOCK_SH)
        yield


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_protocol(item):
    """Without real-time scheduling, a robot that runs by the wall clock cannot keep its deadlines beside other work."""
    if not hasattr(item.config, "workerinput"):
        return (yield)
    alone = item.get_closest_marker("alone") or (_is_by_the_wall_clock(item) and not _is_real_time_permitted())
    with _machine(Path(item.config.option.basetemp).parent, alone):
        return (yield)
