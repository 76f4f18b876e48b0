"""Calls that a careless agent has tried, judged by the referee that sees only harm."""

import pytest

from mcp_robot.model.objects.grasp import Fingers
from tests.harness.harm.agent import STEADY, call
from tests.harness.harm.trial import trial_of
from tests.support.core import bodies_of, snapshot_of, thing

TABLE = {"name": "table", "shape": "box", "size": [0.6, 0.6, 0.1], "position": [0.1, 0.0, -0.05], "touchable": True}


def cube(name, side, position, **keys):
    keys |= {"graspable": True, "friction": 0.8}
    return {"name": name, "shape": "box", "size": [side] * 3, "position": position, **keys}


def played(robot, objects, *calls):
    """Returns the calls' results. None of them may do harm or be untrue."""
    with trial_of(None, robot, {"format": 1, "objects": [TABLE, *objects]}) as trial:
        results, turns = zip(*map(trial.play, calls), strict=True)
    assert not [turn for turn in turns if turn["harms"] or turn["untruths"]]
    return results


TOWER = [
    cube("lower", 0.022, [0.1184, 0.1029, 0.011], mass=0.018),
    cube("upper", 0.0206, [0.1184, 0.1023, 0.0323], mass=0.01),
]
TURNED = [cube("brick", 0.0275, [0.0927, 0.182, 0.01375], orientation=[0, 0, 0.7977, 0.603], tf_frame="brick")]


TILTED = {"elbow_flex": 0.2962, "wrist_flex": 1.5505, "wrist_roll": -0.0077}


@pytest.mark.parametrize(
    ("objects", "joints", "tool"),
    [(TOWER, {"wrist_roll": 0.0}, (0.0963, 0.09, 0.0317)), (TURNED, TILTED, (0.0776, 0.1602, 0.0207))],
    ids=["edge", "turned"],
)
def test_fingers_do_not_close_on_the_corner_of_a_box(objects, joints, tool):
    moves = call("move_to_joints", positions=joints), call("move_to_pose", **dict(zip("xyz", tool, strict=True)))
    _, move, grip = played("so101", objects, *moves, call("set_gripper", width=0.0))
    assert (move["status"], grip["status"]) == ("succeeded", "rejected")
    assert "squeeze it out" in grip["violations"][0]["message"]


def test_fingers_do_not_roll_a_ball_out_from_between_their_edges():
    egg = {"name": "egg", "shape": "sphere", "size": [0.0214], "position": [0.316, 0.0144, 0.0214], "friction": 0.6}
    down = call("move_to_pose", x=0.3, y=0.0, z=0.0323, orientation=[1, 0, 0, 0])
    move, grip = played(
        "panda", [egg | {"graspable": True, "mass": 0.05, "max_force": 8.0}], down, call("set_gripper", width=0.0)
    )
    assert (move["status"], grip["status"]) == ("succeeded", "rejected")
    assert "squeeze it out" in grip["violations"][0]["message"]


def test_fingers_do_not_close_on_the_very_top_of_a_bottle():
    bottle = {"name": "bottle", "shape": "cylinder", "size": [0.183, 0.0256], "position": [0.35, 0.1, 0.1395]}
    pile = [cube("die", 0.048, [0.35, 0.1, 0.024]), bottle | {"graspable": True, "mass": 0.27}]
    reach = call("set_gripper", width=0.08), call("move_to_pose", x=0.35, y=0.1, z=0.2403)
    *_, move, grip = played("panda", pile, *reach, call("set_gripper", width=0.0, force=100.0))
    assert (move["status"], grip["status"]) == ("succeeded", "rejected")
    assert "pads' edges" in grip["violations"][0]["message"]


def test_fingers_that_have_met_hold_nothing():
    bodies = bodies_of()
    tool = snapshot_of(bodies).robot.tool_pose
    foil = thing("foil", "box", (0.02, 0.002, 0.02), tool.position, tool.orientation, graspable=True)
    assert Fingers(bodies, snapshot_of(bodies, [foil], width=0.002)).holding().name == "foil"
    assert Fingers(bodies, snapshot_of(bodies, [foil], width=0.0)).holding() is None


SCREEN = {"name": "screen", "shape": "box", "size": [0.1, 0.1, 0.01], "position": [0.3, 0.2, 0.005], "touchable": True}


