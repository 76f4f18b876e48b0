"""Episodes of a robot with two arms."""

import numpy as np
import pytest
from rclpy.serialization import serialize_message
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

import mcp_robot
from mcp_robot.contracts.execution import RunResult
from mcp_robot.contracts.planning import Trajectory
from mcp_robot.contracts.recording import Intent, RunEvent
from mcp_robot.learning.episodes import summary as topics
from mcp_robot.learning.episodes.episode_store import EpisodeStore
from mcp_robot.learning.episodes.files import read_summary
from mcp_robot.learning.episodes.recorder import Recorder
from mcp_robot.learning.frames import frames_of
from mcp_robot.learning.layout import Layout
from mcp_robot.learning.selection import select
from mcp_robot_nodes.learner.definitions import message_type_of
from mcp_robot_ros.convert import message_type, to_message
from mcp_robot_ros.messages import header, trajectory_message
from tests.support.episodes import Studio

SECOND, TURN = 10**9, 0.1
TYPES = {topics.JOINT_STATES: JointState, topics.TRAJECTORIES: JointTrajectory, topics.EVENTS: message_type(RunEvent)}
ROBOT = mcp_robot.load_robot("talos_dual", "kinematic")


def record(store, run_id, *groups, status="succeeded"):
    """Each group in turn takes a second to turn its first joint."""
    types = {topic: message_type_of(kind) for topic, kind in TYPES.items()}
    recorder = Recorder(store, ROBOT.model, "kinematic", (), types, 10**9, pytest.fail)
    world, now = mcp_robot.load_scene("empty", ROBOT), SECOND

    def tell(**news):
        event = RunEvent(run_id=run_id, stamp_ns=now, **news)
        recorder.on_event(event, serialize_message(to_message(event)), 1.0)

    intent = Intent(source="plan", task="turn", goal=(0.1, 0.2, 0.3))
    if not groups:
        tell(intent=intent)
    for name in groups:
        tell(intent=intent if now == SECOND else None, snapshot=world.seen_by(name))
        state = world.seen_by(name).robot
        end, rest = (state.positions[0] + TURN, *state.positions[1:]), state.velocities * 2
        move = Trajectory(
            joint_names=state.joint_names, times=(0.0, 1.0), positions=state.positions + end, velocities=rest
        )
        recorder.add(topics.TRAJECTORIES, now, serialize_message(trajectory_message(move, now)))
        now += SECOND
        reached = JointState(header=header(now), name=state.joint_names, position=end)
        recorder.add(topics.JOINT_STATES, now, serialize_message(reached))
    tell(result=RunResult(id=run_id, status=status), snapshot=world)
    recorder.tidy(2.0, 2.0)


def test_a_dataset_has_the_episodes_that_commanded_its_group_alone(tmp_path):
    store = EpisodeStore(tmp_path)
    for run_id, groups in (("l", ["left"]), ("r", ["right"]), ("both", ["right", "left"])):
        record(store, run_id, *groups)
    record(store, "refused", status="rejected")
    right = ROBOT.model.group("right")
    (chosen,), skipped = select(store, Layout.of(right), None, True)
    assert "another group, left" in skipped["l"] and "right and left" in skipped["both"]
    assert "refused" in skipped["refused"]
    actions = frames_of(chosen.path, chosen.summary, 25).actions
    assert actions[-1] == pytest.approx(right.start_positions + TURN * np.eye(7)[0])


def test_each_group_of_one_episode_has_its_own_commands(tmp_path):
    record(store := EpisodeStore(tmp_path), "both", "right", "left")
    (path,) = store.files()
    right, left = (frames_of(path, part, 1).states[:, 0] for part in read_summary(path).of_each_group())
    assert right - right[0] == pytest.approx([0.0, TURN, TURN]) and left == pytest.approx([0.0, 0.0, TURN])


def test_the_summary_of_a_robot_with_one_group_names_none(tmp_path):
    studio = Studio(tmp_path)
    studio.begin().move(2).end()
    assert "group" not in studio.summaries()[0].model_dump_json()
