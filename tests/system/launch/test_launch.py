"""launch_testing's pytest plug-in fails on this pytest, so its own runner is used."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.core import ROOT
from tests.support.needs import needs
from tests.support.stack import environment, eventually, processes_of


# Not `launch`, which the folder of that name would pass for.
@needs("launch_testing")
@pytest.mark.wall_clock
@pytest.mark.parametrize(("name", "tests"), [("sim", 5), ("robot", 4)])
def test_the_launch_file(tmp_path, name, tests):
    runner = "import sys; from launch_testing.launch_test import main; sys.exit(main())"
    result = subprocess.run(
        [sys.executable, "-c", runner, str(Path(__file__).with_name(f"{name}_launch_test.py"))],
        cwd=ROOT,
        env=environment(tmp_path, ROS_LOG_DIR=str(tmp_path / "ros")),
        capture_output=True,
        text=True,
        timeout=280,
    )
    assert result.returncode == 0, result.stdout[-6000:] + result.stderr[-6000:]
    assert f"Ran {tests} tests" in result.stderr + result.stdout
    eventually(lambda: not processes_of(tmp_path), "every process to end")
