"""What goes wrong with real robots, on a twin with a slow link and an awkward driver."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest
from rclpy.action import ActionClient

from control_msgs.action import FollowJointTrajectory
from mcp_robot.contracts.calls import Control
from mcp_robot.contracts.planning import Trajectory
from mcp_robot.contracts.violations import Refusal
from mcp_robot.learning.episodes.files import read_summary
from mcp_robot.learning.frames import frames_of
from mcp_robot.stack import endpoints
from mcp_robot_ros.clients import Goal
from mcp_robot_ros.messages import trajectory_message
from tests.core.safety.checks.support import turned
from tests.support.checkpoints import turning
from tests.support.core import CONFIG, READY
from tests.support.episodes import episode_of
from tests.support.failover import MOTIONS, SPEED, health_of
from tests.support.hardware import OnATwin, joint_states
from tests.support.stack import codes_of, eventually, is_in_bin
from tests.support.streaming import constant, from_tick, module, setting, wave

pytestmark = [pytest.mark.long, pytest.mark.wall_clock]
DRIVER = """
format: 1
arm:
  controller: scaled/follow_joint_trajectory
  controller_manager: control/manager
  streaming: {controller: servo}
  wrench_topic: ft/wrench
  wrench_frame: tcp_controller
  stop_signals:
    - {topic: status/safety_mode, type: std_msgs/msg/UInt8, running: [1, 2], latched: true}
gripper:
  controller: hand/command
  action: ParallelGripperCommand
  joint_states_topic: hand/joint_states
  reports_only_position: true
  enforces_force: false
"""
PLAY = 0.004
NAMES = [f"panda_joint{number}" for number in range(1, 8)]
ACCELERATION_LIMITS = [15, 7.5, 10, 12.5, 15, 20, 20]


def awkward(folder):
    loose = f"panda_joint7, acceleration: 20.0, tracking: {{at_rest: {1.5 * PLAY}, per_speed: 0.002}}"
    profile = (CONFIG / "robots" / "panda.yaml").read_text().replace("panda_joint7, acceleration: 20.0", loose)
    (folder / "robot.yaml").write_text(profile)
    (folder / "driver.yaml").write_text(DRIVER)
    return "--robot", folder / "robot.yaml", "--driver", folder / "driver.yaml", "--namespace", "cell/left"


OPTIONS = OnATwin(awkward, ("--lag", 0.05, "--jitter", 0.01))


def follow(agent, *points, **arguments):
    """Each point is a time, the first joint's position, and its velocity."""
    points = [
        {"time_from_start": time, "positions": [angle, *READY[1:]], "velocities": [speed] + [0.0] * 6}
        for time, angle, speed in points
    ]
    return agent("follow_trajectory", joint_names=NAMES, points=points, **arguments)


def test_the_main_job_and_a_controller_work_with_lag_and_jitter(stack, agent):
    assert codes_of(agent("submit_task", instruction="pick up the egg")) == {"force_limit"}
    agent.task("put the cube in the bin", speed=1.0)
    assert is_in_bin(stack.truth("cube").pose.position)
    before = stack.twin().positions[0]
    result = agent("deploy_controller", code=module(setting(0, wave(0.3, np.pi))), max_duration=1, wait=60)
    assert result["stop_reason"] == "max_duration", result
    assert stack.twin().positions[0] - before == pytest.approx(0.6 / np.pi, abs=2e-3)


@pytest.mark.parametrize(
    ("points", "code"),
    [
        ([(0.0, 0.0, 0.0), (0.001, 99.0, 0.0)], "position_limit"),
        ([(0.0, 0.0, 0.0), (0.001, 1.0, 0.0)], "velocity_limit"),
        # Every waypoint is slow enough, and so is the mean speed.
        ([(0.0, 0.0, 0.0), (1.0, 2.0, 0.0)], "velocity_limit"),
        ([(0.0, 0.0, 0.0), (3.0, 2.8, 1.0), (4.0, 2.8, 0.0)], "position_limit"),
    ],
    ids=["99 rad in 1 ms", "1 rad in 1 ms", "too fast between points", "too far between points"],
)
def test_a_curve_past_a_limit_is_refused_by_name_and_nothing_is_sent(module_stack, stack, agent, points, code):
    before, result = stack.twin().commands, follow(agent, *points)
    violation = next(violation for violation in result["violations"] if violation["code"] == code)
    assert (result["status"], violation["joint"], stack.twin().commands) == ("rejected", "panda_joint1", before)
    assert abs(violation["value"]) > violation["limit"]


