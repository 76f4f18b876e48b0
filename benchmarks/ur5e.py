"""A UR5e with a 2F-85 under the real ros2_control, from its vendors' files, as docs/real-robot.md takes a user."""

import random
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import psutil
import yaml

from benchmarks.report import row
from mcp_robot.description.profile_generator.package_search import find_packages
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.description.xacro_file import read_description
from tests.support.commanded import commanded
from tests.support.core import CONFIG
from tests.support.hardware import LOOPBACK
from tests.support.ros2_control import controller_manager
from tests.support.stack import busy, command, connect, eventually, mcp_server, running, suspended
from tests.support.streaming import constant

COUNT = 200
_DOMAIN, _PAN, _NO_JUMP, _LEAST_BRAKED = "57", "shoulder_pan_joint", 0.0005, 0.95
_NETWORK = LOOPBACK | {"ROS_DOMAIN_ID": _DOMAIN}
_CELL = """<robot name="cell" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="$(find ur_robot_driver)/urdf/ur.urdf.xacro"/>
  <xacro:include filename="$(find robotiq_description)/urdf/ur_to_robotiq_adapter.urdf.xacro"/>
  <xacro:include filename="$(find robotiq_description)/urdf/robotiq_2f_85_macro.urdf.xacro"/>
  <xacro:ur_to_robotiq prefix="" parent="tool0" child="gripper_mount"/>
  <xacro:robotiq_gripper name="gripper" prefix="" parent="gripper_mount" use_fake_hardware="true">
    <origin/>
  </xacro:robotiq_gripper>
</robot>"""
# The mock hardware would say that no program runs, feel NaN, and stand the arm upright.
_RUNNING = "program_running", "safety_mode"
_POSTURE = {"elbow_joint": 1.57, "wrist_2_joint": -1.57}
_GRIPPER = "robotiq_gripper_controller"
_ACTIVE = (
    "joint_state_broadcaster",
    "io_and_status_controller",
    "force_torque_sensor_broadcaster",
    "scaled_joint_trajectory_controller",
    _GRIPPER,
)
_SCENE = "format: 1\nobjects:\n  - {name: table, shape: box, size: [2.0, 2.0, 0.1], position: [0.0, 0.0, -0.05]}\n"


def _description(folder, packages):
    (file := folder / "cell.xacro").write_text(_CELL)
    root = read_description(file, {"name": "ur", "ur_type": "ur5e", "use_mock_hardware": "true"}, packages).root
    states = {root.find(f"ros2_control/gpio/state_interface[@name='{name}']"): 1 for name in _RUNNING}
    for state, value in (states | dict.fromkeys(root.findall("ros2_control/sensor/state_interface"), 0)).items():
        ElementTree.SubElement(state, "param", name="initial_value").text = str(value)
    for name, value in _POSTURE.items():
        root.find(f"ros2_control/joint[@name='{name}']/state_interface[@name='position']/param").text = str(value)
    return ElementTree.tostring(root, encoding="unicode")


def _controllers(folder, packages):
    """The vendors' own. Robotiq's names interfaces for force and speed that its mock hardware lacks."""
    arm, hand = (
        yaml.safe_load((packages[package] / "config" / name).read_text().replace("$(var tf_prefix)", ""))
        for package, name in (
            ("ur_robot_driver", "ur_controllers.yaml"),
            ("robotiq_description", "robotiq_controllers.yaml"),
        )
    )
    kind = hand["controller_manager"]["ros__parameters"][_GRIPPER]
    arm["controller_manager"]["ros__parameters"] |= {"update_rate": 500, _GRIPPER: kind}
    arm[_GRIPPER] = {
        "ros__parameters": {k: v for k, v in hand[_GRIPPER]["ros__parameters"].items() if "_interface" not in k}
    }
    (file := folder / "controllers.yaml").write_text(yaml.safe_dump(arm))
    return file


def _step(home, what, *arguments):
    result = command(home, *map(str, arguments), **_NETWORK)
    row(what, "done" if result.returncode == 0 else "FAILED")
    assert result.returncode == 0, result.stdout + result.stderr


