"""Starting, sharing, ending and restarting a stack."""

import json
import os
import signal
import subprocess
from contextlib import ExitStack

import psutil
import pytest

from tests.support.stack import (
    RUN,
    codes_of,
    command,
    connect,
    environment,
    eventually,
    mcp_server,
    processes_of,
    running,
)

pytestmark = pytest.mark.long
TASK = "pick up the cube and put it in the bin"


def pids(agent):
    return {node["name"]: node["pid"] for node in agent("get_status")["nodes"]}


def assert_all_gone(home):
    eventually(lambda: not processes_of(home), "every process to end")


def test_a_second_client_joins_and_the_last_to_leave_ends_the_stack(tmp_path):
    with ExitStack() as last_to_leave:
        with connect(mcp_server(tmp_path)) as first:
            second = last_to_leave.enter_context(connect(mcp_server(tmp_path)))
            assert pids(first)["twin"] == pids(second)["twin"]
            run = first("move_to_joints", positions={"panda_joint1": 2.4}, speed=0.03, wait=0)
            assert str(pids(first)["mcp_bridge"]) in second("set_gripper", width=0.0)["violations"][0]["message"]
            second("stop")
            assert first("wait_for", id=run["id"])["status"] == "stopped"
            orphan = first("move_to_joints", positions={"panda_joint1": 2.4}, speed=0.03, wait=0)
        assert second("wait_for", id=orphan["id"])["status"] == "stopped"
        second.do("set_gripper", width=0.07)
    assert_all_gone(tmp_path)


def test_fresh_starts_give_the_same_bytes_and_the_journal_and_the_latch_outlast_them(tmp_path):
    call = {"positions": {"panda_joint1": 0.2}, "request_id": "once"}
    with running(tmp_path, "--pace", 0, PYTHONHASHSEED="1") as stack:
        first = stack.agent("submit_task", instruction=TASK)
        moved = stack.agent.do("move_to_joints", **call)
        stack.agent("emergency_stop", reason="for the night")
    assert_all_gone(tmp_path)
    assert "latched (for the night)" in command(tmp_path, "status").stderr

    # The shell's ROS settings point elsewhere, and a simulation must ignore them.
    shell = {
        "PYTHONHASHSEED": "2",
        "ROS_DOMAIN_ID": "3",
        "ROS_STATIC_PEERS": "127.0.0.2",
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "OFF",
    }
    with running(tmp_path, "--pace", 0, **shell) as stack:
        variables = psutil.Process(pids(stack.agent)["adapter"]).environ()
        assert variables["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
        assert variables["ROS_DOMAIN_ID"] != "3" and "ROS_STATIC_PEERS" not in variables
        assert codes_of(stack.agent("stabilize")) == {"estopped"}
        assert stack.operator("reset").returncode == 0
        assert json.loads(stack.operator("status", "--json").stdout)["state"] == "idle"
        assert stack.agent.do("execute_plan", plan_id=moved["plan_id"])["cached"]
        assert stack.agent.do("move_to_joints", **call) == moved | {"cached": True}
        assert stack.twin().goals == 0
        second = stack.agent("submit_task", instruction=TASK)
    assert all(second[key] == first[key] for key in ("plan_id", "command_digest", "chunks"))


def test_the_stack_ends_when_its_only_client_is_killed(tmp_path):
    with connect(mcp_server(tmp_path, "--mode", "kinematic", "--scene", "empty", "--domain", 56)) as agent:
        assert agent.objects() == {}
        assert psutil.Process(pids(agent)["twin"]).environ()["ROS_DOMAIN_ID"] == "56"
        os.kill(pids(agent)["mcp_bridge"], signal.SIGKILL)
        assert_all_gone(tmp_path)


def test_ctrl_c_during_start_up_leaves_no_process(tmp_path):
    with subprocess.Popen([RUN, "mcp"], env=environment(tmp_path), stdin=subprocess.PIPE) as server:
        eventually(lambda: len(processes_of(tmp_path)) >= 13, "the nodes to be started")
        server.send_signal(signal.SIGINT)
        assert server.wait(60) == 0
    assert_all_gone(tmp_path)


def test_a_node_that_cannot_be_configured_says_why(tmp_path):
    (tmp_path / "journal.sqlite3").write_text("not a database" * 100)
    result = command(tmp_path, "up", "--mode", "kinematic", "--port", "0")
    assert result.returncode == 1 and "cannot be used as the journal" in result.stderr
    assert_all_gone(tmp_path)
