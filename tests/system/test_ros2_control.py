"""What the stack relies on of ros2_control. The twin must pass, and so must the real one wherever it is installed."""

import os
from contextlib import contextmanager

import numpy as np
import psutil
import pytest
import yaml

from control_msgs.action import FollowJointTrajectory
from mcp_robot.contracts.calls import Control, GetPlan
from mcp_robot.contracts.violations import Refusal
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.model.geometry.curve import Curve
from mcp_robot.stack import endpoints
from mcp_robot_ros.messages import nanoseconds
from tests.support.commanded import commanded
from tests.support.core import CONFIG
from tests.support.hardware import LOOPBACK, PATIENT, switch
from tests.support.needs import has_package, needs, needs_package
from tests.support.ros2_control import PROGRAM_RUNNING, Real, RealScaled, Twin, state_of
from tests.support.stack import codes_of, eventually, running, suspended
from tests.support.streaming import constant

pytestmark = [pytest.mark.long, pytest.mark.wall_clock]
DRIVER = {
    "format": 1,
    "arm": {
        "controller": "arm/follow_joint_trajectory",
        "streaming": {"controller": "stream"},
        "stop_signals": [{"topic": PROGRAM_RUNNING, "running": [True], "latched": True}],
    },
    "gripper": {"controller": "hand/gripper_cmd", "action": "ParallelGripperCommand"},
}
DRIVERS = [
    Twin,
    pytest.param(Real, marks=needs("controller_manager")),
    pytest.param(RealScaled, marks=needs_package("ur_controllers")),
]
PAN, OFFSET, NO_JUMP = "shoulder_pan_joint", 0.0008, 1e-4


