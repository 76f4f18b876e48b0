"""Stops at wall speed, while a motion is really under way."""

import numpy as np
import pytest
from sensor_msgs.msg import JointState

from tests.support.core import READY
from tests.support.stack import codes_of, eventually

OPTIONS = ()
# A straight line in joint space that takes over half a minute, so that no test can be too late for it.
GOAL = {"panda_joint1": 2.4, "panda_joint3": -1.2}
SLOW = {"positions": GOAL, "speed": 0.03}


def start_moving(stack, **call):
    running = stack.agent("move_to_joints", wait=0, **(call or SLOW))
    assert running["status"] == "running"
    eventually(lambda: stack.twin().positions[0] > 0.02, "the arm to move")
    return running["id"]


def assert_at_rest_on_the_path(stack):
    twin = stack.twin()
    assert max(map(abs, twin.velocities)) < 1e-3
    assert 0.02 < twin.positions[0] < 2.3
    along = twin.positions[0] / GOAL["panda_joint1"]
    assert twin.positions == pytest.approx(READY + along * np.array([2.4, 0, -1.2, 0, 0, 0, 0]), abs=1e-3)


def test_stop_brings_the_arm_to_rest_on_its_path(stack, agent):
    run = start_moving(stack)
    stopped = agent("stop")
    assert_at_rest_on_the_path(stack)
    assert list(stopped["state"]["positions"].values()) == pytest.approx(stack.twin().positions, abs=1e-6)
    result = agent("wait_for", id=run)
    assert (result["status"], result["outcomes"][0]["stop_method"]) == ("stopped", "braked")
    assert agent("execute_plan", plan_id=result["plan_id"])["cached"]
    agent.do("move_to_named_target", target_name="ready")


def test_a_stop_at_speed_stays_within_the_acceleration_limits(stack, agent):
    samples = {}

    def record(message):
        samples[message.header.stamp.sec + message.header.stamp.nanosec / 1e9] = message.velocity[:7]

    subscription = stack.ros.create_subscription(JointState, "joint_states", record, 1000)
    eventually(lambda: samples, "joint states")
    # Back and forth at 2 rad/s for a minute, so the stop comes at speed whenever it comes.
    times = np.arange(0.0, 60.1, 1.5)
    points = [{"positions": [index % 2 * 2.0, *READY[1:]], "time_from_start": time} for index, time in enumerate(times)]
    run = agent("follow_trajectory", joint_names=list(agent("get_joint_state")["positions"]), points=points, wait=0)
    eventually(lambda: abs(stack.twin().velocities[0]) > 1.0, "speed")
    agent("stop")
    assert agent("wait_for", id=run["id"])["status"] == "stopped"
    eventually(lambda: max(samples) * 1e9 >= stack.twin().stamp_ns - 1000, "the last joint state")
    stack.ros.executor.create_task(stack.ros.destroy_subscription, subscription)
    stamps = sorted(samples)
    accelerations = np.diff([samples[stamp] for stamp in stamps], axis=0) / np.diff(stamps)[:, None]
    assert stack.is_at_rest()
    assert (np.abs(accelerations).max(axis=0) <= [15, 7.5, 10, 12.5, 15, 20, 20]).all()


def test_cancelling_the_call_stops_the_arm_and_progress_is_reported(stack, agent):
    progress = []

    async def on_progress(done, total, message):
        progress.append((done, total))

    call = agent.begin("move_to_joints", on_progress, **SLOW)
    eventually(lambda: len(progress) >= 3 and stack.twin().positions[0] > 0.02, "progress")
    call.cancel()
    eventually(lambda: agent("get_status")["state"] == "idle", "rest")
    assert_at_rest_on_the_path(stack)
    assert agent("get_status")["last_outcome"]["status"] == "stopped"
    assert progress == sorted(set(progress)) and progress[0][1] > 30


def test_a_second_motion_is_busy_and_told_who_owns_the_robot(stack, agent):
    run = start_moving(stack)
    status = agent("get_status")
    assert (status["state"], status["id"]) == ("moving", run)
    for tool, arguments in (
        ("set_gripper", {"width": 0.0}),
        ("move_to_named_target", {"target_name": "ready"}),
        ("reset_scene", {}),
    ):
        refused = agent(tool, **arguments)
        assert codes_of(refused) == {"busy"}
        assert status["owner"] in refused["violations"][0]["message"]
    assert agent("wait_for", id=run, timeout=0.05)["status"] == "running"


