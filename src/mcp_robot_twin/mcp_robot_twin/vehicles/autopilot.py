"""Stands in for PX4's commander and position controller, with its default gains."""

import math
from dataclasses import dataclass, field

import numpy as np

from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.parts.vehicles import Rotors

OFFBOARD, HOLD, LAND, MANUAL = "OFFBOARD", "AUTO.LOITER", "AUTO.LAND", "POSCTL"
_POSITION_GAIN, _VELOCITY_GAIN = np.array([0.95, 0.95, 1.0]), np.array([1.8, 1.8, 4.0])
_STREAM_SECONDS, _LONGEST_GAP = 1.0, 0.5
_MODE_DELAY = 0.1
_SPIN_UP, _LAND_DETECTION, _AUTO_DISARM = 1.0, 0.5, 2.0
_BRAKING = 3.0
# PX4 reports being in the air this many seconds before its thrust can lift the drone.
_THRUST_RAMP = 1.0


@dataclass(frozen=True)
class Setpoint:
    position: Array
    yaw: float
    velocity: Array = field(default_factory=lambda: np.zeros(3))
    acceleration: Array = field(default_factory=lambda: np.zeros(3))
    yaw_rate: float = 0.0


class Autopilot:
    """Its offboard failsafe is Hold, or Land where it cannot hold.

    It follows any setpoint, and disarms in the air if it is told to.
    """

    def __init__(self, rotors: Rotors) -> None:
        self._rotors = rotors
        self.mode, self.armed, self.airborne, self.battery = MANUAL, False, False, 1.0
        self._asked: tuple[float, str] | None = None
        self._setpoint = Setpoint(np.zeros(3), 0.0)
        self._held: Setpoint | None = None
        self._streams_since = self._heard = -math.inf
        self._armed_at = self._touched_at = self._landed_at = math.inf
        self._ramp_began = -math.inf
        self.has_global_position = True

    def receive(self, now: float, setpoint: Setpoint | None) -> None:
        if now - self._heard > _LONGEST_GAP:
            self._streams_since = now
        self._setpoint, self._heard = setpoint or self._setpoint, now

    def ask_for(self, now: float, mode: str) -> None:
        self._asked = now + _MODE_DELAY, mode

    def enter(self, mode: str) -> None:
        if mode != self.mode:
            self.mode, self._held = mode, None

    def arm(self, now: float, armed: bool) -> bool:
        if armed and self.mode == LAND:
            return False
        if armed != self.armed:
            self.armed, self._armed_at, self._landed_at = armed, now, math.inf
        return True

    def _command(self, now: float) -> None:
        if self._asked and now >= self._asked[0]:
            mode, self._asked = self._asked[1], None
            streams = now - self._heard <= _LONGEST_GAP and now - self._streams_since >= _STREAM_SECONDS
            if {OFFBOARD: streams, HOLD: self.has_global_position, LAND: True, MANUAL: True}.get(mode):
                self.enter(mode)
        if self.armed and self.mode == OFFBOARD and now - self._heard > self._rotors.command_timeout:
            self.enter(HOLD if self.has_global_position else LAND)

    def _detect(self, now: float, climb: float) -> None:
        if not self.airborne:
            self._landed_at = min(self._landed_at, now) if self.mode == LAND else math.inf
            self.armed = self.armed and now < self._landed_at + _AUTO_DISARM
            return
        is_down = (self.mode == LAND or not self.armed) and abs(climb) < 0.05
        self._touched_at = min(self._touched_at, now) if is_down else math.inf
        if now > self._touched_at + _LAND_DETECTION:
            self.airborne, self._touched_at = False, math.inf

    def _own_setpoint(self, position: Array, velocity: Array, yaw: float, period: float) -> Setpoint:
        """Returns the setpoint outside offboard mode.

        It brakes from where the mode began, and in Land it also descends.
        """
        held = self._held or Setpoint(position, yaw, velocity)
        change = np.array([0.0, 0.0, -self._rotors.landing_speed * (self.mode == LAND)]) - held.velocity
        change *= min(_BRAKING * period / max(float(np.linalg.norm(change)), 1e-9), 1.0)
        ahead = held.position + held.velocity * period
        ahead[2] = position[2] if self.mode == LAND else ahead[2]
        self._held = Setpoint(ahead, held.yaw, held.velocity + change, change / period)
        return self._held

    def update(self, now: float, position: Array, velocity: Array, yaw: float, period: float) -> Setpoint | None:
        """Advances by `period` seconds. Returns the setpoint to follow, or None while the motors give no thrust."""
        self._command(now)
        self._detect(now, float(velocity[2]))
        self.battery = max(self.battery - self.armed * period / self._rotors.endurance, 0.0)
        setpoint = self._setpoint if self.mode == OFFBOARD else self._own_setpoint(position, velocity, yaw, period)
        lifts_off = self.mode == OFFBOARD and setpoint.velocity[2] > 0.0 and now > self._armed_at + _SPIN_UP
        if self.armed and lifts_off and not self.airborne:
            self.airborne, self._ramp_began = True, now
        return setpoint if self.armed and self.airborne and now > self._ramp_began + _THRUST_RAMP else None


def acceleration_for(setpoint: Setpoint, position: Array, velocity: Array) -> Array:
    wanted = setpoint.velocity + _POSITION_GAIN * (setpoint.position - position)
    return np.asarray(setpoint.acceleration + _VELOCITY_GAIN * (wanted - velocity))
