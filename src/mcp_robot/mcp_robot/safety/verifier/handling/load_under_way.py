"""Bounds what a base's own motion does to the load in its hand, which must neither slip nor spill."""

import math

import numpy as np

from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.geometry.deterministic_math import atan2, norm
from mcp_robot.model.geometry.transforms import GRAVITY
from mcp_robot.model.kinematics import Kinematics
from mcp_robot.model.vehicles.mobile_base_zmp import SHARES
from mcp_robot.safety.verifier.handling.hold import HOLD_SAFETY, lasting_grip, load_on
from mcp_robot.safety.verifier.handling.tilt import LoadTilt


def _acceleration(kinematics: Kinematics, snapshot: Snapshot, share: float) -> float:
    """Returns the most that the load is accelerated (m/s^2) within a share of the base's limits. That is level."""
    base, held = kinematics.robot.require_vehicle(), snapshot.held_object
    assert held is not None
    turn_rate = share * base.turn_rate
    of_the_middle = math.hypot(share * base.acceleration, share * base.speed * turn_rate)
    return of_the_middle + norm(held.pose.position[:2]) * math.hypot(share * base.turn_acceleration, turn_rate**2)


def felt_tilt(kinematics: Kinematics, snapshot: Snapshot, load: LoadTilt, share: float) -> float:
    """Returns the most radians between the load's upward direction and the force that carries it."""
    return load.at_start + atan2(_acceleration(kinematics, snapshot, share), GRAVITY)


def needed_grip(kinematics: Kinematics, snapshot: Snapshot, share: float) -> float:
    """Returns the newtons that hold the load, with the usual factor of safety."""
    assert snapshot.held_object is not None
    load, x = load_on(kinematics, snapshot, snapshot.held_object), kinematics.group.coordinates_of(snapshot.robot)
    at_rest = load.demands(x[None], *np.zeros((2, 1, len(x))))[0]
    return HOLD_SAFETY * max(map(norm, at_rest + load.shaken(x, _acceleration(kinematics, snapshot, share))))


def gentle_share(kinematics: Kinematics, snapshot: Snapshot) -> float:
    """Returns the share of the base's limits that its load bears, or zero if it may not move at all."""
    if snapshot.held_object is None:
        return 1.0
    tilt, grip = LoadTilt.of(kinematics, snapshot), lasting_grip(kinematics.group, snapshot)
    for share in SHARES:
        stays_upright = tilt is None or felt_tilt(kinematics, snapshot, tilt, share) <= tilt.limit
        if stays_upright and (grip is None or needed_grip(kinematics, snapshot, share) <= grip):
            return share
    return 0.0


def judged_share(kinematics: Kinematics, snapshot: Snapshot) -> float:
    """Returns the share at which a drive is judged: the one that the filter will use, or else the least there is."""
    return gentle_share(kinematics, snapshot) or min(SHARES)