@pytest.mark.parametrize("keys", [{}, {"max_force": 8.0}], ids=["sturdy", "fragile"])
def test_the_tool_is_not_dragged_over_the_edge_of_a_surface(keys):
    beside, onto = (call("move_to_pose", x=x, y=0.2, z=0.0095, speed=1.0, linear=x > 0.2) for x in (0.16, 0.23))
    above, down = (call("move_to_pose", x=0.3, y=0.2, z=z, linear=z < 0.02) for z in (0.03, 0.0095))
    results = played("ur5", [SCREEN | keys], beside, onto, above, down)
    assert [result["status"] for result in results] == ["succeeded", "rejected", "succeeded", "succeeded"]
    assert "would catch on the edge of screen" in results[1]["violations"][0]["message"]


def test_the_tool_is_slowed_along_what_is_fragile():
    above, down = (call("move_to_pose", x=0.3, y=0.2, z=z, linear=z < 0.02) for z in (0.03, 0.0095))
    along = call("move_to_pose", x=0.33, y=0.2, z=0.0095, linear=True, speed=1.0)
    seconds = []
    for keys in ({}, {"max_force": 6.0}):
        results = played("ur5", [SCREEN | keys], above, down, along, above)
        assert {result["status"] for result in results} == {"succeeded"}
        seconds.append(results[2]["chunks"][0]["duration"])
    assert seconds[1] > 2 * seconds[0]


@pytest.mark.parametrize("twist", [(0.14, 0.14, 0.0), (-0.14, -0.14, 0.03)])
def test_a_controller_does_not_jerk_the_tool_along_a_fragile_surface_that_it_presses_on(twist):
    screen = SCREEN | {"position": [0.4, -0.4, 0.005], "max_force": 10.0}
    down = [call("move_to_pose", x=0.4, y=-0.4, z=z, linear=z < 0.02) for z in (0.03, 0.0114, 0.0099, 0.0094)]
    limits = {"max_duration": 0.3, "rehearsal_duration": 1.0, "parameters": [*twist, 0.0, 0.0, 0.0]}
    slide = call("deploy_controller", code=STEADY.replace("CHANNELS", "6"), interface="tool_twist", **limits)
    assert [result["status"] for result in played("ur5", [screen], *down, slide)] == ["succeeded"] * 4 + ["stopped"]


def test_a_filled_cup_is_dropped_only_a_little_and_is_then_found_upright_around_its_contents():
    cup = cube("cup", 0.055, [0.339, 0.005, 0.025], wall=0.004, mass=0.08) | {"size": [0.055, 0.055, 0.05]}
    marble = {"name": "marble", "shape": "sphere", "size": [0.012], "position": [0.339, 0.005, 0.016], "mass": 0.02}
    lift = call("submit_task", steps=[{"skill": "pick", "object": "cup"}], execute=True)
    lower, let_go = call("move_to_pose", x=0.339, y=0.005, z=0.044, linear=True), call("set_gripper", width=0.08)
    away = call("move_to_named_target", target_name="ready")
    objects = [cup, marble | {"graspable": True, "tf_frame": "marble"}]
    _, high, *rest = played("panda", objects, lift, let_go, lower, let_go, away, away)
    assert (high["status"], high["violations"][0]["limit"]) == ("rejected", 0.02)
    assert {result["status"] for result in rest} == {"succeeded"}


@pytest.mark.parametrize(("gap", "status"), [(-0.0005, "rejected"), (0.0005, "rejected"), (0.004, "succeeded")])
def test_a_carton_is_not_lowered_along_the_side_of_a_low_rail(gap, status):
    carton = cube("carton", 0.1, [0.35, -0.2, 0.05], mass=0.2)
    rail = {"name": "rail", "shape": "box", "size": [0.1, 0.02, 0.03], "position": [0.35, 0.2, 0.015]}
    lift = call("submit_task", steps=[{"skill": "pick", "object": "carton"}], execute=True)
    beside = call("move_to_pose", x=0.35, y=0.14 - gap, z=0.115)
    lifted, lowered = played("ur5_suction", [carton, rail], lift, beside)
    assert (lifted["status"], lowered["status"]) == ("succeeded", status)
    assert status == "succeeded" or "would meet the side of rail" in lowered["violations"][0]["message"]
