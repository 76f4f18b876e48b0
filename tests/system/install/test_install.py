"""The main job from each kind of install, in a new environment. Each takes minutes, so ./run test leaves them out."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import StdioServerParameters

from mcp_robot import __version__
from tests.support.core import ROOT
from tests.support.stack import connect, is_in_bin, processes_of

pytestmark = pytest.mark.timeout(1800)
OURS = re.compile(r"MCP_ROBOT_|PYTHON|LD_LIBRARY_PATH|AMENT_|CMAKE_|COLCON_|ROS_DISTRO|RMW_|VIRTUAL_ENV|_ROS_")


def run(*words, cwd=None, **extra):
    variables = {name: value for name, value in os.environ.items() if not OURS.match(name)} | extra
    done = subprocess.run(words, env=variables, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
    return done.stdout


def install(kind, folder):
    run(sys._base_executable, "-m", "venv", venv := folder / "an énvironment")
    pins = [
        line.split()[0]
        for name in ("runtime", "ros-wheels")
        for line in (ROOT / "requirements" / f"{name}.txt").open()
        if "==" in line
    ]
    (folder / "pins.txt").write_text("\n".join(pins))
    pip = venv / "bin" / "python", "-m", "pip"
    if kind == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    source = {"wheel": folder.glob("*.whl"), "git": [f"git+{ROOT.as_uri()}"], "editable": ["--editable", ROOT]}[kind]
    run(*pip, "install", "--no-compile", "--constraint", folder / "pins.txt", *source)
    return venv


def another_ros(folder):
    """The variables of a sourced installation, none of whose code may be loaded."""
    (folder / "lib" / "rclpy").mkdir(parents=True)
    (folder / "lib" / "rclpy" / "__init__.py").write_text("raise SystemExit('the sourced rclpy was imported')")
    for name in ("librcl.so", "librmw_fastrtps_cpp.so", "libmcp_robot_interfaces__rosidl_generator_c.so"):
        (folder / "lib" / name).write_text("not a library")
    (folder / "share" / "cell").mkdir(parents=True)
    libraries = dict.fromkeys(("PYTHONPATH", "LD_LIBRARY_PATH"), str(folder / "lib"))
    return libraries | {"ROS_DISTRO": "humble", "AMENT_PREFIX_PATH": str(folder), "RMW_IMPLEMENTATION": "rmw_other"}


@pytest.mark.parametrize("kind", ["wheel", "git", "editable"])
def test_the_main_job_runs_from_any_folder_beside_another_ros(kind, tmp_path):
    command, home = install(kind, tmp_path) / "bin" / "mcp-robot", tmp_path / "home"
    shell = another_ros(tmp_path / "ros") | {"MCP_ROBOT_HOME": str(home), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    assert run(command, "--version", **shell) == f"mcp-robot {__version__}\n"
    assert "inside the bowl" in run(command, "demo", "--pace", "0", cwd=tmp_path, **shell)
    assert not list((tmp_path / "cache" / "mcp-robot").glob("kernels*")), "the kernels had to be compiled"

    server = json.loads(run(command, "config", "--pace", "0", **shell))["mcpServers"]["robot"]
    with connect(StdioServerParameters(**server, cwd="/")) as agent:
        done = agent.task("pick up the cube and put it in the bin")
        assert is_in_bin(agent.objects()["cube"]["position"])
        mapped = {Path(entry.path) for process in processes_of(home) for entry in process.memory_maps()}
        assert any("librcl.so" in path.name for path in mapped)
        # Set-up may have put Python itself into the checkout's workspace.
        assert [path for path in mapped if path.is_relative_to(ROOT) and not path.is_relative_to(sys.base_prefix)] == []
    assert Path(run(command, "show", done["plan_id"], **shell).strip()).is_file()

    ask = """if True:
        from ament_index_python import get_package_share_path
        from mcp_robot_lerobot.install import pinned_version
        print(pinned_version("lerobot"), *get_package_share_path("mcp_robot_bringup").glob("launch/*.py"))"""
    assert "sim.launch.py" in run(command, "python", "-c", ask, **shell)
