"""Checks an arm that LeRobot drives, over its bus. It only reads."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from mcp_robot.contracts.violations import Refusal
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.description.scene_file import load_scene
from mcp_robot.description.servo_calibration import Servos
from mcp_robot.errors import ConfigError
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.group import Group
from mcp_robot.stack.settings import Settings
from mcp_robot_bringup.doctor.files import check_posture
from mcp_robot_bringup.doctor.poses import check_poses
from mcp_robot_driver.bus import Bus, NoArm
from mcp_robot_driver.cameras import sources_of
from mcp_robot_driver.device import DeviceError, DeviceProcess
from mcp_robot_nodes.drivers.findings import Finding


def _ranges(group: Group, servos: Servos) -> Iterator[Finding]:
    for joint, (name, lower, upper) in enumerate(zip(group.joint_names, *servos.ranges, strict=False)):
        if max(lower - group.lower[joint], group.upper[joint] - upper) > group.tracking_at_rest[joint]:
            problem = f"{name} was calibrated from {lower:.2f} to {upper:.2f} rad, and will stop short of its limits."
            yield Finding(
                problem, "Give the joint those as `lower` and `upper`, or calibrate over its whole range.", None
            )


def _cameras(robot: LoadedRobot, bus: Bus) -> Iterator[Finding]:
    for camera, source in sources_of(robot).items():
        with closing(DeviceProcess(bus.environment, "camera")) as device:
            try:
                device.call("open", source, *camera.resolution)
                device.call("frame")
            except DeviceError as error:
                fix = "Correct `cameras` under `lerobot`, or its `resolution`."
                yield Finding(f"Camera {camera.name} gives no picture: {error}", fix, None)


def check_servos(robot: LoadedRobot, bodies: CollisionModel, settings: Settings, with_poses: bool) -> Iterator[Finding]:
    try:
        bus = Bus(robot, Path(settings.home))
    except (ConfigError, Refusal) as error:
        yield Finding(str(error), "Then run doctor again.")
        return
    yield from _ranges(bodies.group, bus.servos)
    with closing(bus):
        try:
            port, survey = bus.connect()
            print(f"The arm is on {port}, with the calibration {bus.servos.file}", flush=True)
            registers = [survey[name] or {} for name in bus.servos.names]
            if not with_poses:
                positions = bus.servos.positions(np.array([entry["Present_Position"] for entry in registers]))
                items = load_scene(Path(settings.scene), robot)
                yield from check_posture(bodies, items, positions[bodies.group.joint_columns])
            elif any(entry["Torque_Enable"] for entry in registers):
                fix = f"Hold the arm, and run: {settings.command} relax --robot {settings.robot}"
                yield Finding("The torque is on, so the arm cannot be posed by hand.", fix)
            else:
                yield from check_poses(robot, bus)
        except NoArm as missing:
            yield from missing.findings
        except DeviceError as error:
            yield Finding(f"The bus has failed: {error}", "Check the cables, and run doctor again.")
    yield from _cameras(robot, bus)
