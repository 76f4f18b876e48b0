"""The learner beside a running stack, and the whole loop through one client."""

import json
import os
import signal
from pathlib import Path

import numpy as np
import psutil
import pytest
from rosbags.highlevel import AnyReader

from mcp_robot.learning.episodes.files import read_summary
from mcp_robot.learning.episodes.summary import EVENTS, GRIPS, SETPOINTS, TRAJECTORIES
from mcp_robot.learning.frames import frames_of
from mcp_robot.learning.layout import ACTION, GOAL, STATE
from tests.support.checkpoints import in_lerobot
from tests.support.episodes import episode_of, messages_of, states_of
from tests.support.learning import finished, goals, reach, training
from tests.support.stack import codes_of, eventually
from tests.support.streaming import constant

OPTIONS = ("--pace", 0)
SLOW = {"positions": {"panda_joint1": 2.4}, "speed": 0.01, "wait": 0}


def under_way(stack):
    run = stack.agent("move_to_joints", **SLOW)
    eventually(lambda: stack.twin().positions[0] > 0.03, "the arm to move")
    return run


def frames_in(episode, fps=25):
    return frames_of(Path(episode["path"]), read_summary(Path(episode["path"])), fps)


def test_a_task_is_one_episode_that_another_ros_library_reads(agent):
    before = agent("list_episodes")["total"]
    agent("move_to_named_target", target_name="extended", dry_run=True)
    plan = agent("submit_task", instruction="pick up the cube")
    run = agent.do("execute_plan", plan_id=plan["plan_id"])
    assert agent("execute_plan", plan_id=plan["plan_id"])["cached"] and agent("list_episodes")["total"] == before + 1
    episode = episode_of(agent, run)
    assert (episode["task"], episode["status"], episode["plan_id"]) == (
        "pick up the cube",
        "succeeded",
        plan["plan_id"],
    )
    assert (
        episode["goal"] == pytest.approx(run["state"]["tool_pose"]["position"], abs=1e-3) and "hindsight" not in episode
    )
    heard = {}
    with AnyReader([Path(episode["path"])]) as bag:
        for connection, _, data in bag.messages():
            heard.setdefault(connection.topic, []).append(bag.deserialize(data, connection.msgtype))
    assert len(heard[TRAJECTORIES]) + len(heard[GRIPS]) == len(plan["chunks"]) and heard["/wrench"]
    assert sum(len(event.verdict) for event in heard[EVENTS]) == len(plan["chunks"])
    assert heard[EVENTS][0].intent[0].task == "pick up the cube" and heard[EVENTS][-1].result[0].status == "succeeded"
    heights = [
        link.transform.translation.z for m in heard["/tf"] for link in m.transforms if "cube" in link.child_frame_id
    ]
    assert (
        heights[-1] == pytest.approx(agent.objects()["cube"]["position"][2], abs=1e-5)
        and heights[-1] > heights[0] + 0.05
    )
    frames = frames_in(episode)
    assert np.abs(frames.actions[:-1, :7] - frames.states[1:, :7]).max() < 0.002
    assert frames.actions[-1, 7] < frames.states[-1, 7] == pytest.approx(0.02, abs=0.001)


def test_a_controller_is_recorded_and_labelled_in_hindsight(agent):
    run = agent("deploy_controller", code=constant([0.3]), max_duration=1, rehearsal_duration=1)
    ended, episode = agent("wait_for", id=run["id"]), episode_of(agent, run)
    assert (episode["source"], episode["hindsight"]["goal"]) == ("controller", ended["state"]["tool_pose"]["position"])
    assert len(messages_of(episode, SETPOINTS)) == round(episode["duration"] * 100) > 100
    frames = frames_in(episode)
    assert np.abs(frames.actions[:-1] - frames.states[1:]).max() < 0.002 and frames.actions[-1, 0] > 0.25


def test_a_stopped_run_keeps_both_labels_and_a_refused_one_its_violations(stack, agent):
    run = under_way(stack)
    reached = agent("stop")["state"]["tool_pose"]["position"]
    episode = episode_of(agent, run)
    assert (episode["status"], episode["task"]) == ("stopped", "move panda_joint1 to 2.400") and episode["goal"][0] < 0
    assert episode["hindsight"] == {
        "task": "move the tool to [{:.3f}, {:.3f}, {:.3f}]".format(*reached),
        "goal": reached,
    }
    refused = agent("move_to_pose", x=0.4, y=0, z=-0.1)
    assert episode_of(agent, refused)["violations"] == refused["violations"]
    assert "was refused" in agent("export_dataset", root="none", episodes=[refused["id"]])["violations"][0]["message"]


