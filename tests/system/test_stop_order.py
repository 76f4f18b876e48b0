"""A stop voids all that was asked before it and nothing that follows it, whoever asked and whatever is in the way."""

import subprocess

import psutil
import pytest

from mcp_robot.contracts.calls import Control
from mcp_robot.safety.authority.hotline import GROUP_VARIABLE
from mcp_robot.stack import endpoints
from mcp_robot_bringup.home import Home
from tests.support.disk import CAUSES, command_on
from tests.support.overtaking import runs_after_a_stop, trial
from tests.support.stack import RUN, codes_of, command, environment, eventually, suspended
from tests.support.wire import KINDS, PATIENCE, long_motion, wired
from tests.system.test_stopping import assert_at_rest_on_the_path, start_moving

OPTIONS = ()
NUDGE = {"positions": {"panda_joint1": 0.01}}


@pytest.fixture(scope="module")
def clients(module_stack):
    with wired(module_stack.home) as first, wired(module_stack.home) as second:
        yield first, second


def test_no_stop_is_overtaken_by_the_motion_just_before_it(stack, clients):
    trials = [trial(stack, clients, seed) for seed in range(2 * len(KINDS))]
    assert [one for one in trials if one.overtaken or one.status != "stopped"] == []


@pytest.mark.parametrize("same_client", [True, False])
def test_a_motion_that_is_asked_for_after_a_stop_runs(stack, clients, same_client):
    start_moving(stack)
    clients[0].send("stop")
    stack.agent("stop")
    assert runs_after_a_stop(stack, clients, same_client)


def test_of_requests_that_wait_in_one_pipe_only_those_after_the_stop_run(stack, clients):
    wire, before = clients[0], stack.twin()
    with suspended(psutil.Process(wire.process.pid)):
        replies = [
            wire.send(*long_motion("move", before.positions)),
            wire.send("stop"),
            wire.send("move_to_joints", NUDGE),
        ]
    assert [reply.result(PATIENCE)["status"] for reply in replies] == ["stopped", "stopped", "succeeded"]
    assert stack.twin().goals == before.goals + 1


def _emergency_and_reset(stack):
    stack.agent("emergency_stop")
    stack.ros.call(endpoints.RESET, Control())


def _estop_and_reset(stack):
    assert stack.operator("estop").returncode == 0
    stack.ros.call(endpoints.RESET, Control())


@pytest.mark.parametrize(
    ("kind", "stop"),
    [
        ("task", lambda stack: stack.agent("stop")),
        ("controller", lambda stack: stack.agent("stop_controller")),
        pytest.param("controller", lambda stack: stack.ros.call(endpoints.HALT, Control()), marks=pytest.mark.long),
        pytest.param("move", _emergency_and_reset, marks=pytest.mark.long),
        pytest.param("move", _estop_and_reset, marks=pytest.mark.long),
    ],
    ids=["stop", "stop_controller", "the adapter's service", "emergency_stop", "estop"],
)
def test_a_request_that_a_frozen_bridge_has_not_read_is_void_and_so_is_its_retry(stack, clients, request, kind, stop):
    wire, before = clients[1], stack.twin()
    tool, arguments = long_motion(kind, before.positions)
    arguments |= {"request_id": request.node.name, "wait": 30}
    with suspended(psutil.Process(wire.process.pid)):
        motion = wire.send(tool, arguments)
        stop(stack)
    assert motion.result(PATIENCE)["status"] == "stopped"
    retry = wire(tool, **arguments)
    assert (retry["status"], retry["cached"]) == ("stopped", True)
    assert stack.twin().goals == before.goals
    assert wire("move_to_joints", **NUDGE)["status"] == "succeeded"


def test_stop_controller_voids_no_planned_motion(stack, clients):
    with suspended(psutil.Process(clients[1].process.pid)):
        motion = clients[1].send("move_to_joints", NUDGE)
        stack.agent("stop_controller")
    assert motion.result(PATIENCE)["status"] == "succeeded"


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("stop", {"reason": "x"}),
        ("stop", ["not", "an", "object"]),
        ("emergency_stop", {"toolCallId": "1"}),
        ("emergency_stop", {"reason": "\ud800" + "long " * 200_000, "speed": float("nan")}),
        ("stop_controller", {"reason": None, "force": {"a": [None]}}),
    ],
    ids=range(5),
)
def test_a_stopping_tool_acts_whatever_its_arguments(stack, clients, tool, arguments):
    wire, before = clients[0], stack.twin()
    run = wire.send(*long_motion("controller" if tool == "stop_controller" else "move", before.positions))
    eventually(lambda: abs(stack.twin().positions[0] - before.positions[0]) > 0.01, "the arm to move")
    assert wire.send(tool, arguments).result(PATIENCE)["status"] == "stopped"
    assert stack.is_at_rest()
    assert wire("wait_for", id=run.result(PATIENCE)["id"], timeout=0)["status"] == "stopped"
    assert wire("get_status")["state"] == ("estopped" if tool == "emergency_stop" else "idle")


@pytest.mark.long
def test_open_and_cancelled_waits_hold_no_threads_and_so_no_stop(stack, clients):
    wire, run = clients[0], start_moving(stack, positions={"panda_joint1": 2.4}, speed=0.003)
    processes = [psutil.Process(wire.process.pid), psutil.Process(stack.nodes()["orchestrator"]["pid"])]
    before = sum(process.num_threads() for process in processes)
    cancelled, waits = ([wire.send("wait_for", {"id": run, "timeout": 3600}) for _ in range(300)] for _ in range(2))
    assert wire("get_status")["state"] == "moving"
    for wait in cancelled:
        wire.notify("cancelled", requestId=wait.id)
    assert wire("get_status")["state"] == "moving"
    assert sum(process.num_threads() for process in processes) < before + 20
    assert wire("stop")["status"] == "stopped" and stack.is_at_rest()
    assert {wait.result(PATIENCE)["status"] for wait in waits} == {"stopped"}
    assert not any(wait.done() for wait in cancelled)


def _assert_estopped(stack, run, result):
    assert result.returncode == 0 and "Traceback" not in result.stderr, result
    assert f"Stopped panda in physics mode, in {stack.home}." in result.stdout
    assert_at_rest_on_the_path(stack)
    assert codes_of(stack.agent("wait_for", id=run)) == {"estopped"}


@pytest.mark.parametrize("disk", CAUSES)
def test_estop_needs_no_disk(stack, disk):
    run = start_moving(stack)
    _assert_estopped(stack, run, command_on(disk, stack.home, "estop"))


def test_estop_reaches_the_stacks_of_other_homes_in_its_group_and_takes_any_words(stack, tmp_path):
    run = start_moving(stack)
    assert "No stack is running" in command(tmp_path, "estop").stdout
    assert stack.agent("get_status")["state"] == "moving"
    _assert_estopped(stack, run, command(tmp_path, "estop", "--now", "a", "hand", **{GROUP_VARIABLE: str(stack.home)}))
    assert (stack.home / "emergency_stop").read_text() == "--now a hand"


def test_disarm_stops_the_robot_before_it_has_reached_the_stack_through_ros(stack):
    run = start_moving(stack)
    with Home(stack.home).doorway(), subprocess.Popen([RUN, "disarm"], env=environment(stack.home)) as disarm:
        try:
            assert codes_of(stack.agent("wait_for", id=run)) == {"disarmed"}
        finally:
            disarm.kill()
    assert_at_rest_on_the_path(stack)
