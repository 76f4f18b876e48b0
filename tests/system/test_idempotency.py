"""What moves once and what moves again, counted in goals that reach the twin. In kinematic mode."""

import pytest

from mcp_robot.contracts.calls import Run
from mcp_robot.contracts.limits import MAX_JOINTS
from mcp_robot.contracts.planning import Request, Subgoal
from mcp_robot.contracts.violations import Refusal
from mcp_robot.history.report.records import latest_runs
from mcp_robot.stack import endpoints
from mcp_robot_ros.clients import ActionClient
from tests.support.stack import codes_of, is_in_bin

OPTIONS = ("--mode", "kinematic")


def test_executing_a_plan_twice_moves_once(stack, agent):
    plan = agent("submit_task", instruction="pick up the cube and put it in the bin")
    before = stack.twin().goals
    assert plan["status"] == "planned"
    first = agent.do("execute_plan", plan_id=plan["plan_id"])
    assert is_in_bin(stack.truth("cube").pose.position)
    second = agent.do("execute_plan", plan_id=plan["plan_id"])
    assert (first["cached"], second["cached"]) == (False, True)
    assert second["outcomes"] == first["outcomes"]
    assert stack.twin().goals == before + len(plan["chunks"])


def test_a_b_a_b_moves_four_times_though_the_id_repeats(stack, agent):
    agent.do("move_to_joints", positions={"panda_joint1": -0.5})
    before, results = stack.twin().goals, []
    for angle in (0.5, -0.5, 0.5, -0.5):
        results.append(agent.do("move_to_joints", positions={"panda_joint1": angle}))
        assert stack.twin().positions[0] == pytest.approx(angle)
    assert results[0]["plan_id"] == results[2]["plan_id"] != results[1]["plan_id"]
    assert stack.twin().goals == before + 4


def test_a_chunk_runs_once_and_the_plan_takes_up_the_rest(stack, agent):
    plan = agent("submit_task", instruction="pick up the egg")
    call = {"plan_id": plan["plan_id"], "chunk_id": plan["chunks"][0]["chunk_id"]}
    before = stack.twin().goals
    assert [agent.do("execute_chunk", **call)["cached"] for _ in range(2)] == [False, True]
    assert agent.do("execute_plan", plan_id=plan["plan_id"])["state"]["gripper"]["held"] == "egg"
    assert stack.twin().goals == before + len(plan["chunks"])


def test_a_request_id_moves_once_and_is_bound_to_its_arguments(stack, agent):
    first = agent.do("move_to_joints", positions={"panda_joint1": 0.3}, request_id="it's 1")
    agent.do("move_to_named_target", target_name="ready")
    before = stack.twin()
    assert agent.do("move_to_joints", positions={"panda_joint1": 0.3}, request_id="it's 1") == first | {"cached": True}
    assert codes_of(agent("move_to_joints", positions={"panda_joint1": 0.4}, request_id="it's 1")) == {"malformed"}
    assert stack.twin() == before


def test_a_refusal_is_never_cached(agent):
    call = {"x": 0.5, "y": 0.3, "z": 0.4, "request_id": "blocked"}
    agent.do("add_object", name="box", shape="box", size=[0.1] * 3, position=[0.5, 0.3, 0.4])
    assert codes_of(agent("move_to_pose", **call)) == {"scene_collision"}
    agent.do("remove_object", name="box")
    assert not agent.do("move_to_pose", **call)["cached"]


@pytest.mark.parametrize("has_a_dry_run", [True, False])
def test_after_a_reset_a_plan_runs_again(stack, agent, has_a_dry_run):
    done = agent.task("put the cube in the bin")
    agent.do("reset_scene")
    if has_a_dry_run:
        before = stack.twin()
        dry = agent("submit_task", instruction="put the cube in the bin", execute=True, dry_run=True)
        assert (dry["status"], dry["plan_id"], stack.twin()) == ("certified", done["plan_id"], before)
    assert [agent.do("execute_plan", plan_id=done["plan_id"])["cached"] for _ in range(2)] == [False, True]
    assert is_in_bin(stack.truth("cube").pose.position)


