"""--driver lerobot: one stack, through LeRobot's own SO-101 class, on an emulated bus."""

import io
import math
import signal
from base64 import b64decode

import numpy as np
import psutil
import pytest
from PIL import Image

from mcp_robot.contracts.calls import Control
from mcp_robot.contracts.violations import Refusal
from mcp_robot.stack import endpoints
from tests.support.checkpoints import make_so101_act
from tests.support.servos import (
    emulated,
    furthest_travel,
    joints_of,
    let_time_pass,
    on_the_bus,
    place_of,
    powered,
    put_down,
    torque_cuts,
)
from tests.support.stack import codes_of, eventually, suspended

pytestmark = [pytest.mark.long, pytest.mark.wall_clock]
# Half a step of the encoder, and the play taken up.
NO_JUMP = 0.002


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bus")
    with emulated(folder / "arm") as emulator:
        with furthest_travel(emulator) as travel, on_the_bus(folder / "home", emulator) as stack:
            eventually(lambda: "positions" in stack.agent("get_joint_state"), "the driver to find the arm")
            stack.on_connecting = (
                travel[0],
                sum(servo.writes for servo in emulator.simulation.servos),
                stack.agent("get_status")["state"],
            )
            arm(stack)
            let_time_pass(emulator, 0.3)
            stack.on_arming = travel[0]
            yield emulator, stack
            cuts = torque_cuts(emulator)
        assert all(powered(emulator)) and torque_cuts(emulator) == cuts, "the end of the stack cut the torque"


def arm(stack):
    stack.ros.call(endpoints.ARM, Control(), 60)


@pytest.fixture
def ready(rig):
    arm(rig[1])
    rig[1].agent.do("move_to_named_target", target_name="ready")
    return *rig, rig[1].agent


def swing(emulator, agent):
    """Returns once it is under way."""
    call = agent.begin("move_to_joints", positions={"shoulder_pan": -1.5}, speed=0.15)
    eventually(lambda: joints_of(emulator)[0] < -0.1, "the arm to move")
    return call


def test_connecting_writes_nothing_and_arming_does_not_jump_to_the_goals_left_over(rig):
    emulator, stack = rig
    travel, writes, state = stack.on_connecting
    assert (writes, state) == (0, "disarmed") and travel < 1e-4
    assert stack.on_arming < NO_JUMP and all(powered(emulator))
    measured = [*stack.agent.joints(), -0.17 + stack.agent("get_joint_state")["gripper"]["width"] / 0.08]
    np.testing.assert_allclose(measured, joints_of(emulator), atol=0.0016)


def test_from_a_webcams_picture_to_the_bin(ready):
    emulator, _, agent = ready
    picture = np.array(Image.open(io.BytesIO(b64decode(agent.raw("get_camera_image").content[0].data))), int)
    v, u = np.argwhere(picture[..., 0] > 2.5 * picture[..., 1:].max(axis=2) + 20).mean(axis=0)
    # The middle of its outline is about its centre.
    located = agent("locate", u=u, v=v, height=0.0125)
    assert located["source"] == "support_plane" and math.dist(located["position"], place_of(emulator, "cube")) < 0.003
    agent.do(
        "add_object",
        name="cube",
        shape="box",
        size=[0.028] * 2 + [0.025],
        position=located["position"],
        graspable=True,
        mass=0.02,
    )
    # A webcam has no depth, so nothing can confirm where the cube has come to lie.
    result = agent.task("put the cube in the bin")
    assert (result["verified"], result["unverified"]) == (False, ["cube is in bin"])
    assert not agent.objects()["cube"]["measured"]
    assert place_of(emulator, "cube") == pytest.approx((0.18, 0.13, 0.0155), abs=0.008)
    assert emulator.wire.lost > 0 and torque_cuts(emulator) == 0


def test_it_goes_on_holding_when_the_jaws_servo_falls_back_for_overload(ready):
    emulator, _, agent = ready
    put_down(emulator, "cube", (0.22, -0.06), 0.0125)
    if "cube" in agent.objects():
        agent.do("remove_object", name="cube")
    cube = {"name": "cube", "shape": "box", "size": [0.025] * 3, "position": [0.22, -0.06, 0.0125], "graspable": True}
    # The 18 N of the first two seconds would hold this.
    agent.do("add_object", **cube, mass=0.3)
    assert "would slip" in agent("submit_task", instruction="pick up the cube")["violations"][0]["message"]
    agent.do("remove_object", name="cube")
    agent.do("add_object", **cube, mass=0.02)
    agent.task("pick up the cube")
    eventually(lambda: emulator.simulation.servos[-1].is_overloaded, "the servo to protect itself")
    eventually(lambda: agent("get_joint_state")["gripper"]["force"] < 8.0, "the weaker grip to be read")
    assert agent("get_joint_state")["gripper"]["held"] == "cube"
    agent.task("put the cube in the bin")
    assert place_of(emulator, "cube")[:2] == pytest.approx((0.18, 0.13), abs=0.008)


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    return str(make_so101_act(tmp_path_factory.mktemp("policy"), [-30.0, -5.0, 10.0, 80.0, 20.0, 30.0]))