@contextmanager
def _armed_robot(folder, clones):
    packages, home = find_packages(None, [clones]), folder / "home"
    controllers, scene = _controllers(folder, packages), folder / "scene.yaml"
    scene.write_text(_SCENE)
    with controller_manager(
        folder, _DOMAIN, _description(folder, packages), controllers, _ACTIVE, ["forward_position_controller"]
    ):
        profile = folder / "arm.yaml"
        _step(home, "init --live", "init", "--live", "--packages", clones, "--use", controllers, "--output", profile)
        options = "--robot", profile, "--scene", scene, "--driver", "universal_robots"
        _step(home, "doctor", "doctor", *options)
        with running(home, "--mode", "hardware", *options, **_NETWORK) as stack:
            _step(home, "arm", "arm")
            yield stack, LoadedRobot(profile, driver=CONFIG / "drivers" / "universal_robots.yaml")


def _set_off(stack, speed):
    goal = -2.5 if stack.agent.joints()[0] > 0.0 else 2.5
    return stack.agent("move_to_joints", positions={_PAN: goal}, speed=speed, wait=0)


def _stop(stack, robot, rng, stalled):
    """The largest jump of the command, and the hardest share of the acceleration limits."""
    stack.arm()
    with commanded(stack, robot) as record:
        run = _set_off(stack, rng.uniform(0.1, 0.6))
        assert run["status"] == "running", run
        eventually(lambda: record.speed > 0.02, "the arm to move")
        time.sleep(rng.uniform(0.1, 0.5))
        stop = stack.agent.begin("stop")
        if stalled:
            time.sleep(rng.uniform(0.0, 0.02))
            with suspended(stalled):
                time.sleep(rng.uniform(0.02, 0.12))
        stop.result(60)
        stack.agent("wait_for", id=run["id"])
        record.await_more()
        return record.largest_jump(), record.hardest_share()


def _stops(stack, robot, count):
    rng, adapter, trials = random.Random(0), psutil.Process(stack.nodes()["adapter"]["pid"]), []
    conditions = {"idle": (2, 0, None), "beside 4 busy processes": (1, 4, None), "the adapter stalled": (1, 0, adapter)}
    for name, (quarters, rivals, stalled) in conditions.items():
        with busy(rivals):
            done = [_stop(stack, robot, rng, stalled) for _ in range(max(count * quarters // 4, 1))]
        braked, jump = sum(share <= 1.0 for _, share in done), max(jump for jump, _ in done)
        row(f"stops, {name}", f"{braked} of {len(done)} within the limits", f"largest jump {jump:.2g} rad")
        trials += done
    braked = sum(share <= 1.0 for _, share in trials) / len(trials)
    row("stops that braked within the acceleration limits", f"{braked:.1%}", f"at least {_LEAST_BRAKED:.0%}")
    row("stops at which the command jumped", str(jumps := sum(jump > _NO_JUMP for jump, _ in trials)), "0")
    return braked >= _LEAST_BRAKED and not jumps


def _clients(stack, count):
    stack.arm()
    run, disarmings = _set_off(stack, 0.02), []
    for _ in range(count):
        with connect(mcp_server(stack.home, "--attach")) as client:
            client("get_joint_state")
        if (status := stack.agent("get_status"))["state"] == "disarmed":
            disarmings.append(status["reason"])
            stack.arm()
        if (ended := stack.agent("wait_for", id=run["id"], timeout=0))["status"] != "running":
            disarmings += [] if ended["status"] == "succeeded" or status["state"] == "disarmed" else [ended]
            run = _set_off(stack, 0.02)
    stack.agent("stop")
    row(f"disarmings and failed motions as {count} clients came and went", str(len(disarmings)), "0")
    print(*disarmings, sep="\n", end="")
    return not disarmings


def run(count, clones):
    with tempfile.TemporaryDirectory() as folder, _armed_robot(Path(folder), clones.resolve()) as (stack, robot):
        for width in (0.08, 0.03):
            stack.agent.do("set_gripper", width=width)
        ended = stack.agent("deploy_controller", code=constant([0.2]), max_duration=2, wait=60)
        row("a grip, and then a WebAssembly controller that ended with", ended["stop_reason"], "max_duration")
        print(*(violation["message"] for violation in ended.get("violations", ())), sep="\n", end="")
        return all(
            [ended["stop_reason"] == "max_duration", _stops(stack, robot, count), _clients(stack, max(count // 2, 1))]
        )
