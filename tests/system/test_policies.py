"""Real ACT checkpoints through the gate. Their weights are set so that what they ask for is known."""

import shutil

import numpy as np
import psutil
import pytest

from mcp_robot.contracts.calls import Join
from mcp_robot.contracts.violations import Refusal
from mcp_robot.stack import endpoints
from tests.core.safety.checks.support import turned
from tests.support.checkpoints import Variant, tool_at, turning
from tests.support.core import bodies_of
from tests.support.episodes import episode_of, states_of
from tests.support.hub import local_hub
from tests.support.stack import codes_of, connect, eventually, mcp_server, suspended
from tests.support.wire import PATIENCE, wired

pytestmark = pytest.mark.long
OPTIONS = ("--pace", 0)


@pytest.fixture(scope="module")
def far(untrained, tmp_path_factory):
    return turning(untrained, tmp_path_factory.mktemp("far"), 2.4)


def under_way(stack, far, **arguments):
    run = stack.agent("run_policy", **far, speed=0.02, max_duration=200, wait=0, **arguments)
    eventually(lambda: stack.twin().positions[0] > 0.05, "the arm to move")
    return run


def test_the_arm_does_not_halt_between_chunks(stack, agent, far):
    agent.do("set_gripper", width=0.02)
    goals = stack.twin().goals
    assert agent("run_policy", **far, dry_run=True)["status"] == "certified" and stack.twin().goals == goals
    run = agent.do("run_policy", **far, speed=0.25)
    assert (run["stop_reason"], run["policy"]["dropped"]) == ("goal_reached", 0) and run["policy"]["joined"] >= 6
    assert stack.twin().goals - goals == run["policy"]["chunks"] and run["state"]["gripper"]["width"] > 0.079
    _, positions, velocities = states_of(episode_of(agent, run))
    on_the_way = (positions[:, 0] > 0.1) & (positions[:, 0] < 2.2)
    assert velocities[on_the_way, 0] == pytest.approx(0.25 * 2.175, rel=0.01)


def test_the_planner_certifies_a_whole_rollout_ahead(stack, agent, far):
    step = {"skill": "policy", **far}
    plan = agent("submit_task", steps=[step, {"skill": "go_to", "target": "ready"}])
    assert [chunk["summary"] for chunk in plan["chunks"]] == ["follow the policy", "go to ready"]
    agent.do("execute_chunk", plan_id=plan["plan_id"], chunk_id=plan["chunks"][0]["chunk_id"])
    assert stack.twin().positions[0] == pytest.approx(2.4, abs=0.03)
    agent.do("reset_scene")
    agent.do("add_object", name="post", shape="sphere", size=[0.03], position=tool_at(turned(j1=1.8)))
    assert codes_of(agent("submit_task", steps=[step], execute=True)) == {"scene_collision"}
    assert abs(stack.twin().positions[0]) < 1e-3


def test_a_chunk_that_would_collide_ends_the_run_at_rest_before_the_obstacle(stack, agent, far):
    agent.do("add_object", name="post", shape="sphere", size=[0.03], position=tool_at(turned(j1=2.2)))
    run = agent("run_policy", **far, speed=0.2)
    assert (run["status"], run["stop_reason"], codes_of(run)) == ("failed", "refused", {"scene_collision"})
    assert 0.8 < stack.twin().positions[0] < 2.0 and stack.is_at_rest() and run["policy"]["dropped"] == 1


def test_stop_brakes_a_policy_and_no_chunk_follows(stack, agent, far):
    run = under_way(stack, far)
    assert codes_of(agent("move_to_named_target", target_name="ready")) == {"busy"}
    agent("stop")
    stopped, ended = stack.twin(), agent("wait_for", id=run["id"])
    assert (ended["status"], ended["stop_reason"], ended["outcomes"][-1]["stop_method"]) == (
        "stopped",
        "requested",
        "braked",
    )
    with pytest.raises(Refusal, match="not_permitted"):
        stack.ros.call(endpoints.JOIN, Join(certificate_id="0" * 32))
    assert stack.is_at_rest() and stack.twin() == stopped


def test_a_policy_that_was_asked_for_just_before_a_stop_never_moves(stack, far):
    with wired(stack.home) as wire:
        run, _ = wire.send("run_policy", far), wire("stop")
        stopped = stack.twin()
        assert run.result(PATIENCE)["status"] == "stopped" and stack.twin() == stopped


def test_a_chunk_that_comes_after_the_arm_has_gone_on_without_it_is_dropped(stack, agent, far):
    run = under_way(stack, far, max_wait=60)
    with suspended(stack.policy_worker()):
        eventually(stack.is_at_rest, "the arm to rest")
        rested = stack.twin().positions[0]
    eventually(lambda: stack.twin().positions[0] > rested + 0.02, "it to go on")
    agent("stop")
    ended = agent("wait_for", id=run["id"])
    assert ended["policy"]["dropped"] == 1 and ended["reproducible"] is False and len(ended["outcomes"]) == 2


