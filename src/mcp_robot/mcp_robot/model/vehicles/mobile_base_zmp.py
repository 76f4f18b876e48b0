"""The tip-over stability of a robot whose base moves, by its zero moment point (ZMP)."""

import itertools

import numpy as np

from mcp_robot.contracts.world import Snapshot
from mcp_robot.kernels import rnea
from mcp_robot.kernels.forward_kinematics import AXIS, CHAIN_WIDTH, COORDINATE, MULTIPLIER, PARENT, SLIDES
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.kinematics import Kinematics
from mcp_robot.model.objects.payload import with_payload
from mcp_robot.model.zmp import Balance

# This much of the stability score is kept spare for the overshoot of the wheels' servos.
HEADROOM = 0.05
# A base that cannot bear its full limits gets the largest of these shares of them that it can.
SHARES = (1.0, 0.8, 0.6, 0.45, 0.3, 0.2)
# The ZMP is linear in each acceleration and in the speed, and its path with the rate of turn is a parabola.
_EXTREMES = np.array(list(itertools.product((-1.0, 1.0), (-1.0, -0.5, 0.0, 0.5, 1.0), (-1.0, 1.0), (-1.0, 1.0))))


def _on_a_carriage(kinematics: Kinematics, inertias: Array) -> tuple[Array, Array]:
    """Returns the chain and its inertias mounted on a virtual planar joint: slides in x and y, and a yaw.

    The coordinates of those three joints come last.
    """
    carriage = np.zeros((4, CHAIN_WIDTH))
    carriage[1:, :AXIS], carriage[1:, AXIS : AXIS + 3] = (
        np.eye(4, 3).ravel(),
        np.eye(3),
    )
    (
        carriage[1:3, SLIDES],
        carriage[1:, PARENT],
        carriage[1:, MULTIPLIER],
    ) = 1.0, np.arange(3), 1.0
    carriage[1:, COORDINATE] = kinematics.coupling.shape[1] + np.arange(3)
    carried = kinematics.chain[1:].copy()
    carried[:, PARENT] += 3
    return np.vstack([carriage, carried]), np.vstack([np.zeros((3, rnea.INERTIA_WIDTH)), inertias])


def scores(kinematics: Kinematics, inertias: Array, arm: tuple[Array, Array, Array], base: Array) -> Array:
    """Returns the ZMP stability score for each row of a motion.

    `arm` holds rows of coordinates, rates and accelerations. `base` has as many rows, or just one, of the forward
    speed, the yaw rate and the derivative of each.
    """
    stance = kinematics.robot.stance
    assert stance is not None
    speed, turn, speeding, turning = np.broadcast_to(base, (len(arm[0]), 4)).T
    zero = 0.0 * speed
    columns = (zero, zero, zero), (speed, zero, turn), (speeding, speed * turn, turning)
    x, rates, accelerations = (np.column_stack([own, *added]) for own, added in zip(arm, columns, strict=True))
    results = np.zeros((len(x), rnea.TORQUES + x.shape[1]))
    rnea.inverse_dynamics(*_on_a_carriage(kinematics, inertias), x, rates, accelerations, results)
    balance = Balance(inertias, stance)
    return balance.scores(balance.reactions(results))


def score_at_the_limits(kinematics: Kinematics, snapshot: Snapshot, share: float = 1.0) -> float:
    """Returns the worst stability score of this posture and payload, for any motion within a share of the limits."""
    vehicle = kinematics.robot.require_vehicle()
    x = np.tile(kinematics.group.coordinates_of(snapshot.robot), (len(_EXTREMES), 1))
    limits = share * np.array([vehicle.speed, vehicle.turn_rate, vehicle.acceleration, vehicle.turn_acceleration])
    inertias = with_payload(kinematics, snapshot, snapshot.held_object)
    return float(scores(kinematics, inertias, (x, 0.0 * x, 0.0 * x), _EXTREMES * limits).min())


def bearable_share(kinematics: Kinematics, snapshot: Snapshot) -> float:
    """Returns the share of the vehicle's limits at which the robot stays stable, or zero if it may not move at all."""
    if (stance := kinematics.robot.stance) is None:
        return 1.0
    least = stance.min_score + HEADROOM
    return next((share for share in SHARES if score_at_the_limits(kinematics, snapshot, share) >= least), 0.0)
