"""The command line, where no stack is kept running."""

import fcntl
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
from PIL import Image

from tests.core.history.replay.support import alter_journal
from tests.support.core import CONFIG, ROOT
from tests.support.repeats import OLD_CPU
from tests.support.stack import RUN, command, connect, eventually, mcp_server, processes_of, running


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("mcp", "--robot", "r2d2"), "bundled robots are: panda, quadrotor, so101, talos, talos_dual, tiago, ur5"),
        (("mcp", "--scene", "moon"), "bundled scenes are: bare_desk, desktop, empty, kitchen, pallet, room"),
        (("mcp", "--scene", str(CONFIG / "graph.yaml")), "nodes: There is no such key"),
        (("mcp", "--pace", "nan"), "--pace"),
        (("mcp", "--domain", "300"), "--domain"),
        (("mcp", "--attach"), "no stack is running"),
        (("mcp", "--view"), "needs a screen"),
        (("mcp", "--mode", "hardware", "--pace", "0"), "not for --mode hardware"),
        (("mcp", "--driver", "kuka"), "bundled drivers are: franka, lerobot, universal_robots"),
        (("mcp", "--namespace", "/"), "keeps out of the root"),
        (("mcp", "--attach", "--approve-all"), "takes no rules"),
        (("replay",), "there is no journal"),
        (("demo", "--mode", "hardware"), "does not run in hardware mode"),
        (("demo", "--output", "/no/such/folder/a.gif"), "--output"),
    ],
)
def test_bad_options_are_named_and_start_nothing(tmp_path, arguments, cause):
    result = command(tmp_path, *arguments, DISPLAY="", WAYLAND_DISPLAY="")
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr and "Traceback" not in result.stderr
    assert not processes_of(tmp_path)


def test_the_emergency_stop_can_be_set_and_cleared_without_a_stack(tmp_path):
    assert command(tmp_path, "arm").returncode == 1
    assert "latched (guard open)" in command(tmp_path, "estop", "guard open").stdout
    assert "clear" in command(tmp_path, "reset").stdout


@pytest.mark.long
def test_the_demo_shows_all_that_it_should_saves_an_animation_and_can_be_replayed(tmp_path):
    result = command(tmp_path, "demo")
    assert result.returncode == 0, result.stderr
    assert all(
        part in result.stdout for part in ("3 beads are measured inside", "the same id", "150 N is over the limit")
    )
    assert result.stdout.count("It presses with") == 2 and "Home again" in result.stdout
    assert Image.open(tmp_path / "demo.gif").n_frames > 2
    assert not processes_of(tmp_path)

    replayed = command(tmp_path, "replay", **OLD_CPU)
    assert replayed.returncode == 0 and replayed.stdout.endswith("0 different, 0 not replayed\n"), replayed
    assert {line.split()[0] for line in replayed.stdout.splitlines() if ": the same" in line} >= {"plan", "controller"}
    alter_journal(tmp_path, "plans", "plan", "chunks.-1.trajectory.positions.30", lambda angle: angle + 1e-12)
    replayed = command(tmp_path, "replay")
    assert replayed.returncode == 1 and replayed.stdout.count("DIFFERS first in the mapper") == 1
    assert "The code, the profile and the platform are as recorded." in replayed.stdout


@pytest.mark.long
def test_without_opengl_only_the_camera_is_unavailable(tmp_path):
    result = command(tmp_path, "demo", "--mode", "kinematic", "--pace", "0", MUJOCO_GL="disable")
    assert result.returncode == 0, result.stderr
    assert "Camera front is unavailable" in result.stdout
    assert Image.open(tmp_path / "demo.gif").size == (600, 600)


@pytest.mark.long
def test_the_demo_fails_when_what_it_shows_does_not_happen(tmp_path):
    result = command(tmp_path, "demo", "--mode", "kinematic", "--scene", "empty")
    assert result.returncode == 1 and "no object 'cube'" in result.stderr


@pytest.mark.long
def test_view_opens_a_window_and_it_ends_with_the_stack(tmp_path, screen):
    display, pixels = screen
    with running(tmp_path / "home", "--view", "--mode", "kinematic", DISPLAY=display) as stack:
        eventually(lambda: len(set(pixels().tobytes())) > 100, "the scene on the screen")
        stack.agent.task("pick up the cube")
    eventually(lambda: not processes_of(tmp_path / "home"), "every process to end")


@pytest.mark.long
def test_initialize_is_answered_while_the_stack_cannot_start_yet(tmp_path):
    def freeze_the_world():
        def found():
            with suppress(psutil.NoSuchProcess):
                return [p for p in processes_of(tmp_path) if any(word.endswith("/world") for word in p.cmdline())]

        node = eventually(found, "the world node")[0]
        node.suspend()
        return node

    with ThreadPoolExecutor() as beside:
        frozen = beside.submit(freeze_the_world)
        with connect(mcp_server(tmp_path, "--mode", "kinematic")) as agent:
            world, early = frozen.result(), agent.begin("get_status")
            assert agent.portal.call(agent.client.list_tools).tools and not early.done()
            world.resume()
            assert early.result().structured_content["state"] == "idle"


def test_a_reader_that_leaves_causes_no_traceback():
    with subprocess.Popen([RUN, "schema", "robot"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_set_up_is_skipped_when_nothing_changed():
    result = subprocess.run([RUN, "--version"], capture_output=True, text=True, check=True)
    assert (result.stdout, result.stderr) == ("mcp-robot 0.2.0\n", "")


def test_set_up_names_what_it_cannot_install_and_waits_for_another_set_up(tmp_path):
    checkout, tools = tmp_path / "checkout", tmp_path / "bin"
    shutil.copytree(ROOT, checkout, symlinks=True, ignore=shutil.ignore_patterns(".*", "tests", "__pycache__"))
    tools.mkdir()
    for tool in (
        "bash",
        "cat",
        "dirname",
        "find",
        "flock",
        "id",
        "mkdir",
        "readlink",
        "rm",
        "sha256sum",
        "sort",
        "touch",
        "uname",
        "xargs",
    ):
        (tools / tool).symlink_to(shutil.which(tool))
    (checkout / ".workspace").mkdir()
    with (checkout / ".workspace" / "setup.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        run = subprocess.Popen(
            [checkout / "run", "demo"],
            env={"PATH": str(tools)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        assert "waiting for another set-up" in run.stderr.readline()
    output, errors = run.communicate(timeout=60)
    assert (run.returncode, output) == (1, "")
    assert "sudo apt-get install g++ make cmake" in errors
