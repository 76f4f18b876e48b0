"""Runs that a stop or a full disk interrupts, in real time and by the twin's own state."""

import pytest

from mcp_robot.history.report.records import latest_runs
from tests.support.disk import full_disk
from tests.support.stack import codes_of, eventually, is_in_bin

OPTIONS = ()


def test_a_stopped_task_goes_on_from_the_measured_state_only_when_it_is_resumed(stack, agent):
    plan = agent("submit_task", instruction="put the cube in the bin", speed=1.0)
    call, names = {"plan_id": plan["plan_id"]}, [chunk["summary"] for chunk in plan["chunks"]]
    run = agent("execute_plan", wait=0, **call)
    eventually(lambda: stack.truth("cube").pose.position[2] > 0.04, "the cube to be lifted")
    agent("stop")
    stopped, goals = agent("wait_for", id=run["id"]), stack.twin().goals
    count = stopped["progress"]["succeeded"]
    assert (stopped["status"], stopped["outcomes"][-1]["summary"]) == ("stopped", names[count])

    agent.do("add_object", name="lid", shape="box", size=[0.2, 0.2, 0.01], position=[0.45, 0.3, 0.056])
    assert agent("execute_plan", resume=True, **call)["status"] == "rejected"
    agent.do("remove_object", name="lid")
    assert agent("execute_plan", resume=True, dry_run=True, **call)["status"] == "certified"
    earlier = agent("execute_plan", **call)
    assert (earlier["status"], earlier["cached"], stack.twin().goals) == ("stopped", True, goals)
    assert "resume: true" in earlier["warnings"][0]

    resumed = agent.do("execute_plan", resume=True, **call)
    assert is_in_bin(stack.truth("cube").pose.position) and not resumed["cached"]
    assert [(o["summary"], o["status"]) for o in resumed["outcomes"]] == [(name, "succeeded") for name in names]
    assert latest_runs(stack.home, 1)[0].task.startswith(f"from step {count + 1} of {len(names)}, {names[count]}")
    goals = stack.twin().goals
    assert agent.do("execute_plan", resume=True, **call)["cached"] and stack.twin().goals == goals


@pytest.mark.parametrize(("turns", "status"), [(1, "succeeded"), (2, "failed")])
def test_a_disk_that_fills_during_a_move_changes_no_result_and_the_retry_moves_nothing(stack, agent, turns, status):
    steps = [{"skill": "wait", "seconds": 0.1}] * (turns - 1)
    steps.insert(0, {"skill": "move_to_pose", "position": [0.3, 0.2, 0.45]})
    call = {"steps": steps, "execute": True, "speed": 0.2, "request_id": "once"}
    orchestrator, run = stack.nodes()["orchestrator"]["pid"], agent.begin("submit_task", **call)
    eventually(lambda: not stack.is_at_rest(), "the arm to move")
    with full_disk(orchestrator):
        result, goals = run.result().structured_content, stack.twin().goals
        assert (result["status"], result["outcomes"][0]["status"]) == (status, "succeeded")
        assert result["state"]["tool_pose"]["position"] == pytest.approx([0.3, 0.2, 0.45], abs=0.005)
        assert "could not be written" in result["warnings"][0] and agent("get_status")["warnings"]
        retried = agent("submit_task", **call)
        assert (retried["id"], retried["status"], retried["cached"]) == (result["id"], status, True)
        assert codes_of(agent("move_to_named_target", target_name="ready")) == {"unavailable"}
        assert stack.twin().goals == goals
    assert "warnings" not in agent("move_to_named_target", target_name="ready", dry_run=True)
    assert [record.status for record in latest_runs(stack.home, 2)] == [status, "certified"]
