"""The UR5 with a suction cup, in physics."""

import pytest

from tests.harness.harm.meshes import saved
from tests.support.cameras import write
from tests.support.core import CONFIG
from tests.support.in_process import in_process
from tests.support.stack import codes_of

SETTINGS = {"robot": "ur5_suction"}
TABLE = {"name": "table", "shape": "box", "size": [1.6, 1.6, 0.1], "position": [0.3, 0.0, -0.05], "touchable": True}
CARTON = {"name": "carton", "shape": "box", "size": [0.12, 0.16, 0.08], "position": [0.5, 0.0, 0.04], "graspable": True}


def height(stack, name="carton_1"):
    return stack.truth(name).pose.position[2]


def test_a_carton_goes_on_to_the_pallet(stack, agent):
    agent.task("put carton_1 on the pallet")
    assert height(stack) == pytest.approx(0.07, abs=0.001) and not agent.objects()["carton_1"]["held"]


def test_the_vacuum_is_not_switched_on_in_mid_air(stack, agent):
    before, result = stack.twin(), agent("set_gripper", width=0.0)
    assert codes_of(result) == {"not_permitted"} and "is on nothing" in result["violations"][0]["message"]
    assert stack.twin() == before


def test_a_carton_is_not_let_fall(stack, agent):
    agent.do("submit_task", steps=[{"skill": "pick", "object": "carton_1", "lift": 0.15}], execute=True)
    assert codes_of(agent("set_gripper", width=0.05)) == {"unsupported"}
    agent("stop")
    assert height(stack) > 0.18 and agent.objects()["carton_1"]["held"]


def test_a_carton_is_not_dragged_along_the_table(stack, agent):
    agent.do("move_to_pose", x=0.42, y=-0.18, z=0.083)
    agent.do("set_gripper", width=0.0)
    refused = agent("move_to_pose", x=0.42, y=-0.1, z=0.083, linear=True)
    assert codes_of(refused) == {"force_limit"} and "Lift it clear" in refused["violations"][0]["message"]
    agent.do("move_to_pose", x=0.42, y=-0.18, z=0.09, linear=True)
    agent.do("move_to_pose", x=0.42, y=-0.1, z=0.09, linear=True)


def test_a_thin_thing_is_not_taken_for_the_carton_that_it_is_put_on(tmp_path):
    sheet = CARTON | {"name": "sheet", "size": [0.1, 0.1, 0.003], "position": [0.5, 0.25, 0.0015]}
    scene = write(tmp_path / "scene.yaml", {"format": 1, "objects": [TABLE, CARTON, sheet]})
    with in_process(tmp_path / "home", "ur5_suction", scene) as stack:
        stack.agent.task("put the sheet on the carton")
        assert height(stack, "sheet") == pytest.approx(0.0815, abs=0.0005)


def test_nothing_is_put_on_a_thing_that_can_roll(tmp_path):
    lemon = {"name": "lemon", "shape": "mesh", "mesh": saved("lemon", tmp_path).name, "position": [0.5, 0.25, 0.0]}
    scene = write(tmp_path / "scene.yaml", {"format": 1, "objects": [TABLE, CARTON, lemon | {"graspable": True}]})
    with in_process(tmp_path / "home", "ur5_suction", scene) as stack:
        step = {"skill": "place", "object": "carton", "position": [0.5, 0.25]}
        refused = stack.agent("submit_task", steps=[step], execute=True)
        assert codes_of(refused) == {"unsupported"} and "lemon could roll away" in refused["violations"][0]["message"]


def test_a_lost_seal_stops_the_arm(stack, agent):
    agent.task("pick up carton_1")
    stack.inject("slip", after=0.2)
    result = agent("move_to_pose", x=0.5, y=0.3, z=0.3, speed=0.2)
    assert (result["status"], codes_of(result)) == ("failed", {"grasp_failed"})
    assert result["state"]["tool_pose"]["position"][1] < 0.0 and not agent.objects()["carton_1"]["held"]


def test_a_cup_that_leaks_reports_no_grasp_and_is_switched_off(stack, agent):
    stack.inject("slip")
    result = agent("submit_task", instruction="pick up carton_1", execute=True)
    assert (result["status"], codes_of(result)) == ("failed", {"grasp_failed"})
    assert height(stack) == pytest.approx(0.04, abs=0.001) and not stack.simulation.arms[0].vacuum.is_on


@pytest.mark.parametrize(
    ("step", "code"),
    [
        ({"skill": "push", "object": "carton_1", "direction": [1, 0], "distance": 0.05}, "unavailable"),
        ({"skill": "pick", "object": "carton_1", "force": 5.0}, "malformed"),
    ],
)
def test_what_only_fingers_can_do_is_refused(stack, agent, step, code):
    before = stack.twin()
    assert codes_of(agent("submit_task", steps=[step], execute=True)) == {code}
    assert stack.twin() == before


@pytest.mark.parametrize(
    ("changes", "code", "cause"),
    [
        ({"mass": 4.0}, "force_limit", "The cup carries 3.4 kg"),
        ({"max_force": 60.0}, "force_limit", "cannot suck with less"),
        ({"size": [0.04, 0.04, 0.08]}, "unreachable", "flat side that is 0.056 m across"),
        ({"shape": "sphere", "size": [0.04]}, "unreachable", "flat side"),
    ],
)
def test_what_the_cup_cannot_hold_is_refused_with_the_cause(tmp_path, changes, code, cause):
    scene = write(tmp_path / "scene.yaml", {"format": 1, "objects": [TABLE, CARTON | changes]})
    with in_process(tmp_path / "home", "ur5_suction", scene) as stack:
        result = stack.agent("submit_task", instruction="pick up the carton", execute=True)
        assert codes_of(result) == {code} and cause in result["violations"][0]["message"]
        assert stack.twin().goals == 0


def test_it_works_without_physics_too(tmp_path):
    with in_process(tmp_path, "ur5_suction", CONFIG / "scenes" / "pallet.yaml", mode="kinematic") as stack:
        stack.agent.task("put carton_2 on the pallet")
        assert height(stack, "carton_2") == pytest.approx(0.07, abs=0.001)