def test_after_a_reset_a_request_id_is_free_again(stack, agent):
    for _ in range(2):
        agent.do("reset_scene")
        assert not agent.do("move_to_joints", positions={"panda_joint1": 0.3}, request_id="each time")["cached"]
        assert stack.twin().positions[0] == pytest.approx(0.3)


def test_a_plan_that_a_dry_run_has_certified_anew_runs(stack, agent):
    _, there, _ = (agent.do("move_to_joints", positions={"panda_joint1": angle}) for angle in (-0.5, 0.5, -0.5))
    assert agent("move_to_joints", positions={"panda_joint1": 0.5}, dry_run=True)["plan_id"] == there["plan_id"]
    assert not agent.do("execute_plan", plan_id=there["plan_id"])["cached"]
    assert stack.twin().positions[0] == pytest.approx(0.5)


def test_a_huge_name_reaches_neither_the_journal_nor_the_status(stack, agent):
    before, name = latest_runs(stack.home, 1), "j" * 1_000_000
    refused = agent("move_to_joints", positions={name: 0.1})
    assert codes_of(refused) == {"too_large"} and len(str(refused)) < 1000
    step = Subgoal(skill="move_to_joints", joint_names=(name,), joint_positions=(0.1,))
    with pytest.raises(Refusal, match=r"too_large: request.steps.0.joint_names.0"):
        ActionClient(stack.ros, endpoints.RUN)(Run(request=Request(steps=(step,))))
    assert latest_runs(stack.home, 1) == before
    agent("move_to_joints", positions={f"{number:0256}": 0.1 for number in range(MAX_JOINTS)})
    assert len(str(agent("get_status"))) < 10_000


def test_a_plan_is_refused_whole_once_the_world_has_moved_on(stack, agent):
    plan_id = agent("submit_task", instruction="put the cube in the bin")["plan_id"]
    agent.do("add_object", name="lid", shape="box", size=[0.2, 0.2, 0.01], position=[0.45, 0.3, 0.056])
    before = stack.twin()
    assert "scene_collision" in codes_of(agent("execute_plan", plan_id=plan_id))
    assert stack.twin() == before
    agent.do("remove_object", name="lid")
    agent.do("move_to_joints", positions={"panda_joint1": 0.5})
    assert "discontinuity" in codes_of(agent("execute_plan", plan_id=plan_id))
    agent.task("push the cube and open the gripper and go to ready")
    assert stack.truth("cube").pose.position == pytest.approx((0.55, -0.05, 0.02), abs=0.001)
    assert codes_of(agent("execute_plan", plan_id=plan_id)) == {"stale_state"}


def test_a_later_chunk_is_mapped_again_around_a_new_obstacle(stack, agent):
    steps = [{"skill": "move_to_pose", "position": [0.5, y, 0.3]} for y in (-0.35, 0.35)]
    plan = agent("submit_task", steps=steps)
    agent.do("execute_chunk", plan_id=plan["plan_id"], chunk_id=plan["chunks"][0]["chunk_id"])
    agent.do("add_object", name="ball", shape="sphere", size=[0.05], position=[0.58, 0.0, 0.3])
    result = agent.do("execute_plan", plan_id=plan["plan_id"])
    assert [outcome.get("replanned") for outcome in result["outcomes"]] == [None, True]
    assert result["state"]["tool_pose"]["position"] == pytest.approx([0.5, 0.35, 0.3], abs=1e-5)


def test_steps_and_words_give_the_same_commands(agent):
    steps = [{"skill": "pick", "object": "cube"}, {"skill": "place", "relation": "in", "target": "bin"}]
    by_words = agent("submit_task", instruction="pick up the cube and put it in the bin")
    assert agent("submit_task", steps=steps)["command_digest"] == by_words["command_digest"]


def test_an_added_object_changes_the_world_model_and_never_the_twin(stack, agent):
    name = 'Bob\'s "mug"; -- é'
    agent.do("add_object", name=name, shape="cylinder", size=[0.1, 0.03], position=[0.6, 0.2, 0.05])
    assert agent.objects()[name]["size"] == [0.1, 0.03]
    assert name not in [item.name for item in stack.twin().objects]
    agent.do("reset_scene")
    assert name not in agent.objects()