@pytest.mark.parametrize("name", ["emergency_stop", "lerobot.yaml", "streams"])
def test_an_export_cannot_take_the_place_of_a_file_of_the_stack(stack, agent, name):
    refused = agent("export_dataset", root=f"../{name}")
    assert codes_of(refused) == {"not_permitted"} and "own files" in refused["violations"][0]["message"]
    assert not (stack.home / name / "meta").exists() and agent("get_status")["state"] == "idle"


@pytest.mark.parametrize("killed", ["learner", "orchestrator"])
@pytest.mark.long
def test_a_crash_loses_the_tail_of_one_episode_and_says_so(stack, agent, killed):
    whole = agent.do("move_to_joints", positions={"panda_joint2": -0.7})
    run, pid = under_way(stack), stack.nodes()[killed]["pid"]
    eventually(
        lambda: any(f.stat().st_size > 40_000 for f in stack.home.glob(f"episodes/*{run['id']}*")), "some states"
    )
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: (h := stack.ros.health()).ready and pid not in [node.pid for node in h.nodes], "its successor")
    eventually(lambda: "episodes" in agent("list_episodes") and "nodes" in agent("get_status"), "their services")
    episode = episode_of(agent, run)
    assert episode["status"] == "interrupted" and killed in episode["lost"]
    assert np.diff(states_of(episode)[0]) == pytest.approx(0.02) and "lost" not in episode_of(agent, whole)


@pytest.mark.long
def test_the_loop_from_episodes_to_a_policy(stack, agent):
    runs = [reach(agent, goal) for goal in goals(0, 4)]
    job = agent("export_dataset", root="reaching", episodes=[run["id"] for run in runs])
    root = Path(job["root"])
    assert json.loads(finished(agent, job)["stdout_tail"])["episodes"] == 4
    assert codes_of(agent("export_dataset", root="reaching")) == {"not_permitted"}

    endless = agent("lerobot_run_command", **training("reaching", "endless", steps=10**6))
    brief = agent("lerobot_run_command", **training("reaching", "act", steps=60))
    frames = in_lerobot("read_dataset", root)["frames"]
    for index, (run, goal) in enumerate(zip(runs, goals(0, 4), strict=True)):
        episode, own = episode_of(agent, run), [frame for frame in frames if frame["episode_index"] == index]
        # The twin reports twice a frame, and once more before it moves only if it was idle for a while.
        recorded = states_of(episode)[1][-round(episode["duration"] * 50) :][1::2]
        assert [frame[STATE][:7] for frame in own[1:]] == np.float32(recorded).tolist()
        assert own[-1][ACTION][:7] == np.float32(messages_of(episode, TRAJECTORIES)[-1].points[-1].positions).tolist()
        assert (own[0]["task"], own[0][GOAL]) == (episode["task"], pytest.approx(goal, abs=1e-5))

    eventually(lambda: agent("lerobot_job_status", job_id=endless["job_id"])["progress"], "training to begin", 200)
    run = under_way(stack)
    assert agent("get_status")["state"] == "moving" and agent("stop")["status"] == "stopped"
    assert agent("wait_for", id=endless["job_id"], timeout=0)["status"] == "running"
    assert agent("lerobot_cancel_job", job_id=endless["job_id"])["state"] == "cancelled"
    assert finished(agent, brief)["progress"] == {"done": 60, "total": 60}

    assert agent.do("check_policy", policy="act")["undetermined"] == []
    agent.do("reset_scene")
    ran = agent("run_policy", policy="act", goal=goals(0, 1)[0], max_duration=2)
    start = np.linalg.norm(np.array(goals(0, 1)[0]) - [0.307, 0.0, 0.487])
    assert ran["policy"]["joined"] > 0 and ran["policy"]["goal_distance"] < start / 2 and stack.is_at_rest()
    assert episode_of(agent, ran)["source"] == "policy"
    for node in stack.nodes().values():
        assert not any("torch" in mapped.path for mapped in psutil.Process(node["pid"]).memory_maps())
