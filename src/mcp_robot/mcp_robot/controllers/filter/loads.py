"""What acceleration costs: the motors' torque, the robot's balance and the grip on a held object. Sampled."""

import math

import numpy as np
import pinocchio as pin

from mcp_robot.contracts.world import Snapshot
from mcp_robot.controllers.filter.ray import UNLIMITED, Allowance, Ray, tightest
from mcp_robot.model.balance import Balance
from mcp_robot.model.kinematics import Kinematics, coordinates
from mcp_robot.model.payload import with_payload
from mcp_robot.model.transforms import GRAVITY, UP, Array

# The rest of each limit is for the servos' corrections, and for what happens between samples.
_TORQUE_SHARE = 0.85
_SCORE_HEADROOM = 0.05
_GRIP_SHARE = 0.6
_SAMPLE_TRAVEL = 0.25
_NEGLIGIBLE_TRAVEL = 0.02
_MOST_SAMPLES = 8
_LONGEST_STOP_TICKS = 200


class Loads:
    def __init__(self, kinematics: Kinematics, snapshot: Snapshot) -> None:
        robot, held = kinematics.robot, snapshot.held_object
        self._kinematics, self._coordinates = kinematics, coordinates(snapshot.robot)
        self._model = with_payload(kinematics.model, robot, snapshot, held)
        self._data, self._coupling = self._model.createData(), kinematics.coupling[:, :-1].copy()
        self._torque = _TORQUE_SHARE * robot.torque
        self._causes = ["torque"] * (2 * len(robot.joint_names))
        self._balance, self._carried_acceleration = None, None
        if robot.stance:
            self._balance = Balance(with_payload(kinematics.floating_model, robot, snapshot, held), robot.stance)
            self._least_score = robot.stance.min_score + _SCORE_HEADROOM
            self._causes += ["stability"] * len(robot.stance.support_polygon)
        if held and robot.gripper and snapshot.robot.grip_force is not None:
            friction = 2 * min(robot.gripper.friction, held.friction) * snapshot.robot.grip_force
            # For each axis, so that the three together stay within what friction carries beside the weight.
            self._carried_acceleration = (_GRIP_SHARE * friction / held.mass - GRAVITY) / math.sqrt(3.0)
            self._causes += ["grip"] * 6

    def _state(self, position: Array, velocity: Array, acceleration: Array) -> tuple[Array, Array, Array]:
        self._coordinates[:-1] = position
        return (
            self._kinematics.configuration(self._coordinates),
            self._coupling @ velocity,
            self._coupling @ acceleration,
        )

    def torques(self, position: Array, velocity: Array, acceleration: Array) -> Array:
        state = self._state(position, velocity, acceleration)
        return np.asarray(pin.rnea(self._model, self._data, *state) @ self._coupling)

    def _spare(self, position: Array, velocity: Array, acceleration: Array) -> Array:
        """One value for each of `_causes`, which must not be negative. Each is linear in the acceleration."""
        state = self._state(position, velocity, acceleration)
        torques = pin.rnea(self._model, self._data, *state) @ self._coupling
        rows = [self._torque - torques, self._torque + torques]
        if self._balance:
            rows.append(self._balance.spare(self._balance.reaction(*state), self._least_score))
        if self._carried_acceleration is not None:
            pin.forwardKinematics(self._model, self._data, *state)
            axes = pin.ReferenceFrame.LOCAL_WORLD_ALIGNED
            tool = pin.getFrameClassicalAcceleration(self._model, self._data, self._kinematics.tool, axes).linear
            rows += [self._carried_acceleration - tool, self._carried_acceleration + tool]
        return np.concatenate(rows)

    def allowance(self, position: Array, velocity: Array, acceleration: Array) -> Allowance:
        """The share of an acceleration that can be borne."""
        spare = self._spare(position, velocity, acceleration)
        if spare.min() >= 0.0:
            return UNLIMITED
        coasting = self._spare(position, velocity, 0.0 * acceleration)
        if not coasting.min() > 0.0:
            return Allowance(0.0, self._causes[int(coasting.argmin())])
        shares = coasting / (coasting - np.minimum(spare, 0.0))
        return Allowance(float(shares.min()), self._causes[int(shares.argmin())])

    def braking_allowance(self, ray: Ray) -> Allowance:
        if not ray.ticks:
            return UNLIMITED
        travel, slowing, still = ray.travel, ray.acceleration, 0.0 * ray.velocity
        length = float(np.abs(travel).sum())
        steps = min(math.ceil(length / _SAMPLE_TRAVEL), _MOST_SAMPLES - 1)
        fractions = [step / steps for step in range(steps + 1)] if length > _NEGLIGIBLE_TRAVEL else [0.0]
        return tightest(
            # Slowing on the way up spares the motors some of the weight, which they get back at rest.
            self.allowance(ray.start + travel, still, still),
            *(self.allowance(ray.start + travel * at, ray.velocity * math.sqrt(1 - at), slowing) for at in fractions),
        )

    def bearable(self, ray: Ray) -> tuple[Ray, Allowance]:
        """The same command with a stop that is gentle enough. If there is none, the allowance says why."""
        allowance = self.braking_allowance(ray)
        if allowance is UNLIMITED or ray.ticks > 0.9 * allowance.share * _LONGEST_STOP_TICKS:
            return ray, allowance
        gentler = Ray(ray.start, ray.velocity, math.ceil(ray.ticks / (0.9 * allowance.share)))
        return gentler, self.braking_allowance(gentler)


def weight_of_payload(snapshot: Snapshot) -> Array:
    held = snapshot.held_object
    return np.asarray(-UP * GRAVITY * (held.mass if held else 0.0))
