"""Tasks of more than one plan: rounds that repeat, and grasps that are tried again."""

import json
import math
from itertools import takewhile

import mujoco
import pytest

from tests.harness.jobs.job import TABLE, fixed, loose
from tests.support.cameras import write
from tests.support.in_process import in_process
from tests.support.stack import codes_of

THERE_AND_BACK = [{"skill": "place", "object": "cube", "position": [0.5, y]} for y in (0.08, -0.05)]


def test_each_round_is_done_and_the_result_stays_short(stack, agent):
    before = stack.twin().goals
    once = agent.do("submit_task", steps=THERE_AND_BACK, execute=True, speed=1.0)
    after = stack.twin().goals
    thrice = agent.do("submit_task", steps=THERE_AND_BACK, execute=True, speed=1.0, repeat=3)
    assert thrice["repetitions"] == 3 and stack.twin().goals - after == 3 * (after - before)
    assert len(json.dumps(thrice)) < 1.2 * len(json.dumps(once))
    assert stack.truth("cube").pose.position == pytest.approx((0.5, -0.05, 0.02), abs=0.003)


def test_a_round_that_is_refused_ends_the_task_and_is_not_counted(stack, agent):
    push = {"skill": "push", "object": "cube", "direction": [1, 0], "distance": 0.1}
    result = agent("submit_task", steps=[push], execute=True, speed=1.0, repeat=9, wait=120)
    assert result["status"] == "failed" and 1 <= result["repetitions"] < 9
    assert stack.truth("cube").pose.position[0] == pytest.approx(0.5 + 0.1 * result["repetitions"], abs=0.02)


def test_a_dry_run_says_that_it_is_of_the_first_round(stack, agent):
    before = stack.twin()
    result = agent("submit_task", steps=THERE_AND_BACK, dry_run=True, repeat=2)
    assert result["status"] == "certified" and "first stage" in result["warnings"][0]
    assert stack.twin() == before


def test_a_missed_grasp_is_tried_again_until_it_holds(tmp_path, monkeypatch):
    with in_process(tmp_path, "ur5_suction") as stack:
        vacuum = stack.simulation.arms[0].vacuum
        update = vacuum.update
        monkeypatch.setattr(vacuum, "update", lambda seconds, _: update(seconds, leaks=vacuum.switchings < 2))
        result = stack.agent.task("put carton_1 on the pallet")
        assert result["warnings"] == ["The hand missed carton_1, which was tried again."]
        assert stack.truth("carton_1").pose.position[2] == pytest.approx(0.07, abs=0.001)


def test_a_grasp_that_always_misses_is_tried_three_times(tmp_path):
    with in_process(tmp_path, "ur5_suction") as stack:
        stack.inject("slip")
        result = stack.agent("submit_task", instruction="pick up carton_1", execute=True)
        assert (result["status"], codes_of(result)) == ("failed", {"grasp_failed"})
        assert stack.simulation.arms[0].vacuum.switchings == 6


def test_a_placement_that_the_real_grasp_does_not_suit_is_planned_anew(tmp_path):
    walls = [fixed(f"wall_{y}", "box", (0.02, 0.4, 0.15), x, 0.25) for y, x in enumerate((0.43, 0.57))]
    scene = {
        "format": 1,
        "complete": True,
        "objects": [TABLE, loose("can", "cylinder", (0.05, 0.02), 0.5, -0.2), *walls],
    }
    with in_process(tmp_path, scene=write(tmp_path / "slot.yaml", scene)) as stack:
        plan = stack.agent("submit_task", steps=[{"skill": "place", "object": "can", "position": [0.5, 0.25]}])
        for chunk in takewhile(lambda chunk: not chunk["summary"].startswith("carry"), plan["chunks"]):
            stack.agent.do("execute_chunk", plan_id=plan["plan_id"], chunk_id=chunk["chunk_id"])
        # The can sinks and spins. The planned move would ram it down, and at the planned yaw the hand hits the walls.
        joint = stack.simulation.data.joint(stack.simulation.model.body("object:can").jntadr[0])
        joint.qpos[2] -= 0.006
        mujoco.mju_quatIntegrate(joint.qpos[3:], [0.0, 0.0, 1.0], math.pi / 2)
        result = stack.agent.do("execute_plan", plan_id=plan["plan_id"])
        assert result["plan_id"] != plan["plan_id"]
        assert stack.truth("can").pose.position == pytest.approx((0.5, 0.25, 0.025), abs=0.003)
