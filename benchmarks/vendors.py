"""Vendors' robots as they are published: `init` on each, and then the main job in physics with no edit."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml

from benchmarks.report import row
from tests.support.core import CONFIG
from tests.support.stack import command, running

COUNT = 100
_KORTEX = "ros2_kortex/kortex_description/robots"
_INTERBOTIX = "interbotix_ros_manipulators/interbotix_ros_xsarms/interbotix_xsarm_descriptions/urdf"
_XARM = "xarm_ros2/xarm_description/urdf/xarm_device.urdf.xacro"
# No vendor publishes an arm with another's gripper, so each user writes these lines.
_WITH_A_2F85 = """<robot name="ur_robotiq" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="$(find ur_description)/urdf/ur.urdf.xacro"/>
  <xacro:include filename="$(find robotiq_description)/urdf/ur_to_robotiq_adapter.urdf.xacro"/>
  <xacro:include filename="$(find robotiq_description)/urdf/robotiq_2f_85_macro.urdf.xacro"/>
  <xacro:ur_to_robotiq prefix="" parent="tool0" child="gripper_mount"/>
  <xacro:robotiq_gripper name="gripper" prefix="" parent="gripper_mount"><origin/></xacro:robotiq_gripper>
</robot>"""


@dataclass(frozen=True)
class _Robot:
    """`file` is within the folder of clones. Without one, it is a UR with a 2F-85."""

    file: str | None
    arguments: str = ""
    scene: str = "tabletop"


_ROBOTS = {
    "UR5e, 2F-85": _Robot(None, "name:=ur ur_type:=ur5e"),
    "FR3": _Robot("franka_description/robots/fr3/fr3.urdf.xacro"),
    "Kinova Gen3, 2F-85": _Robot(f"{_KORTEX}/gen3.xacro", "dof:=7 gripper:=robotiq_2f_85"),
    "xArm 6": _Robot(_XARM, "dof:=6 add_gripper:=true"),
    "SO-101": _Robot("SO-ARM100/Simulation/SO101/so101_new_calib.urdf", scene="desktop"),
    "UR10e, 2F-85": _Robot(None, "name:=ur ur_type:=ur10e"),
    "Kinova Gen3 with six joints, 2F-140": _Robot(f"{_KORTEX}/gen3.xacro", "dof:=6 gripper:=robotiq_2f_140"),
    "Kinova Gen3 lite": _Robot(f"{_KORTEX}/gen3_lite.urdf", scene="desktop"),
    "UFactory 850": _Robot(_XARM, "robot_type:=uf850 dof:=6 add_gripper:=true"),
    "WidowX 250 S": _Robot(f"{_INTERBOTIX}/wx250s.urdf.xacro"),
    "WidowX AI": _Robot("trossen_arm_description/urdf/wxai.urdf.xacro"),
    "ROBOTIS OMX": _Robot("open_manipulator/open_manipulator_description/urdf/omx_f/omx_f.urdf.xacro", scene="desktop"),
}


def _is_in_the_bin(position, scene):
    objects = yaml.safe_load((CONFIG / "scenes" / f"{scene}.yaml").read_text())["objects"]
    container = next(item for item in objects if item["name"] == "bin")
    return bool((np.abs(np.subtract(position, container["position"])) < np.divide(container["size"], 2)).all())


def _trial(name, robot, clones, folder):
    if robot.file is None:
        (folder / "ur_robotiq.urdf.xacro").write_text(_WITH_A_2F85)
    source = [clones / robot.file] if robot.file else [folder / "ur_robotiq.urdf.xacro"]
    options = "--output", folder / "robot.yaml", *(() if robot.file else ("--packages", clones))
    drafted = command(folder / "home", "init", *source, *robot.arguments.split(), *options)
    if drafted.returncode:
        row(name, "not drafted", drafted.stderr.strip())
        return False
    with running(folder / "home", "--robot", folder / "robot.yaml", "--scene", robot.scene, "--pace", 0) as stack:
        task = "pick up the cube and put it in the bin"
        result = stack.agent("submit_task", instruction=task, execute=True, wait=600)
        is_in = _is_in_the_bin(stack.truth("cube").pose.position, robot.scene)
    causes = " ".join(violation["message"] for violation in result.get("violations", ()))
    row(name, f"{result['status']}, and {'in' if is_in else 'NOT in'} the bin", causes)
    return is_in and result["status"] == "succeeded"


def run(count, clones):
    passed = []
    for name, robot in list(_ROBOTS.items())[:count]:
        with tempfile.TemporaryDirectory() as folder:
            passed.append(_trial(name, robot, clones.resolve(), Path(folder)))
    row("cube in the bin, by the simulator", f"{sum(passed)} of {len(passed)}", "needed: all")
    return all(passed)
