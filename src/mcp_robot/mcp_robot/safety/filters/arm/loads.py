"""Samples the motors' torque, the balance, and a held object's grip and tilt, to limit a command's acceleration."""

import math
from functools import cache

import numpy as np

from mcp_robot.contracts.world import Snapshot
from mcp_robot.kernels.rnea import TORQUES, spare_loads
from mcp_robot.model.geometry.deterministic_math import norms
from mcp_robot.model.geometry.transforms import GRAVITY, UP, Array
from mcp_robot.model.kinematics import Kinematics
from mcp_robot.model.objects.containers import laden
from mcp_robot.model.objects.payload import with_payload
from mcp_robot.model.zmp import Balance
from mcp_robot.safety.filters.arm.stopping_trajectory import UNLIMITED, Allowance, StoppingTrajectory
from mcp_robot.safety.monitors.force import known_mass
from mcp_robot.safety.verifier.handling.hold import GripLoad, lasting_grip, load_on
from mcp_robot.safety.verifier.handling.tilt import LoadTilt

# Commands use only a part of each limit. The rest is for the servos' corrections, and for what falls between samples.
_TORQUE_SHARE = 0.85
_SCORE_HEADROOM = 0.05
_GRIP_SHARE = 0.6
_TILT_SHARE, _FELT_SHARE = 0.7, 0.9
# A load that starts beyond its share of the tilt may go this many radians further, so that noise does not hold it fast.
_TILT_NOISE = 2e-4
_SAMPLE_TRAVEL = 0.25
_NEGLIGIBLE_TRAVEL = 0.02
_MOST_SAMPLES = 8
_LONGEST_STOP_TICKS = 200


# Each row is one sample, given as shares of the travel, the velocity and the acceleration.
_NOW = np.array([[0.0, 1.0, 1.0]])


@cache
def _braking_samples(steps: int) -> Array:
    """Returns the samples of a stop: first the state at rest, then `steps + 1` places along the braking.

    Slowing on the way up spares the motors some of the weight, which they get back at rest.
    """
    places = np.append(1.0, np.arange(steps + 1) / max(steps, 1))
    return np.column_stack([places, np.sqrt(1.0 - places), np.append(0.0, np.ones(steps + 1))])


