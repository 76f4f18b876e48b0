"""Stacks that start in a home folder which other robots and modes have used, with release 0.1.0."""

import shutil
from itertools import takewhile

import pytest

from mcp_robot.history.report.records import latest_runs
from tests.released.test_home import PINNED
from tests.support.hardware import PATIENT, on_a_twin
from tests.support.stack import codes_of, running

pytestmark = pytest.mark.long
TURN = {"positions": {"panda_joint1": 0.2}, "request_id": "turn"}


@pytest.mark.wall_clock
def test_a_simulations_results_do_not_stand_in_for_a_real_robot(tmp_path):
    turn = latest_runs(shutil.copytree(PINNED, tmp_path / "stack"), 100)[0]
    with on_a_twin(tmp_path, stack=PATIENT) as stack:
        assert "last_outcome" not in stack.agent("get_status")
        assert codes_of(stack.agent("move_to_joints", **TURN)) == {"disarmed"}
        for refused in (stack.agent("execute_plan", plan_id=turn.plan_id), stack.agent("wait_for", id=turn.run_id)):
            assert codes_of(refused) == {"unknown_name"} and "physics mode" in refused["violations"][0]["message"]
        stack.arm()
        assert [stack.agent.do("move_to_joints", **TURN)["cached"] for _ in range(2)] == [False, True]
        assert stack.twin().positions[0] == pytest.approx(0.2, abs=0.01)


def test_a_retry_across_the_upgrade_moves_nothing_even_once_the_journal_is_at_its_limit(tmp_path):
    before = len(latest_runs(home := shutil.copytree(PINNED, tmp_path / "home"), 100))
    with running(home, "--pace", 0, "--journal-limit", 0.0005) as stack:
        results = (stack.agent("submit_task", instruction=f"wait {seconds} s") for seconds in range(1, 100))
        admitted = list(takewhile(lambda result: result["status"] == "planned", results))
        assert "warnings" not in admitted[0] and "--journal-limit" in admitted[-1]["warnings"][0]
        assert codes_of(next(results)) == {"unavailable"} and stack.agent("get_status")["warnings"]
        assert "warning: The journal" in stack.operator("status").stdout
        assert stack.agent.do("move_to_joints", **TURN)["cached"] and stack.twin().goals == 0
    assert len(latest_runs(home, 100)) == before + len(admitted)
