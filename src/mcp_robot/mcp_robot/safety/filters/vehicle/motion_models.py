"""Models how each kind of vehicle is commanded, and where a stop takes it.

A command begins with four velocities: x, y and z in m/s, then the yaw rate in rad/s.
"""

from abc import ABC, abstractmethod

import numpy as np

from mcp_robot.contracts.world import VehicleState
from mcp_robot.model.geometry.deterministic_math import cos, sin
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.parts.vehicles import Base, Rotors, Vehicle
from mcp_robot.model.vehicles.map_frame import place_of, turn_between

# A drone has lifted off once it has risen by this many metres and climbs at this many m/s. Both are needed, as the
# height estimate drifts in the rotors' wash.
_RISEN, _RISING = 0.02, 0.1
# An arc is cut into this many chords. For two radians, they stray from it by 0.4 % of its length at most.
_CHORDS = 8
_TURN_TRACKING = 3.0


class MotionModel(ABC):
    """The commanded state of a vehicle.

    `place` is where a stop would begin: x, y and z in metres and the yaw in radians, in the map frame. `tracked` gives
    the name and unit of each value that is monitored, and `tolerances` bound their errors.
    """

    tracked: tuple[tuple[str, str], ...]
    tolerances: Array

    def __init__(self, state: VehicleState) -> None:
        self.place, self.velocity = place_of(state), np.zeros(4)

    def from_twist(self, twist: Array) -> Array:
        """Converts a twist (4,) in the robot's own frame to the frame in which this model keeps its velocity."""
        return twist

    def to_twist(self, velocity: Array) -> Array:
        return velocity

    @property
    def is_grounded(self) -> bool:
        """Whether it is a drone that has not yet been seen to rise."""
        return False

    @abstractmethod
    def hear(self, state: VehicleState) -> None: ...

    @abstractmethod
    def path(self, velocity: Array, seconds: float) -> Array:
        """Returns displacements (points, 3) in the map frame, in metres, along `seconds` at that velocity.

        A stop keeps to the same path.
        """

    @abstractmethod
    def advance(self, velocity: Array, period: float) -> None: ...

    @property
    @abstractmethod
    def command(self) -> Array: ...

    @property
    @abstractmethod
    def expected(self) -> Array: ...

    @abstractmethod
    def measured(self, state: VehicleState) -> Array: ...


class DiffDrive(MotionModel):
    """A differential-drive base, which takes velocities in its own frame. Wheels slip, so its place is measured."""

    tracked = (("speed", "m/s"), ("rate of turn", "rad/s"))

    def __init__(self, base: Base, state: VehicleState) -> None:
        super().__init__(state)
        self.tolerances = base.tracking * np.array([1.0, _TURN_TRACKING])

    def hear(self, state: VehicleState) -> None:
        self.place = place_of(state)

    def path(self, velocity: Array, seconds: float) -> Array:
        step, turn = velocity[0] * seconds / _CHORDS, velocity[3] * seconds / _CHORDS
        headings = [float(self.place[3] + turn * (chord + 0.5)) for chord in range(_CHORDS)]
        return np.cumsum([[step * cos(heading), step * sin(heading), 0.0] for heading in headings], axis=0)

    def advance(self, velocity: Array, period: float) -> None:
        heading, step = float(self.place[3] + velocity[3] * period / 2), velocity[0] * period
        self.place = self.place + np.array([step * cos(heading), step * sin(heading), 0.0, velocity[3] * period])
        self.velocity = velocity

    @property
    def command(self) -> Array:
        return self.velocity

    @property
    def expected(self) -> Array:
        return self.velocity[[0, 3]]

    def measured(self, state: VehicleState) -> Array:
        return np.array([state.velocity[0], state.velocity[3]])


def _turned(velocity: Array, yaw: float) -> Array:
    cosine, sine = cos(yaw), sin(yaw)
    return np.array(
        [cosine * velocity[0] - sine * velocity[1], sine * velocity[0] + cosine * velocity[1], *velocity[2:]]
    )


class Multirotor(MotionModel):
    """A drone, which takes a setpoint in the map frame with its velocity and acceleration.

    Its place is the setpoint.
    """

    tracked = (("x", "m"), ("y", "m"), ("z", "m"))

    def __init__(self, rotors: Rotors, state: VehicleState) -> None:
        super().__init__(state)
        self.tolerances, self._acceleration = np.full(3, rotors.tracking), np.zeros(3)
        self._ground = None if state.airborne else state.pose.position[2]

    @property
    def is_grounded(self) -> bool:
        return self._ground is not None

    def from_twist(self, twist: Array) -> Array:
        return _turned(twist, float(self.place[3]))

    def to_twist(self, velocity: Array) -> Array:
        return _turned(velocity, -float(self.place[3]))

    def hear(self, state: VehicleState) -> None:
        # PX4 calls it airborne as its thrust begins to ramp up. The setpoint must not run away until it has risen.
        if self._ground is not None:
            height, climb = state.pose.position[2], state.velocity[2]
            self._ground = (
                None if state.airborne and height > self._ground + _RISEN and climb > _RISING else self._ground
            )
        if self.is_grounded:
            self.place = np.array([*self.place[:2], state.pose.position[2], self.place[3]])

    def path(self, velocity: Array, seconds: float) -> Array:
        return velocity[None, :3] * seconds

    def advance(self, velocity: Array, period: float) -> None:
        self.place = self.place + velocity * period
        self.place[3] = turn_between(0.0, self.place[3])
        self.velocity, self._acceleration = velocity, (velocity - self.velocity)[:3] / period

    @property
    def command(self) -> Array:
        return np.concatenate([self.velocity, self.place, self._acceleration])

    @property
    def expected(self) -> Array:
        return self.place[:3]

    def measured(self, state: VehicleState) -> Array:
        return np.array(state.pose.position)


def motion_model_of(vehicle: Vehicle, state: VehicleState) -> MotionModel:
    if isinstance(vehicle, Rotors):
        return Multirotor(vehicle, state)
    assert isinstance(vehicle, Base)
    return DiffDrive(vehicle, state)
