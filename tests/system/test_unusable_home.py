"""A home folder that is read-only, full or deleted gives a message with the cause, and holds up no stop."""

import shutil
from contextlib import ExitStack

import psutil
import pytest

from mcp_robot.history.journal import FILE_NAME, Journal
from mcp_robot_bringup.home import Home
from tests.support.disk import CAUSES, UNPRIVILEGED, command_on, full_disk, read_only
from tests.support.stack import RUN, codes_of, command, eventually, processes_of
from tests.support.wire import long_motion, wired


@pytest.mark.parametrize(
    ("disk", "words"),
    [
        ("read-only", "estop"),
        ("read-only", "mcp"),
        ("full", "mcp"),
        *(
            pytest.param(disk, words, marks=pytest.mark.long)
            for disk, commands in (
                ("read-only", ("up --port 0", "status", "approve")),
                ("full", ("up --port 0", "twin --robot so101 --driver lerobot")),
            )
            for words in commands
        ),
    ],
)
def test_a_command_that_cannot_write_says_why(tmp_path, disk, words):
    Home(tmp_path)
    result = command_on(disk, tmp_path, *words.split())
    assert result.returncode in (1, 2) and "Traceback" not in result.stderr, result.stderr
    assert CAUSES[disk] in result.stderr and str(tmp_path) in result.stderr
    assert not processes_of(tmp_path)


@pytest.mark.long
def test_a_read_only_home_can_be_read_and_its_latch_stays(tmp_path):
    Journal(tmp_path / FILE_NAME).close()
    command(tmp_path, "estop")
    command(tmp_path, "status")
    history = command_on("read-only", tmp_path, "history")
    assert history.stdout.startswith("Nothing has run"), history.stderr
    result = command_on("read-only", tmp_path, "reset")
    assert result.returncode == 1 and "stays latched" in result.stderr and CAUSES["read-only"] in result.stderr


def _moving(wire):
    wire.send(*long_motion("move", [0.0]))
    eventually(lambda: wire("get_joint_state")["positions"]["panda_joint1"] > 0.01, "the arm to move")


@pytest.mark.long
def test_a_stack_that_can_write_nothing_still_stops_and_latches_in_memory(tmp_path):
    with wired(tmp_path, *UNPRIVILEGED, RUN, "mcp") as wire, ExitStack() as trouble:
        _moving(wire)
        trouble.enter_context(read_only(tmp_path))
        for process in processes_of(tmp_path):
            trouble.enter_context(full_disk(process.pid))
        stopped = wire("emergency_stop")
        assert stopped["status"] == "stopped" and CAUSES["read-only"] in stopped["message"]
        assert not (tmp_path / "emergency_stop").exists() and wire("get_status")["state"] == "estopped"
        assert wire("get_joint_state")["positions"] == stopped["state"]["positions"]
        assert wire("stop")["status"] == "stopped"


@pytest.mark.long
def test_a_stack_whose_home_is_deleted_ends_and_says_so(tmp_path):
    with wired(home := tmp_path / "home", RUN, "mcp") as wire:
        _moving(wire)
        shutil.rmtree(home)
        eventually(lambda: processes_of(home) == [psutil.Process(wire.process.pid)], "the nodes to end")
        for refused in (wire("set_gripper", width=0.0), wire("stop")):
            assert codes_of(refused) == {"unavailable"} and "has been deleted" in refused["violations"][0]["message"]
    assert wire.process.returncode == 0
