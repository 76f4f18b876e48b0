"""Five joints and one moving jaw, through the same tools."""

import pytest

from tests.harness.jobs.job import loose
from tests.harness.jobs.placing import DESK
from tests.support.cameras import write
from tests.support.in_process import in_process
from tests.support.stack import codes_of

SETTINGS = {"robot": "so101"}


def test_it_picks_and_places_in_physics(stack, agent):
    held = agent.task("pick up the cube")["state"]["gripper"]
    assert held["held"] == "cube" and held["force"] == pytest.approx(18.0, abs=0.1)
    assert stack.truth("cube").pose.position[2] > 0.04
    agent.task("put it in the bin")
    assert stack.truth("cube").pose.position == pytest.approx((0.18, 0.12, 0.0155), abs=0.005)
    assert stack.truth("bin").peak_force < 5.0


def test_it_pushes(stack, agent):
    agent.task("push the cube 3 cm left")
    assert stack.truth("cube").pose.position == pytest.approx((0.22, -0.03, 0.0125), abs=0.01)


def test_a_jaw_that_cannot_be_gentle_is_kept_from_what_is_fragile(stack, agent):
    berry = {"shape": "box", "size": [0.02] * 3, "position": [0.22, 0.02, 0.01], "mass": 0.005, "max_force": 2.0}
    agent.do("add_object", name="berry", graspable=True, **berry)
    before, result = stack.twin(), agent("submit_task", instruction="pick up the berry", execute=True)
    assert codes_of(result) == {"force_limit"} and stack.twin() == before
    assert (result["violations"][0]["value"], result["violations"][0]["limit"]) == (18.0, 1.6)


def test_the_hinged_jaw_does_not_tip_a_beaker(tmp_path):
    beaker = loose("beaker", "cylinder", (0.05, 0.0165), 0.173, -0.145, wall=0.002, mass=0.02)
    scene = write(tmp_path / "scene.yaml", {"format": 1, "objects": [DESK, beaker]})
    with in_process(tmp_path / "home", "so101", scene) as stack:
        step = {"skill": "pick", "object": "beaker"}
        refused = stack.agent("submit_task", steps=[step | {"approach": [0, 0, -1]}], execute=True)
        assert codes_of(refused) == {"unsupported"} and "hinged jaw" in refused["violations"][0]["message"]
        assert stack.twin().goals == 0


def test_the_jaw_does_not_close_on_what_it_could_not_feel(tmp_path):
    card = loose("card", "box", (0.08, 0.002, 0.03), 0.2, -0.1, mass=0.005)
    scene = write(tmp_path / "scene.yaml", {"format": 1, "objects": [DESK, card]})
    with in_process(tmp_path / "home", "so101", scene) as stack:
        refused = stack.agent("submit_task", instruction="pick up the card", execute=True)
        assert codes_of(refused) == {"unreachable"} and "nothing under 0.004" in refused["violations"][0]["message"]
