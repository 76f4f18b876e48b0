"""The tool's speed and its workspace."""

import numpy as np
import pytest
import yaml

from mcp_robot.description.collision_loader import load_collision_model
from mcp_robot.description.robot_loader import LoadedRobot
from tests.core.safety.checks.support import judge, margin, only, posture_at, turned
from tests.support.core import CONFIG, READY


def test_legal_joint_speeds_can_make_the_tool_too_fast(panda):
    far = posture_at(panda, 0.8, 0.0, 0.15)
    violation = only(judge(panda, [0, 1.4], [turned(far, j1=-1), turned(far, j1=1)]), "tool_speed_limit")
    assert violation.value == pytest.approx(0.8 * 1.5 * 2 / 1.4, rel=1e-3)
    assert not judge(panda, [0, 1.4 * violation.slow_by], [turned(far, j1=-1), turned(far, j1=1)]).violations


@pytest.fixture
def fenced(tmp_path):
    profile = yaml.safe_load((CONFIG / "robots" / "panda.yaml").read_text())
    profile["parts"][0]["workspace"]["upper"][1] = 0.25
    (tmp_path / "fenced.yaml").write_text(yaml.safe_dump(profile))
    return load_collision_model(LoadedRobot(tmp_path / "fenced.yaml", exact=True))


def test_the_tool_may_not_leave_the_workspace_between_waypoints(fenced):
    assert margin(judge(fenced, [0, 3], [READY, turned(j1=0.8)]), "workspace").value == pytest.approx(0.029, abs=0.001)
    violation = only(judge(fenced, [0, 4], [READY, turned(j1=2.6)]), "workspace")
    assert violation.value == pytest.approx(0.307, abs=0.001)


def test_a_tool_outside_the_workspace_may_come_back_but_not_go_further(fenced):
    outside = turned(j1=np.pi / 3)
    assert not judge(fenced, [0, 3], [outside, READY]).violations
    only(judge(fenced, [0, 3], [outside, turned(outside, j1=0.1)]), "workspace")
    only(judge(fenced, [0, 3], [outside, turned(outside, j1=0.0001)]), "workspace")
