"""A person's yes: by elicitation in both eras, and by the operator's command."""

import json
import threading

import mcp_types
import pytest

from mcp_robot.contracts.calls import Control, Decide
from mcp_robot.contracts.violations import Refusal
from mcp_robot.stack import endpoints
from tests.support import npm
from tests.support.approval import YES, nothing_moves, person
from tests.support.stack import RUN, codes_of, environment, eventually, is_in_bin

pytestmark = pytest.mark.long
OPTIONS = ("--pace", 0, "--approve-above-speed", 0.15, "--approve-above-force", 10)
FAST, SLOW = ({"positions": {"panda_joint1": 0.5}, "speed": speed} for speed in (0.5, 0.05))
SWAY = """(module (import "command" "set" (func $set (param i32 f64) (result i32)))
  (func (export "process") (param i64) (drop (call $set (i32.const 0) (f64.const 0.05)))))"""


def waiting(agent, tool="move_to_joints", **arguments):
    """The run's id and the question's, for a client that cannot ask."""
    result = agent(tool, **(arguments or FAST))
    assert result["status"] == "running", result
    return result["id"], result["awaits_approval"]["command"].split()[-1]


def say_yes(stack, key):
    stack.ros.call(endpoints.DECIDE, Decide(question_id=key, approved=True, by="the operator"))


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_only_a_clear_yes_from_the_clients_user_moves_it(stack, mode):
    with person(stack, mode) as agent:
        with nothing_moves(stack):
            for action, content in (("decline", None), ("cancel", None), ("accept", {"approve": False})):
                agent.answer = lambda a=action, c=content: mcp_types.ElicitResult(action=a, content=c)
                result = agent("move_to_joints", **FAST)
                assert (result["status"], codes_of(result)) == ("rejected", {"not_permitted"})
            box = {"name": "box", "shape": "sphere", "size": [0.02], "position": [-0.6, 0.0, 0.9]}
            agent.answer = lambda: stack.agent.do("add_object", **box) and YES
            assert "outdated" in agent("move_to_joints", **FAST)["violations"][0]["message"]
        agent.answer = lambda: YES
        agent.task("put the cube in the bin")
        assert is_in_bin(stack.truth("cube").pose.position)
        question = agent.questions[4]
        for part in ("simulated panda", "grasp cube", "m/s", "It grips", "scene collision"):
            assert part in question


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_a_yes_that_comes_after_a_stop_moves_nothing(stack, mode):
    with person(stack, mode) as agent, nothing_moves(stack):
        stopped = threading.Event()
        agent.answer = lambda: stopped.wait(60) and YES
        call = agent.begin("move_to_joints", **FAST)
        eventually(lambda: agent.questions, "the question")
        stack.agent("stop")
        eventually(lambda: "id" not in stack.agent("get_status"), "the run to end")
        stopped.set()
        assert call.result().structured_content["status"] == "stopped"


def test_the_typescript_client_is_asked_too(stack):
    seen = json.loads(npm.node("pick_and_place.mjs", "2026-07-28", RUN, "mcp", "--attach", env=environment(stack.home)))
    assert seen["status"] == "succeeded" and seen["questions"] >= 1


def test_the_operator_reads_the_question_and_answers_it_by_its_id(stack, agent):
    with nothing_moves(stack):
        run, key = waiting(agent)
        assert agent("get_status")["state"] == "idle" and codes_of(agent("move_to_joints", **SLOW)) == {"busy"}
        shown = stack.operator("approve").stdout
        assert agent("wait_for", id=run, timeout=0)["awaits_approval"]["question"] in shown and key in shown
        assert stack.operator("decline").returncode == 0
        declined = agent("wait_for", id=run)
        assert "declined by the operator" in declined["violations"][0]["message"] and declined["plan_id"]
        # The same plan again, which the first question's id must not let through.
        again, new_key = waiting(agent)
        assert stack.operator("approve", key).returncode == 1
    assert stack.operator("approve", new_key).returncode == 0
    assert agent("wait_for", id=again)["status"] == "succeeded" and agent.joints()[0] == pytest.approx(0.5, abs=0.002)


def test_an_emergency_stop_withdraws_the_question(stack, agent):
    with nothing_moves(stack):
        run, key = waiting(agent)
        stack.ros.call(endpoints.EMERGENCY_STOP, Control())
        assert codes_of(agent("wait_for", id=run)) == {"estopped"}
        stack.ros.call(endpoints.RESET, Control())
        with pytest.raises(Refusal, match="is open"):
            say_yes(stack, key)


def test_below_both_thresholds_nobody_is_asked(stack, agent):
    assert agent("move_to_joints", **FAST, dry_run=True)["status"] == "certified"
    agent.do("move_to_joints", **SLOW)
    agent.do("set_gripper", width=0.04, force=5)
    waiting(agent, "set_gripper", width=0.02, force=20)
    agent("stop")
    # The tool point stays where it is, and the hand whirls around it.
    waiting(agent, positions={"panda_joint7": -1.5}, speed=1.0)


def test_a_controller_always_needs_a_yes_and_so_do_its_new_parameters(stack, agent):
    with nothing_moves(stack):
        run, key = waiting(agent, "deploy_controller", code=SWAY)
    say_yes(stack, key)
    eventually(lambda: agent("get_controller_status")["running"], "the controller to run")
    assert codes_of(agent("set_controller_parameters", parameters=[1])) == {"not_permitted"}
    agent("stop")
    assert agent("wait_for", id=run)["status"] == "stopped"
