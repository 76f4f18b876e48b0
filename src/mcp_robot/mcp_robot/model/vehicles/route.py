"""A vehicle's route as a polyline in the map, and how long it takes."""

import itertools

import numpy as np

from mcp_robot.contracts.planning import ActionChunk, Travel
from mcp_robot.model.geometry.deterministic_math import norm
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.parts.vehicles import Vehicle

# These seconds are added for mode changes, lifting off, or turning at both ends.
_OVERHEAD = 4.0


def corners_of(travel: Travel) -> Array:
    return np.array([*travel.start, *travel.via, *travel.goal]).reshape(-1, 3)


def top_speed(vehicle: Vehicle, direction: Array) -> float:
    """Returns the vehicle's top speed along a unit vector, in m/s."""
    limits = ((vehicle.speed, norm(direction[:2])), (vehicle.speeds[2], abs(float(direction[2]))))
    return min((limit / part for limit, part in limits if limit and part), default=vehicle.speed)


def duration_of(vehicle: Vehicle, action: ActionChunk) -> float:
    """Estimates the seconds that a route takes, with a stop at each corner. A navigator may go a longer way."""
    assert action.travel is not None
    seconds = _OVERHEAD
    for start, end in itertools.pairwise(corners_of(action.travel)):
        if length := norm(end - start):
            speed = top_speed(vehicle, (end - start) / length) * action.speed
            seconds += length / speed + speed / vehicle.acceleration
    return round(seconds, 6)
