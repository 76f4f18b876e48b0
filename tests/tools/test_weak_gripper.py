"""A gripper that can lift the bottle of 0.4 kg, but not carry it safely."""

import pytest
import yaml

from tests.support.cameras import write
from tests.support.core import CONFIG
from tests.support.in_process import in_process
from tests.support.stack import codes_of
from tests.tools.test_weighing import BOTTLE


def test_a_load_is_put_back_if_no_allowed_grip_holds_it(tmp_path):
    profile = yaml.safe_load((CONFIG / "robots" / "panda.yaml").read_text())
    next(part for part in profile["parts"] if part["kind"] == "gripper").update(max_force=6.0, default_force=6.0)
    robot, scene = write(tmp_path / "weak.yaml", profile), CONFIG / "scenes" / "unprepared.yaml"
    with in_process(tmp_path / "home", robot, scene) as stack:
        stack.agent.do("add_object", **BOTTLE)
        result = stack.agent("submit_task", instruction="put the bottle in the bin", execute=True)
        assert (result["status"], codes_of(result)) == ("failed", {"force_limit"})
        assert "bottle was put down" in result["warnings"][0] and not stack.agent.objects()["bottle"]["held"]
        assert stack.truth("bottle").pose.position == pytest.approx(BOTTLE["position"], abs=0.002)
