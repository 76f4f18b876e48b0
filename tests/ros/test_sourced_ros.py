"""A sourced ROS may bring a Pinocchio that is built for another NumPy."""

import os
import subprocess
import sys
from pathlib import Path

from tests.support.core import ROOT


def test_our_pinocchio_and_its_libraries_come_before_those_of_a_sourced_jazzy(tmp_path):
    ros, workspace = tmp_path / "ros", tmp_path / ".workspace" / "system-ros"
    (ros / "pinocchio").mkdir(parents=True)
    (ros / "pinocchio" / "__init__.py").write_text("raise SystemExit('the sourced Pinocchio was imported')")
    for library in Path(sys.prefix).glob("lib/*/site-packages/cmeel.prefix/lib/lib*.so*"):
        (ros / library.name).write_text("not a library")
    (workspace / "install").mkdir(parents=True)
    (workspace / "install" / "local_setup.sh").touch()
    (workspace / "venv").symlink_to(sys.prefix)
    sourced = dict.fromkeys(("PYTHONPATH", "LD_LIBRARY_PATH", "AMENT_PREFIX_PATH"), str(ros))
    # A workspace on a sourced ROS has no wheels of ROS, which would shuffle the path.
    sourced["_ROS_WHEELS_BOOTSTRAP_COMPLETE"] = "1"
    script = 'source "$0"; enter_workspace; python -c "import pinocchio; print(pinocchio.__file__)"'
    result = subprocess.run(
        ["bash", "-c", script, ROOT / "scripts" / "workspace.sh"],
        env=sourced | {"ROOT": str(tmp_path), "ROS_DISTRO": "jazzy", "PATH": os.environ["PATH"]},
        capture_output=True,
        text=True,
        check=False,
    )
    assert "cmeel.prefix" in result.stdout, result.stderr
