"""The motors of one arm and its hand in the physics: what they are told in each step, and what they feel."""

from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from mcp_robot.model.geometry.transforms import Array
from mcp_robot_twin.arm import SimulatedArm
from mcp_robot_twin.contacts import Grip
from mcp_robot_twin.model import TIMESTEP


def fastest_index(indices: NDArray[np.int_]) -> slice | NDArray[np.int_]:
    """Returns a slice if one selects the same, as NumPy is several times faster with that."""
    first = int(indices[0]) if len(indices) else 0
    return slice(first, first + len(indices)) if (indices == first + np.arange(len(indices))).all() else indices


def _descends_from(model: Any, body: int, ancestor: int) -> bool:
    while body not in (0, ancestor):
        body = model.body_parentid[body]
    return bool(body == ancestor)


class Drives:
    """It writes its part of `wanted`, which is every servo's position, velocity and acceleration: (3, joints)."""

    def __init__(self, arm: SimulatedArm, model: Any, data: Any, wanted: Array) -> None:
        self.arm, self._model, self._data, self._wanted = arm, model, data, wanted
        self._joints, self._turns_for_ever = fastest_index(arm.joints.servos), bool(arm.group.continuous.any())
        ratios, wrist = arm.finger_ratios, model.body_weldid[arm.tool]
        self._finger_weights = 1.0 / (len(ratios) * np.abs(np.where(ratios, ratios, 1)))
        self.hand_bodies = [body for body in range(model.nbody) if _descends_from(model, body, wrist)]
        self._jacobian_rate = np.zeros((3, model.nv))
        self.reset()

    def reset(self) -> None:
        self._finger_command: tuple[float, ...] = ()

    def command_joints(self, command: Array) -> None:
        self._wanted[:, self._joints] = command
        if self._turns_for_ever:
            self._wanted[0, self._joints] = self.arm.group.nearest(command[0], self.arm.state()[0])

    def command_fingers(self, position: float, velocity: float, force: float) -> None:
        """Takes the position, the velocity and the force limit for the driven finger's joint."""
        arm, fingers, slope = self.arm, self.arm.fingers, self._slope()
        if (command := (position, velocity, force, slope)) != self._finger_command:
            self._finger_command = command
            self._wanted[:2, fingers.servos] = arm.finger_positions(position), velocity * arm.finger_ratios
            self._model.actuator_forcerange[fingers.servos] = self._shares(slope)[:, None] * (-force, force)
        if arm.group.hand.stroke.is_linkage:
            # Its gears bear the weight of its bars, which would otherwise add to the grip.
            self._data.qfrc_applied[fingers.dofs] = self._data.qfrc_bias[fingers.dofs]

    def _slope(self) -> float:
        stroke = self.arm.group.hand.stroke
        return stroke.slope_at(self.arm.finger_state()[0]) if stroke.bend else stroke.width_per_unit

    def _shares(self, slope: float) -> Array:
        return np.asarray(abs(slope) / self.arm.group.hand.effort_per_newton * self._finger_weights)

    def finger_shares(self) -> Array:
        """Returns what each joint of the gripper exerts for one unit of the effort that its controller is given."""
        return self._shares(self._slope())

    def turn_with_the_hand(self, grip: Grip) -> None:
        """Adds the hand's centripetal acceleration, which MuJoCo leaves out of what friction has to match.

        Without it, anything held drifts outwards by millimetres in each swing, however firm the grip.
        The force is still friction's, and within its cone.
        """
        data, tool = self._data, self.arm.tool
        mujoco.mj_jacDot(self._model, data, self._jacobian_rate, None, data.xpos[tool], tool)
        along_axes = data.contact.frame[grip.contacts].reshape(-1, 3, 3) @ (self._jacobian_rate @ data.qvel)
        # A step moves the hand along an arc but a free object along its end's tangent, so aim for the chord.
        turning = along_axes[:, 1:] * (1.0 - data.efc_KBIP[grip.rows[:, :1], 1] * TIMESTEP / 2)
        data.efc_aref[grip.rows] += turning * grip.signs

    def wrench(self) -> Array:
        data, tool = self._data, self.arm.tool
        # MuJoCo gives torque before force, about the centre of mass of the whole robot.
        tx, ty, tz, fx, fy, fz = data.cfrc_ext[self.hand_bodies].sum(axis=0).tolist()
        x, y, z = (data.subtree_com[self._model.body_rootid[tool]] - data.xpos[tool]).tolist()
        torque = tx + (y * fz - z * fy), ty + (z * fx - x * fz), tz + (x * fy - y * fx)
        return np.asarray((np.array([(fx, fy, fz), torque]) @ data.xmat[tool].reshape(3, 3)).ravel())