def test_a_camera_policy_in_lerobots_own_units_runs_once_they_are_stated(ready, policy):
    emulator, _, agent = ready
    unstated = agent("run_policy", policy=policy)
    assert codes_of(unstated) == {"policy_mismatch"} and "give `units`" in unstated["violations"][0]["message"]
    assert agent.do("check_policy", policy=policy, units="degrees")["cameras"] == ["front"]
    result = agent("run_policy", policy=policy, units="degrees", max_duration=5, max_wait=60, wait=200)
    assert (result["status"], result["policy"]["stop_reason"]) == ("stopped", "max_duration"), result
    np.testing.assert_allclose(
        joints_of(emulator), [*np.radians([-30, -5, 10, 80, 20]), -0.1745 + 0.3 * 2.27], atol=0.02
    )


def test_the_wait_for_a_policys_first_chunk_does_not_use_up_its_duration(ready, policy):
    emulator, stack, agent = ready
    run = {"policy": policy, "units": "degrees", "max_duration": 1, "max_wait": 60, "wait": 200}
    assert agent("run_policy", **run, dry_run=True)["status"] == "certified"
    with suspended(stack.policy_worker()):
        call = agent.begin("run_policy", **run)
        let_time_pass(emulator, 3)
    report = call.result().structured_content["policy"]
    assert report["stop_reason"] == "max_duration" and report["chunks"] > 0


def test_a_stop_brakes_and_the_arm_then_holds(ready):
    emulator, _, agent = ready
    call = swing(emulator, agent)
    agent("stop")
    assert call.result().structured_content["status"] == "stopped" and joints_of(emulator)[0] > -1.4
    with furthest_travel(emulator) as travel:
        let_time_pass(emulator, 0.3)
    assert travel[0] < NO_JUMP and all(powered(emulator))


@pytest.mark.parametrize("power_too", [False, True], ids=["the cable", "the power too"])
def test_unplugging_mid_move_fails_truthfully_and_plugging_in_leaves_it_disarmed_and_still(ready, power_too):
    emulator, stack, agent = ready
    call = swing(emulator, agent)
    emulator.unplug()
    result = call.result().structured_content
    assert result["status"] == "failed" and "stale_state" in codes_of(result) and joints_of(emulator)[0] > -1.4
    eventually(lambda: "stopped answering on" in agent("get_status").get("reason", ""), "the arm to be disarmed")
    with pytest.raises(Refusal, match="There is no port"):
        arm(stack)
    with furthest_travel(emulator) as travel:
        if power_too:
            with emulator.simulation.lock:
                emulator.simulation.power_cycle()
        emulator.plug_in()
        eventually(lambda: "positions" in agent("get_joint_state"), "the driver to find the arm")
        assert codes_of(agent("move_to_named_target", target_name="ready")) == {"disarmed"}
        assert any(powered(emulator)) != power_too
        arm(stack)
        let_time_pass(emulator, 0.3)
    assert travel[0] < NO_JUMP and all(powered(emulator))


def test_a_servo_that_falls_silent_stops_the_motion_and_is_named(ready):
    emulator, stack, agent = ready
    call, servo = swing(emulator, agent), emulator.simulation.servos[2]
    servo.is_silent, when = True, joints_of(emulator)[0]
    try:
        assert call.result().structured_content["status"] == "failed" and joints_of(emulator)[0] > when - 0.1
        eventually(lambda: agent("get_status")["state"] == "disarmed", "the arm to be disarmed")
        with pytest.raises(Refusal, match=r"no answer from elbow_flex \(id 3\)"):
            arm(stack)
    finally:
        servo.is_silent = False


def test_the_arm_holds_when_the_driver_is_killed(ready):
    emulator, stack, agent = ready
    pid, cuts = stack.nodes()["driver"]["pid"], torque_cuts(emulator)
    call = swing(emulator, agent)
    psutil.Process(pid).send_signal(signal.SIGKILL)
    assert call.result().structured_content["status"] == "failed" and joints_of(emulator)[0] > -1.4
    with furthest_travel(emulator) as travel:
        eventually(
            lambda: (node := stack.nodes()["driver"])["state"] == "active" and node["pid"] != pid, "a new driver"
        )
        assert agent("get_status")["state"] == "disarmed"
        arm(stack)
    assert travel[0] < NO_JUMP and all(powered(emulator)) and torque_cuts(emulator) == cuts


def test_only_relax_cuts_the_torque(ready):
    emulator, stack, agent = ready
    agent("emergency_stop")
    for service in (endpoints.RESET, endpoints.DISARM):
        stack.ros.call(service, Control())
    assert all(powered(emulator)) and torque_cuts(emulator) == 0
    arm(stack)
    assert stack.operator("relax").returncode == 0
    assert not any(powered(emulator)) and agent("get_status")["state"] == "disarmed"
    arm(stack)
