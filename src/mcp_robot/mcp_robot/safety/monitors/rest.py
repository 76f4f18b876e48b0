"""Decides whether the sensors show that the robot has come to rest."""

import math

import numpy as np

from mcp_robot.contracts.violations import Violation, refusal
from mcp_robot.contracts.world import RobotState
from mcp_robot.model.geometry.deterministic_math import norm
from mcp_robot.model.reading import Reading
from mcp_robot.model.robot import RobotModel

# The arm, the fingers or a released object may take this many seconds of the robot's clock to come to rest.
SETTLING_LIMIT = 2.0
# Fingers that are slower than this many m/s are at rest.
FINGERS_STILL = 0.001
# Fingers that tremble on what they hold are still too, if their mean speed over the first, in seconds, is that low.
# They must also be slower than the second, in m/s, as a driver may repeat an old width.
_TREMBLING_SECONDS, _FASTEST_TREMBLE = 0.1, 0.015
# The arm has settled at this share of `rest_speed`. Waiting for that leaves it where it was sent.
_STILLNESS = 0.02
_STILL_READINGS = 2
_VEHICLE_STILLNESS = 0.25
# Real sensors are too noisy for that. A real arm must be still for longer instead, which also outlasts a swing's turn.
_REAL_STILL_READINGS = 6


class Settling:
    UNCONFIRMED = Violation(code="stale_state", message="A stop was commanded, but no sensor confirms it.")

    def __init__(self, robot: RobotModel) -> None:
        self._rest_speed, self._still_readings = robot.safety.rest_speed, 0
        self._vehicle = robot.vehicle
        # The fingers have stayed near this width since that many seconds were waited.
        self._width, self._width_since = math.inf, 0.0
        self._stillness = 1.0 if robot.on_hardware else _STILLNESS
        self._readings_needed = _REAL_STILL_READINGS if robot.on_hardware else _STILL_READINGS

    def _are_the_fingers_still(self, reading: Reading, waited: float) -> bool:
        if not abs(reading.gripper_width - self._width) <= FINGERS_STILL * _TREMBLING_SECONDS:
            self._width, self._width_since = reading.gripper_width, waited
        has_stayed = waited - self._width_since >= _TREMBLING_SECONDS
        return abs(reading.gripper_speed) <= (_FASTEST_TREMBLE if has_stayed else FINGERS_STILL)

    def has_settled(self, reading: Reading, waited: float) -> bool:
        """Returns whether enough readings in a row show rest. Refuses if the robot still moves after `SETTLING_LIMIT`.

        Call it with each reading. `waited` is the seconds since the robot should have stopped.
        """
        late = waited > SETTLING_LIMIT
        limit = self._rest_speed * (1.0 if late else self._stillness)
        still = np.abs(reading.velocities).max(initial=0.0) <= limit
        still = self._are_the_fingers_still(reading, waited) and still
        if self._vehicle and reading.vehicle:
            still = still and norm(reading.vehicle.velocity) <= self._vehicle.rest_speed * (
                1.0 if late else _VEHICLE_STILLNESS
            )
        if late and not still:
            raise refusal("not_at_rest", "The robot did not come to rest.")
        self._still_readings = self._still_readings + 1 if still else 0
        return self._still_readings >= self._readings_needed


def is_at_rest(robot: RobotModel, state: RobotState) -> bool:
    """Returns whether every joint of the arm is within `rest_speed`. It does not look at a vehicle."""
    return max(map(abs, state.velocities), default=0.0) <= robot.safety.rest_speed