def test_a_policy_that_falls_silent_starves_and_its_late_chunk_moves_nothing(stack, agent, far):
    run = under_way(stack, far, max_wait=1)
    with suspended(stack.policy_worker()) as worker:
        ended = agent("wait_for", id=run["id"])
        assert (ended["status"], ended["stop_reason"]) == ("failed", "starved") and stack.is_at_rest()
        rested = stack.twin()
        assert agent("move_to_named_target", target_name="ready", dry_run=True)["status"] == "certified"
    eventually(lambda: worker.status() == psutil.STATUS_SLEEPING, "its answer")
    assert agent("get_status")["state"] == "idle" and stack.twin() == rested


def test_a_policy_that_does_not_fit_moves_nothing(stack, agent, untrained, tmp_path):
    before, policy = stack.twin(), str(Variant(untrained, tmp_path).joint_statistics(np.degrees).folder)
    call = {"policy": policy, "goal": [0.4, 0, 0.4]}
    for refused in (
        agent("check_policy", policy=policy),
        agent("run_policy", **call),
        agent("submit_task", steps=[{"skill": "policy", **call}]),
    ):
        assert codes_of(refused) == {"policy_mismatch"} and "degrees" in refused["violations"][0]["message"]
    assert "needs a goal" in agent("run_policy", policy=str(untrained))["violations"][0]["message"]
    assert codes_of(agent("run_policy", policy=str(tmp_path / "none"))) == {"unknown_name"} and stack.twin() == before


@pytest.fixture(scope="module")
def wild(untrained, tmp_path_factory):
    """Its weights are random, and it asks for postures far beyond the limits, about one that is in the table."""
    rng, variant = np.random.default_rng(0), Variant(untrained, tmp_path_factory.mktemp("wild"))
    variant.weights(
        lambda found: found.update({k: rng.normal(0, 0.4, v.shape) for k, v in found.items() if v.ndim == 2})
    )
    spread, mean = np.append(np.full(7, 0.4), 0.0), np.array([0.0, 1.5, 0.0, -1.8, 0.0, 1.6, 0.8, 0.04])
    return variant.statistics(lambda found: found.update({"action.std": spread, "action.mean": mean})).folder


def test_random_weights_touch_nothing_and_pass_no_limit(stack, agent, wild):
    robot, endings, travel = bodies_of().robot, set(), 0.0
    for goal in np.random.default_rng(1).uniform(-5, 5, (8, 3)).tolist():
        agent.do("reset_scene")
        run = agent("run_policy", policy=str(wild), goal=goal, speed=1.0, max_duration=3)
        endings.add(run.get("stop_reason", "refused"))
        assert stack.is_at_rest() and {item.robot_force for item in stack.twin().objects} == {0.0}
        if run["status"] != "rejected":
            times, positions, velocities = states_of(episode_of(agent, run))
            assert (
                (robot.group().lower <= positions)
                & (positions <= robot.group().upper)
                & (np.abs(velocities) < robot.group().velocity)
            ).all()
            assert (np.abs(np.diff(velocities, axis=0)) / np.diff(times)[:, None] < robot.group().acceleration).all()
            travel += np.abs(np.diff(positions, axis=0)).sum()
    assert "refused" in endings and "fault" not in endings and travel > 20


def test_another_process_gives_the_same_bytes_and_other_weights_another_id(stack, agent, wild, untrained, tmp_path):
    def run(policy, **arguments):
        agent.do("reset_scene")
        return agent("run_policy", policy=str(policy), goal=[0.4, 0.1, 0.4], speed=0.1, max_duration=2, **arguments)

    first, first_worker = run(wild), stack.policy_worker().pid
    other, again = run(untrained, dry_run=True), run(shutil.copytree(wild, tmp_path / "policy"))
    assert stack.policy_worker().pid != first_worker and first["policy"]["joined"] >= 2
    assert (again["plan_id"], again["command_digest"]) == (first["plan_id"], first["command_digest"])
    assert other["plan_id"] != first["plan_id"]


def test_a_policy_on_the_hub_is_fetched_without_its_pickles(stack, untrained):
    files = {file.name: file.read_bytes() for file in untrained.iterdir() if file.is_file()}
    with local_hub() as hub, connect(mcp_server(stack.home, "--attach", **hub.variables)) as agent:
        sha = hub.commit("team/act", files | {"pytorch_model.bin": b"pickle"}, "v1")
        checked = agent.do("check_policy", policy="team/act@v1")
    assert checked["folder"].endswith(sha) and any("frame rate" in line for line in checked["undetermined"])
    assert not any(path.endswith(".bin") for _, path in hub.requests)
