"""Controllers through the whole stack, in physics, judged by the simulator."""

import json
import os
import re
import signal
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from mcp_robot.contracts import calls
from mcp_robot.contracts.violations import Refusal
from mcp_robot.stack import endpoints
from tests.support.core import READY
from tests.support.stack import codes_of, eventually
from tests.support.streaming import constant, from_tick, module, setting, wave

OPTIONS = ("--pace", 0)
SWAY = module(setting(0, wave(0.5, 3.0)))
# The rehearsal is as short as it may be, and does not reach this tick.
LATE, BRIEFLY = 110, {"rehearsal_duration": 1}


def deploy(agent, code=SWAY, **arguments):
    result = agent("deploy_controller", code=code, **{"max_duration": 600, **BRIEFLY, **arguments})
    assert result["status"] in ("running", "stopped"), result
    return result


def status_after(agent, ticks):
    def status():
        now = agent("get_controller_status")
        assert now["running"], now
        return now if now["tick"] >= ticks else None

    return eventually(status, f"tick {ticks}")


def ending(stack, run):
    result = stack.agent("wait_for", id=run["id"])
    assert stack.is_at_rest() and not stack.agent("get_controller_status")["running"]
    return result


def example(agent, name):
    guide = agent("get_guide", topic="controller-guide")["text"]
    found = re.search(rf'### {name}\n.*?interface="(\w+)"(?:, parameters=(\[.*?\]))?`.*?```wat\n(.*?)```', guide, re.S)
    return {"code": found[3], "interface": found[1]} | ({"parameters": json.loads(found[2])} if found[2] else {})


def pid_of(agent, name):
    return next(node["pid"] for node in agent("get_status")["nodes"] if node["name"] == name)


def test_the_sine_matches_its_integral_and_gives_the_same_bytes_as_windows_saves_it(stack, agent):
    results, sine = [], example(agent, "sine")
    for code in (sine["code"], "\ufeff" + sine["code"].replace("\n", " \r\n")):
        agent.do("reset_scene")
        results.append(ending(stack, deploy(agent, **sine | {"code": code}, max_duration=2.5)))
    first, second = results
    assert (first["status"], first["stop_reason"], first["controller"]["tick"]) == ("stopped", "max_duration", 250)
    trace = first["controller"]["trace"]
    angles = [np.arctan2(point["position"][1], point["position"][0]) for point in trace]
    assert angles == pytest.approx([(1 - np.cos(0.031 * (point["tick"] - 1))) / 3.1 for point in trace], abs=0.002)
    assert all(first[key] == second[key] for key in ("controller_id", "command_digest", "state", "rehearsal"))
    with closing(sqlite3.connect(stack.home / "journal.sqlite3")) as journal:
        rows = journal.execute(
            "SELECT code, result FROM controllers JOIN deployments USING (controller_id) JOIN runs USING (run_id) "
            "WHERE controller_id = ?",
            (first["controller_id"],),
        ).fetchall()
    assert [(code, json.loads(result)["command_digest"]) for code, result in rows] == [
        (sine["code"].rstrip(), first["command_digest"])
    ] * 2


def test_polish_retune_replace_stop_and_go_home(stack, agent):
    def forces(until):
        samples = []
        eventually(
            lambda: samples.append(stack.truth("table").robot_force) or status_after(agent, 0)["tick"] > until, "ticks"
        )
        return samples

    agent.do("set_gripper", width=0.0)
    agent.do("move_to_pose", x=0.35, y=-0.03, z=0.012, orientation=[1, 0, 0, 0])
    polish = example(agent, "polish") | {"parameters": [0.015, 3.0, 5.0]}
    first = deploy(agent, **polish)
    status_after(agent, 170)
    assert (held := forces(400)) == pytest.approx([5.0] * len(held), abs=2.0)
    assert agent("get_status")["state"] == "controller" and agent("get_status")["id"] == first["id"]
    assert codes_of(agent("set_gripper", width=0.02)) == codes_of(agent("reset_scene")) == {"busy"}

    assert agent("set_controller_parameters", parameters=[0.015, 3.0, 15.0], dry_run=True)["status"] == "certified"
    assert codes_of(agent("set_controller_parameters", parameters=[])) == {"bad_command"}
    assert agent("set_controller_parameters", parameters=[0.015, 3.0, 10.0])["status"] == "running"
    tick = status_after(agent, status_after(agent, 0)["tick"] + 50)["tick"]
    assert (held := forces(tick + 30)) == pytest.approx([10.0] * len(held), abs=2.0)

    assert codes_of(agent("deploy_controller", code=module(from_tick(90, "(unreachable)")))) == {"trap"}
    goals, second = stack.twin().goals, deploy(agent, **polish | {"parameters": [0.008, -4.0, 5.0]})
    assert agent("wait_for", id=first["id"])["stop_reason"] == "replaced" and stack.twin().goals == goals
    status_after(agent, 50)
    assert (held := forces(150)) == pytest.approx([5.0] * len(held), abs=2.0)

    stopped = agent("stop_controller")
    assert stack.is_at_rest() and stopped["controller"]["stop_reason"] == "requested"
    assert ending(stack, second)["status"] == "stopped" and agent("get_controller_status")["trace"][-1]["metrics"]
    agent.do("move_to_named_target", target_name="home")
    assert stack.twin().positions == pytest.approx(READY, abs=1e-3)


