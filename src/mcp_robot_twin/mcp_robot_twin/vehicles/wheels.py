"""Behaves as diff_drive_controller does: it takes any twist at once, and ramps down only once commands end."""

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from mcp_robot.contracts.world import SceneObject
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.errors import ConfigError
from mcp_robot.model.geometry.transforms import Array
from mcp_robot_twin.vehicles.body import VehicleBody
from mcp_robot_twin.vehicles.navigator import Navigator

# A wheel's setpoint may get this many radians ahead of the wheel. That is twice the error that gives full torque.
_WIND_UP = 0.008
# The wheels' drives smooth their commands with this time constant.
_SMOOTHING_SECONDS = 0.02


class WheeledBase(VehicleBody):
    def __init__(self, robot: LoadedRobot, model: Any, data: Any, obstacles: Sequence[SceneObject]) -> None:
        super().__init__(robot, model, data)
        assert robot.base is not None and robot.ground_height is not None
        self._base, self._joints = robot.base, [list(robot.urdf.joints).index(name) for name in robot.base.wheels]
        wheels = [model.joint(name) for name in robot.base.wheels]
        self._angles = [wheel.qposadr[0] for wheel in wheels]
        mujoco.mj_kinematics(model, data)
        hubs, axes = (np.array([values[wheel.id] for wheel in wheels]) for values in (data.xanchor, data.xaxis))
        if hubs[0, 1] <= hubs[1, 1] or np.abs(axes[:, 1]).min() < 0.99:
            raise ConfigError(f"{robot.path}: wheels must be the left one and then the right one, turning about y")
        # This matrix maps the speed (m/s) and the rate of turn (rad/s) to the two wheels' rates (rad/s).
        self._gearing = (
            np.column_stack([np.ones(2), -hubs[:, 1]]) * (axes[:, 1] / (hubs[:, 2] - robot.ground_height))[:, None]
        )
        self.navigator = Navigator(self, robot.base, obstacles)
        self.reset()

    def reset(self) -> None:
        super().reset()
        self.navigator.end("aborted")
        self._twist, self._heard, self._rates_asked = np.zeros(2), 0.0, np.zeros(2)

    def receive(self, speed: float, turn: float, stamp_ns: int = 0) -> None:
        self.commands_received += 1
        self.last_command = speed, turn
        heard = self.seconds_at(stamp_ns or self.time_ns)
        if np.isfinite(self.last_command).all() and self.now - heard < self._base.command_timeout:
            if not (self._twist.any() or self.navigator.goal) and (speed or turn):
                self.begin_motion()
            self._twist, self._heard = np.array(self.last_command), heard

    def renew(self) -> None:
        self._heard = self.now

    def _update(self, period: float) -> Array:
        self.navigator.update()
        if self.now - self._heard > self._base.command_timeout:
            seconds = float((np.abs(self._twist) / (self._base.acceleration, self._base.turn_acceleration)).max())
            self._twist = self._twist * (1.0 - period / max(seconds, period))
        return self._twist * (not self.suffers("blocked_joint"))

    def drive(self, wanted: Array, period: float) -> None:
        self._rates_asked += (self._gearing @ self._update(period) - self._rates_asked) * (period / _SMOOTHING_SECONDS)
        rates, angles = self._rates_asked, self._data.qpos[self._angles]
        ahead = np.clip(wanted[0, self._joints] - angles, -_WIND_UP, _WIND_UP)
        wanted[0, self._joints], wanted[1, self._joints] = angles + ahead + rates * period, rates

    def glide(self, period: float) -> None:
        (speed, turn), yaw = self._update(period), self.yaw
        heading = yaw + turn * period / 2
        velocity = np.array([speed * np.cos(heading), speed * np.sin(heading), 0.0, turn])
        self.put(np.append(self.position, yaw) + velocity * period, velocity)
