"""Asks for the velocity that keeps a setpoint on a certified route, leg by leg."""

import math

import numpy as np

from mcp_robot.contracts.planning import Travel
from mcp_robot.contracts.violations import Violation
from mcp_robot.contracts.world import VehicleState
from mcp_robot.model.geometry.deterministic_math import norm
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.parts.vehicles import Vehicle
from mcp_robot.model.vehicles.map_frame import place_of, turn_between
from mcp_robot.model.vehicles.route import corners_of
from mcp_robot.safety.filters.vehicle.filter import VehicleFilter

# Slowing towards a corner uses this share of the acceleration that the filter allows.
_ARRIVAL_SHARE = 0.8
# A corner is reached within this many metres, and the final yaw within as many radians.
_THERE = 0.002
_LIFT_OFF_SPEED = 0.3


def _towards(distance: float, acceleration: float, period: float) -> float:
    slowing = _ARRIVAL_SHARE * acceleration
    half_tick = slowing * period / 2
    return min(math.sqrt(2 * slowing * distance + half_tick * half_tick) - half_tick, distance / period)


class RouteFollower:
    def __init__(self, travel: Travel, safety: VehicleFilter, period: float) -> None:
        self._corners, self._yaw = list(corners_of(travel)[1:]), travel.yaw
        self._safety, self._period = safety, period

    def wanted(self) -> Array | None:
        """Returns the velocity (4,) in the map frame to ask the filter for, or None at the end of the route."""
        safety, place = self._safety, self._safety.motion_model.place
        while norm(self._corners[0] - place[:3]) <= _THERE and len(self._corners) > 1:
            self._corners.pop(0)
        way, turn = self._corners[0] - place[:3], turn_between(place[3], self._yaw)
        if max(distance := norm(way), abs(turn)) <= _THERE:
            return None
        speed = _towards(distance, safety.acceleration, self._period)
        speed = min(speed, _LIFT_OFF_SPEED) if safety.motion_model.is_grounded else speed
        rate = min(_towards(abs(turn), safety.turn_acceleration, self._period), float(safety.speeds[3]))
        return np.append(way * (speed / max(distance, 1e-9)), math.copysign(rate, turn))


def short_of_goal(vehicle: Vehicle, travel: Travel, state: VehicleState) -> list[Violation]:
    """Checks the measured position and yaw against the goal, whatever a navigator or an autopilot has reported.

    Height counts only in the air, as the ground's height is not known exactly.
    """
    place, axes = place_of(state), 3 if state.airborne else 2
    misses = (
        (norm(place[:axes] - travel.goal[:axes]), vehicle.tolerance, "m"),
        (abs(turn_between(place[3], travel.yaw)), vehicle.yaw_tolerance, "rad"),
    )
    return [
        Violation(
            code="tracking_error",
            message=f"It has come to rest {value:.3f} {unit} from its goal; the tolerance is {limit:g}.",
            value=value,
            limit=limit,
            unit=unit,
        )
        for value, limit, unit in misses
        if value > limit
    ]
