"""Converts between the robot's positions and the values of a policy that was trained in LeRobot's own units."""

import numpy as np

from mcp_robot.contracts.policy import Units
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.description.servo_calibration import Servos
from mcp_robot.model.geometry.transforms import Array


class Conversion:
    """An affine map for each joint, from the arm's calibration. The constructor raises ConfigError without one.

    An array's last axis is the joints, and may lack the gripper.
    """

    def __init__(self, robot: LoadedRobot, units: Units) -> None:
        servos, self.units = Servos(robot), units
        self.file, self.ranges = servos.file, servos.ranges
        self.zero, one = servos.from_lerobot(np.outer((0.0, 1.0), np.ones(len(servos.names))), units)
        self.scale = one - self.zero

    def to_robot(self, values: Array) -> Array:
        return np.asarray(self.zero[: values.shape[-1]] + values * self.scale[: values.shape[-1]])

    def to_policy(self, positions: Array) -> Array:
        return np.asarray((positions - self.zero[: positions.shape[-1]]) / self.scale[: positions.shape[-1]])
