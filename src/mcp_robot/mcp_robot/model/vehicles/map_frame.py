"""Converts between the map and a vehicle's base frame, which is kept level. For a fixed robot they are the same."""

import math

import numpy as np

from mcp_robot.contracts.world import Pose, SceneObject, Snapshot, VehicleState
from mcp_robot.model.geometry.deterministic_math import asin, atan2, dot, norm
from mcp_robot.model.geometry.transforms import UP, Array, inverse, rotation_about, to_matrix, to_pose, transform
from mcp_robot.model.objects.containers import carried_names


def yaw_of(pose: Pose) -> float:
    x, y, z, w = pose.orientation
    return atan2(2.0 * (w * z + x * y), w * w + x * x - y * y - z * z)


def tilt_of(pose: Pose) -> float:
    return 2.0 * asin(min(norm(pose.orientation[:2]), 1.0))


def turn_between(start: float, goal: float) -> float:
    return math.remainder(goal - start, math.tau)


def place_of(state: VehicleState) -> Array:
    """Returns the vehicle's [x, y, z, yaw] in the map."""
    return np.array([*state.pose.position, yaw_of(state.pose)])


def frame_at(place: Array) -> Array:
    return transform(place[:3], rotation_about(UP, float(place[3])))


def drift_between(before: VehicleState, now: VehicleState) -> float:
    """Returns how far a vehicle has moved, in metres. A rotation counts as the travel of a point one metre out."""
    was, place = place_of(before), place_of(now)
    return norm(place[:3] - was[:3]) + abs(turn_between(was[3], place[3]))


def moved_by(frame: Array, objects: tuple[SceneObject, ...]) -> tuple[SceneObject, ...]:
    return tuple(item.but(pose=to_pose(dot(frame, to_matrix(item.pose)))) for item in objects)


def in_map(snapshot: Snapshot) -> tuple[SceneObject, ...]:
    state = snapshot.robot.vehicle
    return moved_by(frame_at(place_of(state)), snapshot.every_object) if state else snapshot.every_object


def in_base(state: VehicleState | None, objects: tuple[SceneObject, ...]) -> tuple[SceneObject, ...]:
    return moved_by(inverse(frame_at(place_of(state))), objects) if state else objects


def with_vehicle_at(snapshot: Snapshot, place: Array, airborne: bool) -> Snapshot:
    """Returns the snapshot with the vehicle at rest at `place`, [x, y, z, yaw]. A held object moves with it.

    What its cameras will see there is not known yet.
    """
    state, carried = snapshot.robot.vehicle, {name: snapshot.find(name) for name in carried_names(snapshot)}
    assert state is not None
    there = VehicleState(pose=to_pose(frame_at(place)), airborne=airborne, motors_on=airborne, battery=state.battery)
    objects = tuple(carried.get(item.name, item) for item in in_base(there, in_map(snapshot)))
    return snapshot.but(id="", robot=snapshot.robot.but(vehicle=there), objects=objects, clutter=())