def test_a_replacement_takes_over_at_speed_and_a_refused_one_changes_nothing(stack, agent):
    report_speed = "(call $telemetry.emit_metric (call $state.get (i32.const 13)))"
    first = deploy(agent, module(setting(6, 0.003)))
    for code, expected in (("(module", "compile_error"), (module("(unreachable)"), "trap")):
        assert codes_of(agent("deploy_controller", code=code)) == {expected}
    assert agent("deploy_controller", code=SWAY, dry_run=True, **BRIEFLY)["status"] == "certified"
    assert status_after(agent, 20)["controller_id"] == first["controller_id"]
    second = ending(stack, deploy(agent, module(report_speed), max_duration=0.2))
    assert abs(second["controller"]["trace"][0]["metrics"][0]) == pytest.approx(0.003, abs=0.0003)


@pytest.mark.parametrize(
    ("code", "arguments", "expected"),
    [
        ('(module (import "wasi_snapshot_preview1" "proc_exit" (func (param i32))))', {}, "compile_error"),
        ('(module (memory 60000) (func (export "process") (param i64)))', {}, "too_large"),
        (module("(loop (br 0))"), {}, "trap"),
        (constant([0, 1.0]), {}, "scene_collision"),
        (SWAY + " " * 200_000, {}, "too_large"),
        (SWAY + "\0", {}, "malformed"),
        (SWAY, {"max_duration": 601}, "too_large"),
        (SWAY, {"interface": "body_twist"}, "malformed"),
        (SWAY, {"parameters": [0.0] * 9000}, "too_large"),
        (SWAY, {"parameters": [1, None]}, "malformed"),
        (SWAY, {"rehearsal_duration": 0}, "malformed"),
    ],
    ids=range(11),
)
def test_a_refused_controller_moves_nothing(stack, agent, code, arguments, expected):
    before, result = stack.twin(), agent("deploy_controller", code=code, **arguments)
    assert (result["status"], codes_of(result)) == ("rejected", {expected}) and stack.twin() == before


@pytest.mark.parametrize(
    ("body", "reason", "code"),
    [
        ("(loop (drop (memory.grow (i32.const 1))) (br 0))", "out_of_fuel", "trap"),
        ("(call $recurse)", "trap", "trap"),
        (setting(0, "(f64.const nan)"), "bad_command", "bad_command"),
    ],
    ids=["memory bomb", "recursion", "nan"],
)
def test_a_controller_that_goes_wrong_after_the_rehearsal_is_braked(stack, agent, body, reason, code):
    late = module(setting(0, 1.0) + from_tick(LATE, body), "(memory 1) (func $recurse (call $recurse))")
    result = agent("deploy_controller", code=late, wait=60, **BRIEFLY)
    assert (result["status"], result["stop_reason"], codes_of(result)) == ("failed", reason, {code})
    assert (result["controller"]["tick"], result["controller"]["stop_method"]) == (LATE, "braked")
    # It started and stopped at the same rate, so it went as far as the command's integral.
    assert stack.is_at_rest() and stack.twin().positions[0] == pytest.approx(LATE / 100, abs=0.01)
    agent.do("move_to_joints", positions={"panda_joint1": 1.0})


def test_the_filter_stops_a_dive_that_the_rehearsal_did_not_see(stack, agent):
    result = ending(stack, deploy(agent, module(from_tick(LATE, setting(1, 9.0))), max_duration=2.5))
    assert result["stop_reason"] == "max_duration" and result["controller"]["clamps"]["scene_collision"] > 10
    assert stack.truth("table").peak_force < 2.0
    agent.do("move_to_named_target", target_name="home")


