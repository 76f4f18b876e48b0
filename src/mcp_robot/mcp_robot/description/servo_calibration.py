"""LeRobot's calibration of an arm, which relates its servos' steps, LeRobot's units and the URDF's angles."""

import math
import os
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import Field, RootModel, model_validator

from mcp_robot.contracts.base import Contract
from mcp_robot.contracts.policy import Units
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.description.yaml_file import read_yaml
from mcp_robot.errors import ConfigError
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.parts.lerobot_arm import Mounting

_STEPS = 4096
STEP = math.tau / _STEPS


class Motor(Contract):
    id: int
    drive_mode: Literal[0, 1]
    homing_offset: int
    range_min: int = Field(ge=0)
    range_max: int = Field(lt=_STEPS)

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.range_min >= self.range_max:
            raise ValueError("range_min must be below range_max")
        return self


def lerobot_home() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    hub = Path(os.environ.get("HF_HOME") or cache / "huggingface")
    return Path(os.environ.get("HF_LEROBOT_HOME") or hub / "lerobot").expanduser()


def find_calibration(robot: LoadedRobot) -> Path:
    """Returns the calibration file that the profile names by path or by LeRobot id, or else the only one there is."""
    arm = robot.require_lerobot()
    root = Path(os.environ.get("HF_LEROBOT_CALIBRATION") or lerobot_home() / "calibration").expanduser() / "robots"
    # Older releases named the folder after the type.
    found = {file.stem: file for name in (arm.type, arm.module) for file in sorted((root / name).glob("*.json"))}
    if arm.calibration and arm.calibration.endswith(".json"):
        if (file := robot.path.parent / Path(arm.calibration).expanduser()).is_file():
            return file
        raise ConfigError(f"{robot.path}: there is no calibration file {file}.")
    if arm.calibration in found or (arm.calibration is None and len(found) == 1):
        return found[arm.calibration or next(iter(found))]
    if found:
        raise ConfigError(f"{robot.path}: set `calibration` under `lerobot` to one of: {', '.join(found)}.")
    command = f"lerobot-calibrate --robot.type={arm.type} --robot.port=PORT --robot.id={arm.calibration or 'arm'}"
    raise ConfigError(f"There is no calibration in {root / arm.module}. Make one with: {command}")


class Servos:
    """Converts between servo steps, LeRobot's units and joint angles. Arrays list the arm's joints, then the gripper.

    An arm's joint is at zero in the middle of its calibrated range. A gripper is at its URDF's lower limit when closed.
    """

    def __init__(self, robot: LoadedRobot) -> None:
        arm, self.file = robot.require_lerobot(), find_calibration(robot)
        (group,) = robot.arms
        self.names = (*group.joint_names, *([group.gripper.joint] if group.gripper else []))
        self.motors = read_yaml(self.file, RootModel[dict[str, Motor]]).root
        if set(self.motors) != set(self.names):
            raise ConfigError(f"{self.file} is of {', '.join(self.motors)}, but the robot has {', '.join(self.names)}.")
        if strangers := sorted(set(arm.joints) - set(self.names)):
            raise ConfigError(
                f"{robot.path}: lerobot.joints has {strangers[0]!r}, which is none of {', '.join(self.names)}."
            )
        motors, mountings = [self.motors[n] for n in self.names], [arm.joints.get(n, Mounting()) for n in self.names]
        self._lowest, self._highest = np.array([(motor.range_min, motor.range_max) for motor in motors]).T
        self._inverted = np.array([bool(motor.drive_mode) for motor in motors])
        self._is_arm = np.arange(len(motors)) < len(group.joint_names)
        self.signs = np.array([mounting.sign for mounting in mountings])
        self.offsets = np.array([mounting.offset for mounting in mountings])
        self._zero, self._radians = (self._lowest + self._highest) / 2, self.signs * STEP
        if group.gripper:
            self._radians[-1] *= -1.0 if self._inverted[-1] else 1.0
            closed = self._lowest[-1] if self._radians[-1] > 0.0 else self._highest[-1]
            self._zero[-1] = closed - robot.urdf.joints[group.gripper.joint].lower / self._radians[-1]

    def positions(self, steps: Array) -> Array:
        return np.asarray((steps - self._zero) * self._radians + self.offsets)

    def goals(self, positions: Array) -> list[int]:
        """Converts joint positions to servo steps, clipped to the calibrated range."""
        steps = (positions - self.offsets) / self._radians + self._zero
        return list(np.clip(np.rint(steps), self._lowest, self._highest).astype(int).tolist())

    @property
    def ranges(self) -> Array:
        """The calibrated ranges (2, joints) in radians: a row of lower limits, and one of upper limits."""
        return np.sort(self.positions(np.array([self._lowest, self._highest])), axis=0)

    def from_lerobot(self, values: Array, units: Units) -> Array:
        """Converts LeRobot's values to radians. A gripper's is always from 0 to 100. Degrees ignore `drive_mode`."""
        span, closed = self._highest - self._lowest, np.where(self._inverted, self._highest, self._lowest)
        percent = np.where(self._inverted, -span, span) / 100
        per_unit = (_STEPS - 1) / 360 if units == "degrees" else percent / 2
        of_the_arm = self._lowest + span / 2 + values * per_unit
        return self.positions(np.where(self._is_arm, of_the_arm, closed + values * percent))
