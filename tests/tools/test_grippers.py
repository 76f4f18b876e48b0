"""Grippers other than the Panda's own, judged by the simulator."""

import pytest
import yaml

from tests.harness.jobs.job import TABLE, loose
from tests.support.cameras import write
from tests.support.core import CONFIG
from tests.support.in_process import in_process
from tests.support.stack import codes_of


def test_no_grip_counts_as_gentler_than_the_gripper_can_be(tmp_path):
    profile = yaml.safe_load((CONFIG / "robots" / "panda.yaml").read_text())
    next(part for part in profile["parts"] if part["kind"] == "gripper").update(min_force=20.0)
    with in_process(tmp_path / "home", write(tmp_path / "firm.yaml", profile)) as stack:
        refused = stack.agent("submit_task", instruction="pick up the egg", execute=True)
        assert codes_of(refused) == {"force_limit"} and refused["violations"][0]["value"] == 20.0
        assert stack.twin().goals == 0
        stack.agent.task("pick up the cube with 5 N")
        assert stack.truth("cube").robot_force == pytest.approx(2 * 20.0, rel=0.05)


@pytest.mark.parametrize("radius", [0.027, 0.0283, 0.0315])
def test_a_linkage_holds_a_can_without_chatter(tmp_path, radius):
    can = loose("can", "cylinder", (0.12, radius), 0.5, 0.0, mass=0.36, max_tilt=0.25)
    scene = write(tmp_path / "scene.yaml", {"format": 1, "objects": [TABLE, can]})
    with in_process(tmp_path / "home", "ur5_pal", scene) as stack:
        stack.agent.task("pick up the can")
        assert stack.truth("can").pose.position[2] > 0.15