def test_a_long_move_returns_running_and_wait_for_gives_its_result(stack, agent):
    call = {"positions": {"panda_joint1": 0.5}, "speed": 0.1, "request_id": "long"}
    before = stack.twin().goals
    running = agent("move_to_joints", wait=0, **call)
    retry = agent("move_to_joints", wait=0, **call)
    assert running["status"] == "running"
    for result in (agent.do("wait_for", id=running["id"]), agent.do("wait_for", id=retry["id"])):
        assert result["state"]["positions"]["panda_joint1"] == pytest.approx(0.5, abs=1e-4)
    assert stack.twin().goals == before + 1


def test_a_stop_ends_a_wait_and_the_chunks_after_it(stack, agent):
    before = stack.twin().goals
    run = agent("submit_task", instruction="wait 5 minutes then close the gripper", execute=True, wait=0)
    agent("stop")
    assert agent("wait_for", id=run["id"])["status"] == "stopped"
    assert stack.twin().goals == before


def test_a_stop_keeps_the_grip(stack, agent):
    agent.task("pick up the cube", speed=1.0)
    start_moving(stack)
    assert agent("stop")["state"]["gripper"]["held"] == "cube"
    assert stack.truth("cube").pose.position[2] > 0.1


def test_stabilize_stops_and_goes_to_the_safe_pose(stack, agent):
    run = start_moving(stack)
    agent.do("stabilize")
    assert stack.twin().positions == pytest.approx(READY, abs=1e-4)
    assert agent("wait_for", id=run)["status"] == "stopped"


def test_only_an_obstacle_across_the_remaining_path_stops_the_motion(stack, agent):
    run = start_moving(stack, positions={"panda_joint1": 2.4}, speed=0.03)
    agent.do("add_object", name="aside", shape="sphere", size=[0.05], position=[0.0, -0.6, 0.5])
    passed = stack.twin().positions[0] + 0.02
    eventually(lambda: stack.twin().positions[0] > passed, "the arm to go on")
    agent.do("add_object", name="rod", shape="cylinder", size=[0.3, 0.001], position=[-0.18, 0.25, 0.5])
    result = agent("wait_for", id=run)
    assert (result["status"], codes_of(result)) == ("failed", {"scene_collision"})
    assert "rod" in result["violations"][0]["bodies"]
    assert stack.is_at_rest() and stack.twin().positions[0] < 1.5


def test_the_emergency_stop_blocks_everything_until_the_operator_resets_it(stack, agent):
    run = start_moving(stack)
    agent("emergency_stop", reason="a hand\0 in the way")
    assert_at_rest_on_the_path(stack)
    assert agent("wait_for", id=run)["status"] == "stopped"
    before = stack.twin()
    for tool, arguments in (
        ("stabilize", {}),
        ("set_gripper", {"width": 0.0}),
        ("move_to_joints", SLOW),
        ("reset_scene", {}),
    ):
        refused = agent(tool, **arguments)
        assert codes_of(refused) == {"estopped"}
        assert refused["violations"][0]["message"].endswith("run reset")
    assert stack.operator("arm").returncode == 1
    assert "a hand  in the way" in stack.operator("status").stdout
    assert stack.twin() == before
    assert stack.operator("reset").stdout == "state: idle\n"
    agent.do("stabilize")


def test_an_emergency_stop_needs_no_reason(agent):
    assert agent("emergency_stop", reason=None)["status"] == "stopped"
    assert agent("get_status")["state"] == "estopped"


@pytest.mark.parametrize(("lock", "state", "unlock"), [("estop", "estopped", "reset"), ("disarm", "disarmed", "arm")])
def test_the_operator_can_stop_a_motion(stack, agent, lock, state, unlock):
    run = start_moving(stack)
    assert stack.operator(lock).stdout.startswith(f"state: {state}\n")
    assert_at_rest_on_the_path(stack)
    result = agent("wait_for", id=run)
    assert (result["status"], codes_of(result)) == ("stopped", {state})
    assert codes_of(agent("set_gripper", width=0.07)) == {state}
    assert agent("set_gripper", width=0.07, dry_run=True)["status"] == "certified"
    assert stack.operator(unlock).returncode == 0
    agent.do("set_gripper", width=0.07)