def test_a_move_that_outlasts_the_client_is_running_until_it_has_succeeded(stack, agent):
    run = agent("move_to_joints", positions={"panda_joint1": 0.4}, speed=0.15, wait=0)
    statuses = [run["status"]]
    eventually(
        lambda: statuses.append(agent("wait_for", id=run["id"], timeout=0.1)["status"]) or statuses[-1] != "running",
        "its end",
    )
    assert set(statuses[:-1]) == {"running"} and statuses[-1] == "succeeded" and stack.is_at_rest()


def test_a_call_that_is_cancelled_two_centimetres_into_five_stops_there(stack, agent):
    x, y, z = agent("get_joint_state")["tool_pose"]["position"]
    call = agent.begin("move_to_pose", x=x, y=y + 0.05, z=z, linear=True, speed=0.006)
    eventually(lambda: agent("get_joint_state")["tool_pose"]["position"][1] > y + 0.02, "two centimetres")
    call.cancel()
    eventually(lambda: agent("get_status")["state"] == "idle", "its end")
    result = agent("wait_for", id=agent("get_status")["last_outcome"]["id"])
    assert result["status"] == "stopped" and stack.is_at_rest()
    assert list(result["state"]["positions"].values()) == pytest.approx(stack.twin().positions, abs=1e-4)
    assert y + 0.02 < result["state"]["tool_pose"]["position"][1] < y + 0.045


def swing(agent):
    return follow(agent, *((1.5 * index, index % 2 * 2.0, 0.0) for index in range(21)), wait=0)


def test_a_stop_at_speed_keeps_to_the_path_and_the_limits(stack, agent):
    with joint_states(stack) as samples:
        run = swing(agent)
        eventually(lambda: samples[-1][2][0] > 0.5, "speed")
        agent("stop")
        outcome = agent("wait_for", id=run["id"])["outcomes"][0]
    stamps, positions, velocities = map(np.array, zip(*samples, strict=True))
    assert (outcome["status"], outcome["stop_method"]) == ("stopped", "braked") and stack.is_at_rest()
    assert (np.abs(np.diff(velocities, axis=0) / np.diff(stamps)[:, None]) <= ACCELERATION_LIMITS).all()
    assert np.abs(positions[:, 1:] - READY[1:]).max() < 1e-3


@pytest.mark.parametrize("late_by", [0.2, 0.3, 2.5])
def test_a_braking_that_comes_late_never_takes_the_arm_back_and_is_reported_as_it_was(stack, agent, late_by):
    stack.inject("late_goal", seconds=late_by)
    with joint_states(stack) as samples:
        run = follow(agent, (0.0, 0.0, 0.0), (0.4, 0.1, 0.5), (5.4, 2.6, 0.5), (5.8, 2.7, 0.0), wait=0)
        eventually(lambda: samples[-1][1][0] > 0.1, "full speed")
        agent("stop")
        outcome = agent("wait_for", id=run["id"])["outcomes"][0]
    stamps, angles, speeds = np.array([(stamp, q[0], v[0]) for stamp, q, v in samples]).T
    assert outcome["status"] == "stopped" and stack.is_at_rest()
    # A busy machine leaves a braking more time, so one that is only a little late may still be in time.
    if outcome["stop_method"] != "held":
        assert late_by < 1.0 and (np.abs(np.diff(speeds)) <= ACCELERATION_LIMITS[0] * np.diff(stamps)).all()
    # The servo overshoots a hold a little.
    assert (np.maximum.accumulate(angles) - angles).max() < 0.005 and angles[-1] < 2.5


@pytest.mark.parametrize(
    ("fault", "details"),
    [("lag", {"joint": "panda_joint3", "seconds": 2.0}), ("false_success", {}), ("blocked_joint", {})],
)
def test_an_arm_that_is_behind_is_judged_by_its_sensors_and_the_rest_is_reported(stack, agent, fault, details):
    stack.inject(fault, after=0.4, **details)
    result = agent("move_to_joints", positions={"panda_joint1": 1.5, "panda_joint3": -1.5}, speed=0.2)
    assert (result["status"], codes_of(result)) == ("failed", {"tracking_error"})
    left = result["violations"][-1]
    assert left["value"] == pytest.approx(1.5 - abs(result["state"]["positions"][left["joint"]]), abs=1e-3)
    assert left["value"] > 0.5 and max(map(abs, stack.twin().velocities)) < 0.005


def test_joint_states_in_any_order_and_without_velocities_will_do(stack, agent):
    stack.inject("shuffled")
    state = agent.do("move_to_joints", positions={"panda_joint3": -0.3, "panda_joint5": 0.2})["state"]
    assert list(state["positions"].values()) == pytest.approx(turned(j3=-0.3, j5=0.2), abs=1e-3)