def test_an_obstacle_that_is_added_while_it_runs_is_kept_clear_of(stack, agent):
    push = module(setting(0, "(call $config.get (i32.const 0))"))
    deploy(agent, push, parameters=[0])
    agent.do("add_object", name="post", shape="cylinder", size=[1.0, 0.01], position=[0.0, 0.3, 0.5])
    refused = agent("set_controller_parameters", parameters=[2.0])
    assert refused["violations"][0]["bodies"][1] == "post" and abs(stack.twin().positions[0]) < 1e-6
    assert agent("set_controller_parameters", parameters=[0.5])["status"] == "running"
    eventually(lambda: "scene_collision" in status_after(agent, 0)["clamps"], "the filter to act")
    assert 0.5 < agent("stop")["state"]["positions"]["panda_joint1"] < 1.3


def test_a_held_object_stays_held(stack, agent):
    agent.task("pick up the cube")
    result = ending(stack, deploy(agent, module(setting(0, wave(9.0, 20.0)) + setting(6, 9.0)), max_duration=1))
    assert (result["stop_reason"], result["state"]["gripper"]["held"]) == ("max_duration", "cube")


@pytest.mark.parametrize(
    ("fault", "code"),
    [("blocked_joint", "tracking_error"), ("bump", "force_limit"), ("nan", "stale_state"), ("silence", "stale_state")],
)
def test_a_fault_of_the_robot_ends_it(stack, agent, fault, code):
    stack.inject(fault, after=0.2)
    result = agent("deploy_controller", code=constant([0.5, 0, 0, 0, 0, 0, 0.5]), wait=60, **BRIEFLY)
    assert (result["status"], result["stop_reason"]) == ("failed", code) and code in codes_of(result)
    assert stack.is_at_rest() and stack.twin().positions[6] < READY[6] + 0.15
    stack.inject("none")


@pytest.mark.parametrize("how", ["stop", "stabilize", "emergency_stop", "disarm", "request_estop"])
def test_every_way_to_stop_stops_it(stack, agent, how):
    asking = from_tick(LATE, "(call $safety.request_estop)") if how == "request_estop" else ""
    run = deploy(agent, module(setting(0, wave(0.5, 3.0)) + asking))
    if how == "disarm":
        stack.ros.call(endpoints.DISARM, calls.Control())
    elif how != "request_estop":
        agent(how)
    assert how == "request_estop" or stack.is_at_rest()
    result, state = ending(stack, run), {"stop": "idle", "stabilize": "idle", "disarm": "disarmed"}.get(how, "estopped")
    assert (result["status"], result["stop_reason"]) == ("stopped", "requested" if state == "idle" else state)
    assert agent("get_status")["state"] == state
    assert state == "idle" or codes_of(agent("deploy_controller", code=SWAY)) == {state}


def test_a_planned_motion_is_neither_replaced_nor_stopped_by_the_controller_tools(stack, agent):
    run = agent("move_to_joints", positions={"panda_joint1": 2.4}, speed=0.003, wait=0)
    assert codes_of(agent("deploy_controller", code=SWAY)) == {"busy"}
    assert codes_of(agent("set_controller_parameters", parameters=[1])) == {"unavailable"}
    agent("stop_controller")
    assert agent("wait_for", id=run["id"], timeout=0)["status"] == "running"


def test_a_retry_does_not_deploy_twice(stack, agent):
    first = deploy(agent, request_id="once")
    goals, retry = stack.twin().goals, deploy(agent, request_id="once")
    assert retry["cached"] and retry["controller_id"] == first["controller_id"]
    assert agent("wait_for", id=first["id"], timeout=0)["status"] == "running"
    agent("stop_controller")
    assert deploy(agent, request_id="once")["cached"] and stack.twin().goals == goals


def test_a_lease_cannot_be_guessed(stack):
    with pytest.raises(Refusal, match="not_permitted"):
        stack.ros.call(endpoints.HOLD_LEASE, calls.HoldLease(lease_id="0" * 32, claim=True))


@pytest.mark.parametrize(
    ("node", "method"), [("verifier", "braked"), ("adapter", "braked"), ("wasm_controller", "held")]
)
def test_a_frozen_node_ends_it_and_nothing_is_sent_after_the_thaw(stack, agent, node, method):
    run, pid = deploy(agent), pid_of(agent, node)
    status_after(agent, 20)
    os.kill(pid, signal.SIGSTOP)
    try:
        result = agent("wait_for", id=run["id"])
        assert result["controller"]["stop_method"] == method and stack.is_at_rest()
        before = stack.twin()
    finally:
        os.kill(pid, signal.SIGCONT)
    eventually(lambda: not agent("get_controller_status")["running"], "the node to notice")
    eventually(lambda: {n["state"] for n in agent("get_status")["nodes"]} == {"active"}, "its heartbeat")
    assert stack.twin() == before
    eventually(lambda: agent("get_status")["state"] == "disarmed", "the robot to be disarmed")
    stack.ros.call(endpoints.ARM, calls.Control())
    agent.do("stabilize")