@pytest.fixture(scope="module", params=DRIVERS)
def rig(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    (file := folder / "driver.yaml").write_text(yaml.safe_dump(DRIVER))
    options, domain = ("--robot", "ur5_pal", "--driver", file, "--scene", "empty"), 40 + os.getpid() % 15
    driver = request.param(folder, LoadedRobot(CONFIG / "robots" / "ur5_pal.yaml", driver=file), options, domain)
    try:
        with running(
            folder / "stack", "--mode", "hardware", "--domain", domain, *options, *PATIENT, **LOOPBACK
        ) as stack:
            yield driver, stack
    finally:
        driver.close()


def objection(stack):
    """To arming, once the driver has been discovered whole."""
    try:
        stack.arm()
    except Refusal as refused:
        return str(refused)
    return None


def started(rig, offset=0.0, **changes):
    driver, stack = rig
    stack.ros.call(endpoints.DISARM, Control())
    if driver.settings != (offset, changes):
        driver.start(offset, **changes)
    driver.prepare(stack)
    return driver, stack


def armed(rig, offset=0.0, **changes):
    driver, stack = started(rig, offset, **changes)
    eventually(lambda: objection(stack) is None, "the arming")
    return driver, stack, stack.agent


def far_side(agent):
    return {PAN: -2.0 if agent.joints()[0] > 0.0 else 2.0}


@contextmanager
def feedback(stack):
    heard, kind = [], FollowJointTrajectory.Impl.FeedbackMessage
    topic = "/arm/follow_joint_trajectory/_action/feedback"
    subscription = stack.ros.create_subscription(kind, topic, lambda message: heard.append(message.feedback), 100)
    eventually(lambda: subscription.get_publisher_count(), "the controller")
    yield heard
    stack.ros.executor.create_task(stack.ros.destroy_subscription, subscription)


def assert_the_certified_curve_is_followed(driver, stack):
    with commanded(stack, driver.robot) as command, feedback(stack) as heard:
        start = command.now
        result = stack.agent.do("move_to_joints", positions={PAN: start[0] + 0.4}, speed=0.3)
        (chunk,) = stack.ros.call(endpoints.GET_PLAN, GetPlan(plan_id=result["plan_id"])).chunks
        curve = Curve.followed(chunk.trajectory, start, 0.0 * start)
        gaps = [curve.at(nanoseconds(f.desired.time_from_start) / 1e9) - f.desired.positions for f in heard]
        # A report's time and positions are now and then of different cycles.
        assert len(gaps) > 8 and np.sort(np.abs(gaps).max(axis=1))[-2] < 1e-6
        assert command.now[1:] == pytest.approx(start[1:], abs=1e-6), "the other joints have crept"
        assert command.largest_jump() < NO_JUMP


def test_the_command_is_the_certified_curve(rig):
    assert_the_certified_curve_is_followed(*armed(rig)[:2])


@pytest.mark.parametrize("stalled", [None, "adapter", "orchestrator"])
def test_a_stop_makes_no_jump_whatever_has_stalled_just_before(rig, stalled):
    driver, stack, agent = armed(rig)
    process = stalled and psutil.Process(stack.nodes()[stalled]["pid"])
    with commanded(stack, driver.robot) as command:
        run = agent("move_to_joints", positions=far_side(agent), speed=0.2, wait=0)
        eventually(lambda: command.speed > 0.3, "a steady speed")
        if process:
            with suspended(process):
                stop = agent.begin("stop")
                command.await_more(10)
            stop.result(60)
        agent("stop")
        result = agent("wait_for", id=run["id"])
        assert (result["status"], command.speed) == ("stopped", 0.0) and command.largest_jump() < NO_JUMP
        assert (result["outcomes"][0]["stop_method"] == "braked") == (command.hardest_share() <= 1.0)


def test_the_gripper_closes_and_opens(rig):
    _, _, agent = armed(rig)
    for width in (0.03, 0.07):
        agent.do("set_gripper", width=width)
        assert agent("get_joint_state")["gripper"]["width"] == pytest.approx(width, abs=0.001)


def test_a_slowed_trajectory_ends_well_and_a_hurried_one_is_held(rig):
    driver, stack, agent = armed(rig)
    with driver.scaled(stack, 0.5), feedback(stack) as heard:
        agent.do("move_to_joints", positions={PAN: agent.joints()[0] + 0.4}, speed=0.2)
    stamps, played = np.array([(nanoseconds(f.header.stamp), nanoseconds(f.desired.time_from_start)) for f in heard]).T
    assert np.median(np.diff(played) / np.diff(stamps)) == pytest.approx(0.5, abs=0.02)
    with driver.scaled(stack, 1.5):
        goal = far_side(agent)
        result = agent("move_to_joints", positions=goal, speed=0.1)
    assert result["status"] == "failed" and "velocity_limit" in codes_of(result)
    assert abs(agent.joints()[0] - goal[PAN]) > 1.0


def test_a_switch_by_someone_else_disarms(rig):
    _, stack, agent = armed(rig)
    switch(stack, ["stream"], ["arm"])
    eventually(lambda: "arm is inactive" in agent("get_status").get("reason", ""), "the disarming")
    switch(stack, ["arm"], ["stream"])


def test_a_stopped_program_latches_the_emergency_stop_and_the_arm_stays_where_it_was_stopped(rig):
    driver, stack, agent = armed(rig)
    if not (isinstance(driver, Twin) or has_package("ur_robot_driver")):
        pytest.skip("ur_robot_driver is not installed")
    with driver.program_stopped(stack) as stop_it:
        run = agent("move_to_joints", positions=(goal := far_side(agent)), speed=0.1, wait=0)
        eventually(lambda: abs(agent("get_joint_state")["velocities"][PAN]) > 0.1, "the arm to move")
        stop_it()
        eventually(lambda: state_of(stack, "arm") == "inactive", "the stopper")
        assert agent("wait_for", id=run["id"])["status"] != "succeeded" and agent("get_status")["state"] == "estopped"
        there = agent.joints()
    stack.ros.call(endpoints.RESET, Control())
    armed(rig)
    assert agent.joints() == pytest.approx(there, abs=1e-3) and abs(there[0] - goal[PAN]) > 1.0


@pytest.mark.parametrize("from_the_command", [False, True])
def test_an_arm_that_rests_off_its_command_neither_creeps_nor_steps(rig, from_the_command):
    driver, stack, agent = armed(rig, OFFSET, arm={"interpolate_from_desired_state": from_the_command})
    with commanded(stack, driver.robot) as command:
        eventually(lambda: abs(agent.joints()[1] - command.now[1] - OFFSET) < 1e-5, "the offset")
        before = command.now
        assert_the_certified_curve_is_followed(driver, stack)
        ended = agent("deploy_controller", code=constant([0.1]), max_duration=0.5, wait=60)
        assert ended["stop_reason"] == "max_duration", ended
        command.await_more(20)
        assert command.now[1:] == pytest.approx(before[1:], abs=1e-6)
        assert command.now[0] - before[0] == pytest.approx(0.45, abs=0.005)


def test_a_restarted_driver_disarms_before_its_other_order_of_joints_can_do_harm(rig):
    driver, stack, agent = armed(rig)
    driver.start(stream={"joints": list(reversed(driver.robot.group().joint_names))})
    assert codes_of(agent("deploy_controller", code=constant([0.1]), max_duration=1, wait=60)) == {"disarmed"}
    assert "the driver" in agent("get_status")["reason"]
    eventually(lambda: "the profile's order of joints" in objection(stack), "the refusal")


def test_settings_that_would_void_the_proof_forbid_arming(rig):
    settings = {"interpolation_method": "none", "constraints.decelerate_on_cancel": True, "action_monitor_rate": 1.0}
    joint = rig[0].robot.group().gripper.joint
    gripper = {"max_effort_interface": "", "max_velocity_interface": f"{joint}/max_velocity"}
    _, stack = started(rig, arm=settings, gripper=gripper)
    fixes = (
        "`interpolation_method: splines`",
        "decelerate_on_cancel: false",
        "`action_monitor_rate: 20.0`",
        "enforces_force: false",
    )
    eventually(lambda: all(fix in objection(stack) for fix in fixes), "a fix for each")
    assert stack.agent("get_status")["state"] == "disarmed"