def test_a_plan_waits_for_an_arm_that_is_still_moving(stack, agent):
    client = ActionClient(stack.ros, FollowJointTrajectory, f"{stack.prefix}scaled/follow_joint_trajectory")
    eventually(client.server_is_ready, "the controller")
    nudge = Trajectory(
        joint_names=tuple(NAMES), times=(1.5,), positions=tuple(turned(j1=0.3).tolist()), velocities=(0.0,) * 7
    )
    Goal(stack.ros, client, FollowJointTrajectory.Goal(trajectory=trajectory_message(nudge)))
    eventually(lambda: agent("get_joint_state")["velocities"]["panda_joint1"] > 0.02, "someone else's motion")
    agent.do("move_to_joints", positions={"panda_joint3": 0.2})
    assert stack.twin().positions == pytest.approx(turned(j1=0.3, j3=0.2), abs=1e-3)
    stack.ros.executor.create_task(client.destroy)


@pytest.mark.parametrize("during", MOTIONS)
def test_the_robots_own_stop_is_latched_and_its_release_moves_nothing(stack, agent, during):
    stack.inject("estop", after=0.5)
    tool, arguments = MOTIONS[during]
    result = agent(tool, **arguments | {"wait": 60})
    assert result["status"] == "stopped" and "estopped" in codes_of(result), result
    assert "data = 0 on /cell/left/status/safety_mode" in agent("get_status")["reason"]
    assert stack.ros.call(endpoints.RESET, Control()).state == "disarmed"
    with pytest.raises(Refusal, match="has stopped itself"):
        stack.arm()
    stopped_at = stack.twin().positions
    with joint_states(stack) as samples:
        stack.inject("none")
        eventually(lambda: len(samples) > 50, "time to leap")
    assert stack.twin().positions == pytest.approx(stopped_at, abs=1e-4) and 0.05 < stopped_at[0] < 0.3
    stack.arm()
    assert during == "controller" or agent("execute_plan", plan_id=result["plan_id"])["cached"]
    agent.do("stabilize")


def test_nor_does_it_if_the_stream_breaks_off_during_that_stop(stack, agent):
    tool, arguments = MOTIONS["controller"]
    pid = health_of(stack)["wasm_controller"].pid
    stack.inject("estop", after=0.5)
    with joint_states(stack) as samples:
        run = agent(tool, **arguments | {"wait": 0})
        eventually(lambda: samples[-1][1][0] > 0.1 and samples[-1][2][0] < 0.25, "the robot's own stop")
        os.kill(pid, signal.SIGSTOP)
        try:
            # That is too long a gap for a stream, and too short for the node to be given up.
            eventually(lambda since=samples[-1][0]: samples[-1][0] > since + 0.26, "a gap")
        finally:
            os.kill(pid, signal.SIGCONT)
        assert agent("wait_for", id=run["id"])["controller"]["stop_method"] == "held"
        stopped_at, count = stack.twin().positions, len(samples)
        stack.inject("none")
        eventually(lambda: len(samples) > count + 50, "time to leap")
    assert stack.twin().positions == pytest.approx(stopped_at, abs=1e-3)


@pytest.mark.parametrize("during", [*MOTIONS, "rest"])
def test_an_arm_that_is_jogged_while_its_program_is_stopped_stays_there_when_that_runs_again(stack, agent, during):
    stack.inject("program_stop", after=0.0 if during == "rest" else 0.5, joint="panda_joint3", seconds=1.5, size=0.2)
    if during != "rest":
        tool, arguments = MOTIONS[during]
        result = agent(tool, **arguments | {"wait": 60})
        assert result["status"] == "stopped" and "estopped" in codes_of(result), result
    eventually(lambda: stack.twin().positions[2] > 0.19 and stack.is_at_rest(), "the jog")
    assert stack.ros.call(endpoints.RESET, Control()).state == "disarmed"
    with pytest.raises(Refusal, match="has stopped itself") as refused:
        stack.arm()
    assert "--activate" not in str(refused.value)
    jogged_to = stack.twin().positions
    with joint_states(stack) as samples:
        stack.inject("none")
        eventually(lambda: len(samples) > 50, "time to drive back")
    stack.arm()
    assert stack.twin().positions == pytest.approx(jogged_to, abs=1e-3)
    agent.do("move_to_joints", positions={"panda_joint3": 0.15})


def test_a_joint_that_is_held_back_in_a_stream_does_not_leap_when_it_comes_free(stack, agent):
    stack.inject("blocked_joint", after=0.2)
    tool, arguments = MOTIONS["controller"]
    result = agent(tool, **arguments | {"wait": 60})
    assert (result["status"], result["stop_reason"]) == ("failed", "tracking_error")
    with joint_states(stack) as samples:
        stack.inject("none")
        eventually(lambda: len(samples) > 50, "time to leap")
    assert stack.twin().positions == pytest.approx(list(result["state"]["positions"].values()), abs=1e-3)


