"""A quadrotor in an X, moved by its rotors' thrust. Each rotor lags its command, and has a limit."""

import math
from typing import Any

import numpy as np

from mcp_robot.contracts.world import VehicleState
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.model.geometry.transforms import GRAVITY, UP, Array
from mcp_robot_twin.vehicles.autopilot import MANUAL, OFFBOARD, Autopilot, Setpoint, acceleration_for
from mcp_robot_twin.vehicles.body import VehicleBody

_ARM, _DRAG_LEVER = 0.2, 0.02
# This matrix maps the four thrusts to the total thrust and the torques about x, y and z.
_MIXING = np.array([[1, 1, 1, 1], [1, -1, -1, 1], [-1, -1, 1, 1], [1, -1, 1, -1]]) * [
    [1.0],
    [_ARM],
    [_ARM],
    [_DRAG_LEVER],
]
_UNMIXING = np.linalg.inv(_MIXING)
_THRUST_TO_WEIGHT = 2.0
_MOTOR_LAG = 0.015
_ATTITUDE_GAIN, _RATE_GAIN = np.array([12.0, 12.0, 4.0]), np.array([35.0, 35.0, 12.0])
_MOST_TILT = math.radians(45.0)
# Air drag slows the drone by this share of its velocity each second.
_DRAG = 0.05
_GUST = 4.0


class Airframe(VehicleBody):
    def __init__(self, robot: LoadedRobot, model: Any, data: Any) -> None:
        super().__init__(robot, model, data)
        assert robot.rotors is not None
        self._rotors, self._mass = robot.rotors, float(model.body_subtreemass[self.body])
        self._inertia = np.sort(model.body_inertia[self.body])
        self.reset()

    def reset(self) -> None:
        super().reset()
        self.autopilot, self._thrusts = Autopilot(self._rotors), np.zeros(4)

    def truth(self) -> VehicleState:
        px4 = self.autopilot
        return super().truth().but(airborne=px4.airborne, motors_on=px4.armed, mode=px4.mode, battery=px4.battery)

    def receive(self, stamp: float, setpoint: Setpoint) -> None:
        self.commands_received += 1
        self.last_command = (stamp,)
        self.autopilot.receive(self.now, setpoint)

    def renew(self) -> None:
        self.autopilot.receive(self.now, None)

    def ask_for(self, mode: str) -> None:
        self.commands_received += 1
        if not self.suffers("ignored_mode"):
            self.autopilot.ask_for(self.now, mode)
        if mode == OFFBOARD:
            self.begin_motion()

    def feel_faults(self) -> None:
        self.autopilot.has_global_position = not self.suffers("indoors")
        # These two happen once.
        if self.suffers("pilot"):
            self.autopilot.enter(MANUAL)
        elif self.suffers("battery"):
            self.autopilot.battery = self.fault.size
        else:
            return
        self.inject(self.fault.but(fault="none"))

    def _setpoint(self, period: float) -> Setpoint | None:
        self.feel_faults()
        return self.autopilot.update(self.now, self.position, self.rates[0], self.yaw, period)

    def _wanted_thrusts(self, setpoint: Setpoint, rotation: Array) -> Array:
        velocity, spin = self.rates
        lift = acceleration_for(setpoint, self.position, velocity) + GRAVITY * UP
        lift[2] = max(lift[2], 0.2 * GRAVITY)
        lift[:2] *= min(lift[2] * math.tan(_MOST_TILT) / max(math.hypot(*lift[:2]), 1e-9), 1.0)
        x, y, _ = lift @ rotation / np.linalg.norm(lift)
        errors = np.array([-y, x, math.remainder(setpoint.yaw - self.yaw, math.tau)])
        torque = self._inertia * _RATE_GAIN * (_ATTITUDE_GAIN * errors + setpoint.yaw_rate * UP - spin)
        # The yaw torque is limited, so that enough thrust is left for staying level.
        torque[2] = np.clip(torque[2], *(np.array([-0.3, 0.3]) * self._mass * GRAVITY * _DRAG_LEVER))
        thrusts = _UNMIXING @ np.append(self._mass * lift @ rotation[:, 2], torque)
        return np.asarray(np.clip(thrusts, 0.0, _THRUST_TO_WEIGHT * self._mass * GRAVITY / 4))

    def drive(self, wanted: Array, period: float) -> None:
        setpoint, rotation = self._setpoint(period), self.rotation
        asked = self._wanted_thrusts(setpoint, rotation) if setpoint else 0.0
        self._thrusts += (asked - self._thrusts) * period / (_MOTOR_LAG + period)
        thrust, *torque = _MIXING @ self._thrusts
        air = self._mass * (np.array([_GUST * self.suffers("bump"), 0.0, 0.0]) - _DRAG * self.rates[0])
        self._data.xfrc_applied[self.body] = *(rotation[:, 2] * thrust + air), *(rotation @ torque)

    def glide(self, period: float) -> None:
        place, velocity = np.append(self.position, self.yaw), np.zeros(4)
        if setpoint := self._setpoint(period):
            velocity, place = (
                np.append(setpoint.velocity, setpoint.yaw_rate),
                np.append(setpoint.position, setpoint.yaw),
            )
            place[2] += velocity[2] * period * (self.autopilot.mode != OFFBOARD)
        if place[2] <= 0.0:
            place[2] = velocity[2] = 0.0
        self.put(place, velocity)