class Loads:
    def __init__(self, kinematics: Kinematics, snapshot: Snapshot) -> None:
        group, held = kinematics.group, snapshot.held_object
        self._chain, self._inertias = kinematics.chain, with_payload(kinematics, snapshot, held)
        self._group, self._limits = group, _TORQUE_SHARE * group.torque
        self._hand = group.coordinates((), snapshot.robot.gripper_width)
        self._causes, self._balance = ["torque"] * (2 * len(group.joint_names)), None
        self._grip_load: GripLoad | None = None
        if held and group.holder and (grip := lasting_grip(group, snapshot)) is not None:
            self._grip_load, self._grip = load_on(kinematics, snapshot, held), _GRIP_SHARE * grip
            spare = _GRIP_SHARE * (self._grip_load.carries * grip) / laden(held, snapshot.objects).mass - GRAVITY
            # This limit is for each axis, so that the three together stay within what is carried beside the weight.
            self._limits = np.append(self._limits, [spare / math.sqrt(3.0)] * 3)
            self._causes += ["grip"] * 7
        self._tilt = LoadTilt.of(kinematics, snapshot)
        self._causes += ["tilt"] * 2 * bool(self._tilt)
        if group.robot.stance:
            self._balance = Balance(self._inertias, group.robot.stance)
            self._least_score = group.robot.stance.min_score + _SCORE_HEADROOM
            self._causes += ["stability"] * len(group.robot.stance.support_polygon)

    def _sampled(self, shares: Array, *motion: Array) -> tuple[float, Array, Array]:
        """Returns the least spare, all spares (samples, causes), and the inverse dynamics of each sample.

        A spare is the room left to one limit, and is linear in acceleration. `motion` is the start, the travel, the
        velocity and the acceleration.
        """
        dynamics = np.zeros((len(shares), TORQUES + self._group.coordinate_count))
        spare = np.empty((len(shares), 2 * len(self._limits)))
        start, travel, velocity, acceleration = motion
        robot = self._chain, self._inertias, self._limits
        least = spare_loads(*robot, shares, self._hand, start, travel, velocity, acceleration, dynamics, spare)
        if self._grip_load or self._tilt:
            places = start + travel * shares[:, :1], velocity * shares[:, 1:2], acceleration * shares[:, 2:]
            states = list(map(self._group.coordinate_rows, places))
        if self._grip_load:
            # This spare is concave in acceleration, so taking it for linear only errs towards less.
            spare = np.column_stack([spare, self._grip - norms(self._grip_load.demands(*states))])
            least = spare.min()
        if tilt := self._tilt:
            # A command leaves some of the tilt for braking, which the contents feel as more.
            most = max(_TILT_SHARE * tilt.limit, min(tilt.at_start + _TILT_NOISE, max(tilt.limit, tilt.at_start)))
            most_felt = max(
                _FELT_SHARE * tilt.limit, tilt.most_felt if tilt.at_start > _TILT_SHARE * tilt.limit else 0.0
            )
            spare = np.column_stack([spare, most - tilt.tilts(states[0]), most_felt - tilt.felt(*states)])
            least = spare.min()
        if self._balance:
            spare = np.hstack([spare, self._balance.spare(self._balance.reactions(dynamics), self._least_score)])
            least = spare.min()
        return least, spare, dynamics

    def torques(self, position: Array, velocity: Array, acceleration: Array) -> Array:
        dynamics = self._sampled(_NOW, position, velocity, velocity, acceleration)[2]
        return np.asarray(dynamics[0, TORQUES:][self._group.joint_columns])

    def _allowance(self, shares: Array, *motion: Array) -> Allowance:
        least, spare, _ = self._sampled(shares, *motion)
        if least >= 0.0:
            return UNLIMITED
        strained = ~(spare.min(axis=1) >= 0.0)
        spare, coasting = spare[strained], self._sampled(shares[strained] * (1.0, 1.0, 0.0), *motion)[1]
        if not coasting.min() > 0.0:
            return Allowance(0.0, self._causes[int(coasting.argmin()) % len(self._causes)])
        shares = coasting / (coasting - np.minimum(spare, 0.0))
        return Allowance(float(shares.min()), self._causes[int(shares.argmin()) % len(self._causes)])

    def allowance(self, position: Array, velocity: Array, acceleration: Array) -> Allowance:
        """Returns the share of an acceleration that the motors, the balance and the grip can bear."""
        return self._allowance(_NOW, position, velocity, velocity, acceleration)

    def braking_allowance(self, stopping: StoppingTrajectory) -> Allowance:
        if not stopping.ticks:
            return UNLIMITED
        length = sum(map(abs, stopping.travel.tolist()))
        steps = min(math.ceil(length / _SAMPLE_TRAVEL), _MOST_SAMPLES - 1) if length > _NEGLIGIBLE_TRAVEL else 0
        return self._allowance(
            _braking_samples(steps), stopping.start, stopping.travel, stopping.velocity, stopping.acceleration
        )

    def bearable(self, stopping: StoppingTrajectory) -> tuple[StoppingTrajectory, Allowance]:
        """Returns the same command with a stop that is gentle enough. If there is none, the allowance says why."""
        allowance = self.braking_allowance(stopping)
        if allowance is UNLIMITED or stopping.ticks > 0.9 * allowance.share * _LONGEST_STOP_TICKS:
            return stopping, allowance
        gentler = StoppingTrajectory(
            stopping.start, stopping.velocity, math.ceil(stopping.ticks / (0.9 * allowance.share))
        )
        return gentler, self.braking_allowance(gentler)


def bearable_press(kinematics: Kinematics, inertias: Array, x: Array) -> float:
    """Returns the force in newtons that the tool can exert in any direction, with each motor within its share."""
    still, joints = np.zeros((1, len(x))), kinematics.group.joint_columns
    gravity = kinematics.dynamics(inertias, x[None], still, still)[0, TORQUES:][joints]
    levers = norms(kinematics.tool_jacobian(x)[:3, joints].T) + 1e-12
    return float(((_TORQUE_SHARE * kinematics.group.torque - np.abs(gravity)) / levers).min())


def weight_of_payload(snapshot: Snapshot) -> Array:
    return np.asarray(-UP * GRAVITY * known_mass(snapshot))