def test_a_controller_is_not_reported_at_rest_before_its_last_commands_have_arrived(stack, agent):
    result = agent("deploy_controller", code=module(from_tick(28, setting(0, 0.3))), max_duration=0.3, wait=60)
    assert result["state"]["positions"]["panda_joint1"] == pytest.approx(stack.twin().positions[0], abs=1e-4)
    assert stack.twin().positions[0] > 0.004


def test_a_servo_that_stops_short_passes_by_its_own_tolerance_only(stack, agent):
    stack.inject("backlash", joint="panda_joint7", size=PLAY)
    for goal, reached in ((1.0, 1.0 - PLAY), (0.6, 0.6 + PLAY)):
        state = agent.do("move_to_joints", positions={"panda_joint7": goal})["state"]
        assert state["positions"]["panda_joint7"] == pytest.approx(reached, abs=2e-4)
    stack.reset_twin()
    eventually(lambda: agent.joints() == pytest.approx(READY, abs=1e-4), "the reset")
    stack.inject("backlash", joint="panda_joint5", size=PLAY)
    result = agent("move_to_joints", positions={"panda_joint5": 0.3})
    assert (result["status"], result["violations"][0]["joint"]) == ("failed", "panda_joint5")


def test_a_slowed_or_paused_controller_is_waited_for(stack, agent):
    move = {"positions": {"panda_joint1": 0.3, "panda_joint3": -0.2}, "speed": 0.3}
    stack.inject("speed_scaling", size=0.4)
    agent.do("move_to_joints", **move)
    stack.inject("speed_scaling", size=0.0, after=0.04)
    with joint_states(stack) as samples:
        run = agent("move_to_named_target", target_name="ready", wait=0)
        eventually(lambda: len(samples) > 300, "longer than the move and every time-out")
    assert agent("wait_for", id=run["id"], timeout=0)["status"] == "running"
    assert agent("stop")["status"] == agent("wait_for", id=run["id"])["status"] == "stopped"
    with joint_states(stack) as samples:
        stack.inject("none")
        eventually(lambda: len(samples) > 50, "time to go on")
    assert stack.twin().positions == pytest.approx(turned(j1=0.3, j3=-0.2), abs=1e-3)


@pytest.mark.parametrize(("scaling", "after"), [(1.1, 0.0), (1.5, 0.5)])
def test_a_controller_that_plays_faster_than_was_certified_is_held(stack, agent, scaling, after):
    stack.inject("speed_scaling", size=scaling, after=after)
    tool, arguments = MOTIONS["trajectory"]
    with joint_states(stack) as samples:
        result = agent(tool, **arguments | {"wait": 60})
    violation = result["violations"][0]
    assert violation["code"] == "velocity_limit", result
    assert result["outcomes"][0]["stop_method"] == "held" and stack.is_at_rest()
    # The arm may show it first, and is faster than its command while it catches up.
    is_measured = violation["message"].startswith("The arm")
    truth = max(speeds[0] for _, _, speeds in samples) / SPEED if is_measured else scaling
    # A scaling that began between two reports shows only in part.
    assert (1.0 if after else scaling - 0.02) < violation["value"] < truth + 0.02, violation


@pytest.mark.parametrize("during", MOTIONS)
def test_a_tracked_object_that_moves_under_the_fingers_is_not_pressed(stack, agent, during):
    agent.do("move_to_pose", x=0.42, y=-0.11, z=0.125)
    stack.inject("moved_object", joint="egg", size=0.1, after=0.3)
    if during == "trajectory":
        result = agent("move_to_pose", x=0.42, y=-0.11, z=0.025, linear=True, speed=0.02)
        assert codes_of(result) == {"scene_collision"} and "egg" in result["violations"][0]["bodies"]
    else:
        down = constant([0, 0, -0.05, 0, 0, 0])
        result = agent("deploy_controller", code=down, interface="tool_twist", max_duration=2, wait=60)
        assert result["stop_reason"] == "max_duration", result
    assert stack.truth("egg").peak_force < 5.0 and result["state"]["tool_pose"]["position"][2] > 0.04


def test_a_policy_joins_its_chunks_over_a_slow_link_and_is_recorded(stack, agent, untrained, tmp_path):
    run = agent.do("run_policy", **turning(untrained, tmp_path, 1.5), speed=0.2)
    assert run["policy"]["joined"] > 0 and run["reproducible"] is False and stack.is_at_rest()
    path = Path(episode_of(agent, run)["path"])
    frames = frames_of(path, read_summary(path), 25)
    assert frames.states[-1, 0] == pytest.approx(1.5, abs=0.04)
    assert np.abs(frames.actions[:-1] - frames.states[1:]).max() < 0.05
