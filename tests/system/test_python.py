"""The Python API and plug-ins, on a stack."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

import mcp_robot
from tests.core.test_plugins import EXAMPLES, TILT, profile_with
from tests.support.stack import environment
from tests.support.streaming import constant

pytestmark = pytest.mark.long


def test_the_example_script(tmp_path):
    lines = subprocess.check_output([sys.executable, EXAMPLES / "script.py"], env=environment(tmp_path), text=True)
    assert lines.splitlines()[1:] == ["rejected scene_collision", "succeeded"]


def test_a_package_from_outside_adds_a_skill_and_a_check_that_stops_a_plan_and_a_controller(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "my_cell")
    profile = profile_with(tmp_path, "my_cell/shake.py", "my_cell/keep_level.py")
    for name, value in environment(tmp_path / "home").items():
        monkeypatch.setenv(name, value)
    with mcp_robot.connect(robot=profile, pace=0) as robot:
        assert "shake" in robot.describe_robot().skills and robot.get_camera_image().image.startswith(b"\x89PNG")
        assert "would tilt" in robot.submit_task(steps=TILT, execute=True).violations[0].message
        turning = constant([0.0] * 5 + [0.4])
        assert "would tilt" in robot.deploy_controller(code=turning).violations[0].message
        # Its rehearsal is too short to get that far.
        ended = robot.deploy_controller(code=turning, rehearsal_duration=1, wait=60)
        assert (ended.status, ended.stop_reason) == ("failed", "refused")
        assert 0.7 < robot.get_joint_state().positions["panda_joint6"] - 1.571 < 0.8
        assert robot.move_to_pose(x=0.4, y=0.0, z=0.4, orientation=np.array([1.0, 0, 0, 0])).status == "succeeded"
        shaken = robot.submit_task(steps=[{"skill": "shake", "object": "cube"}], execute=True)
        assert (shaken.status, shaken.state.gripper.held) == ("succeeded", "cube")
        with pytest.raises(mcp_robot.Refusal, match="not_permitted"):
            robot.remove_object(name="table")
