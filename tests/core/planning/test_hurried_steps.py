"""Steps that a hurried person gives. Each is done as it was meant, or refused with a repair that works."""

import re

import numpy as np
import pytest

import mcp_robot
from mcp_robot.contracts.planning import Subgoal
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.planning.planner import plan_actions
from mcp_robot.planning.skills.base import PlanningContext
from mcp_robot.planning.skills.pour import Pour
from tests.core.safety.checks.support import TABLE
from tests.support.core import after_plan, bodies_of, plan_of, snapshot_of, thing

CUBE = thing("cube", "box", (0.04, 0.04, 0.04), (0.45, -0.1, 0.02), graspable=True)


def planned(task, *objects):
    return plan_of(bodies_of(), snapshot_of(bodies_of(), [TABLE, *objects]), task)


def why_not(task, *objects):
    with pytest.raises(Refusal) as refused:
        planned(task, *objects)
    return refused.value.violations[0].message


def test_the_lift_that_a_refusal_offers_can_be_made():
    message = why_not({"skill": "pick", "object": "cube", "lift": 1.5}, CUBE)
    offered = float(re.search(r"room for a lift of ([\d.]+) m", message)[1])
    plan = planned({"skill": "pick", "object": "cube", "lift": offered}, CUBE)
    assert plan.chunks[-1].tool_goal[2] == pytest.approx(0.02 + offered, abs=0.01)


def test_after_a_pour_the_cup_is_put_down_beside_the_bowl():
    cup = thing("cup", "cylinder", (0.08, 0.03), (0.55, 0.1, 0.04), wall=0.004, graspable=True)
    bowl = thing("bowl", "cylinder", (0.05, 0.09), (0.45, 0.3, 0.025), wall=0.005)
    placement = planned("pour the cup into the bowl, then put it down", cup, bowl).chunks[-1].action.placement
    assert (placement.relation, placement.target) == ("on", "table")


def test_an_orientation_in_which_nothing_rests_is_refused_with_one_that_serves():
    step = {"skill": "place", "object": "cube"}
    message = why_not(step | {"orientation": (0.0, np.sin(0.3), 0.0, np.cos(0.3))}, CUBE)
    offered = tuple(map(float, re.search(r"it rests is \[(.*)\]", message)[1].split(",")))
    assert planned(step | {"orientation": offered}, CUBE).chunks[-1].action.placement


def test_a_pick_names_an_overlap_and_a_hand_that_points_up():
    sunk = CUBE.but(pose=CUBE.pose.but(position=(0.45, -0.1, -0.015)))
    assert "sunk into table by 0.0350 m" in why_not("pick up the cube", sunk)
    assert "would point upwards" in why_not({"skill": "pick", "object": "cube", "approach": (0.0, 0.0, 1.0)}, CUBE)


@pytest.mark.parametrize(("keys", "advice"), [({"yaw": 90}, "that is 1.5708"), ({"postion": [0.4, 0]}, "'position'")])
def test_degrees_and_a_misspelt_key_are_named(keys, advice):
    scene = mcp_robot.load_scene("tabletop", robot := mcp_robot.load_robot("panda"))
    with pytest.raises(Refusal, match=advice):
        mcp_robot.plan(robot, scene, [{"skill": "place", "object": "cube", **keys}])


def test_a_search_ends_at_once_when_nobody_waits_for_it():
    calls = []

    def checkpoint():
        calls.append(None)
        raise refusal("unavailable", "It was cancelled.")

    steps = Subgoal(skill="pick", object="cube"), Subgoal(skill="place", object="cube", upright=True)
    with pytest.raises(Refusal, match="cancelled"):
        plan_actions(bodies_of(), steps, snapshot_of(bodies_of(), [TABLE, CUBE]), 0.5, checkpoint=checkpoint)
    assert len(calls) == 1


@pytest.mark.parametrize(("x", "cause"), [(0.7, "cannot reach"), (0.2, "too few joints")])
def test_an_arm_of_five_joints_is_blamed_only_for_a_pour_that_is_in_reach(x, cause):
    cup = thing("cup", "cylinder", (0.06, 0.016), (0.3, -0.05, 0.03), wall=0.002, graspable=True, mass=0.02)
    bowl = thing("bowl", "cylinder", (0.03, 0.06), (x, 0.15, 0.015), wall=0.003)
    bodies, pick = bodies_of("so101"), {"skill": "pick", "object": "cup", "approach": (0.3, -0.05, -0.15)}
    holding = after_plan(bodies, plan_of(bodies, snapshot_of(bodies, [TABLE, cup, bowl]), pick))
    with pytest.raises(Refusal, match=cause):
        next(Pour().options(PlanningContext(bodies, holding, 0.5), Subgoal(skill="pour", object="cup", target="bowl")))
