"""The robot with real dynamics and contacts. A grasp holds by friction alone."""

from collections import defaultdict
from collections.abc import Sequence

import mujoco
import numpy as np

from mcp_robot.contracts.calls import InjectFault
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.description.scene_file import SceneItem
from mcp_robot.model.geometry.transforms import Array
from mcp_robot_twin.model import SERVO_DAMPING_TIME, TIMESTEP
from mcp_robot_twin.simulation import Simulation

# A contact is its index, its first row among the constraints, and its two bodies.
type _Contact = tuple[int, int, int, int]

_STEP_NS = round(TIMESTEP * 1e9)
_SETTLING_STEPS = 500


class PhysicsSimulation(Simulation):
    def __init__(self, robot: LoadedRobot, items: Sequence[SceneItem]) -> None:
        super().__init__(robot, items)
        model = self.model
        self._stiffness, self._finger_damping = -model.actuator_biasprm[:, 1], -model.actuator_biasprm[:, 2]
        self._damping = np.where(self._finger_damping, 0.0, SERVO_DAMPING_TIME * self._stiffness)
        self._finger_weights = 1.0 / (
            len(self._fingers) * np.abs(np.where(self._finger_ratios, self._finger_ratios, 1))
        )
        hand = model.body_weldid[self._tool]
        self._hand = [body for body in range(model.nbody) if robot.group().has_arm and self._descends_from(body, hand)]
        self._jacobian_rate = np.zeros((3, model.nv))
        self._wanted = np.zeros((3, len(self.joint_names)))
        self._acceleration, self._inertial = np.zeros(model.nv), np.zeros(model.nv)

    def _descends_from(self, body: int, ancestor: int) -> bool:
        while body not in (0, ancestor):
            body = self.model.body_parentid[body]
        return bool(body == ancestor)

    def _settle(self) -> None:
        self._wanted[:] = 0.0
        self._wanted[0] = self.positions
        for _ in range(_SETTLING_STEPS):
            self._step()
        self._update_sensors()

    def advance(self, duration_ns: int) -> None:
        for _ in range(-(-duration_ns // _STEP_NS)):
            self._step()
            self._pass(_STEP_NS)
        self._update_sensors()

    def _arm_command(self) -> Array:
        """Returns the positions, velocities and accelerations that the motors follow, with shape (3, joints)."""
        positions, velocities = self.arm_state_near(self.arm_controller.desired[0])
        controller = self.stream_controller if self.stream_controller.active else self.arm_controller
        self.faults.tick(controller, self.motions_begun, positions)
        self.stopper.update(running=not self.faults.driver_knows_of_a_program_stop)
        self.arm_controller.scaling = self.faults.speed_scaling
        command = (
            self.stream_controller.update()
            if self.stream_controller.active
            else self.arm_controller.update(TIMESTEP, positions, velocities)
        )
        return self.faults.distort(command, TIMESTEP)

    def _finger_command(self) -> tuple[float, float, float]:
        """Returns the position, the velocity and the force limit for the driven finger's joint."""
        position, velocity, force = self.gripper_controller.update(TIMESTEP, *self.finger_state()[:2])
        if self.faults.is_active("slip"):
            return self.robot.group().hand.stroke.position_for(self.robot.group().hand.max_width), 0.0, force
        return position, velocity, force

    def _finger_shares(self) -> Array:
        """Returns what each joint of the gripper exerts for one unit of the effort that its controller is given."""
        slope = self.robot.group().hand.stroke.slope_at(float(self.data.qpos[self._position_index[self._fingers[0]]]))
        return np.asarray(abs(slope) / self.robot.group().hand.effort_per_newton * self._finger_weights)

    def _step(self) -> None:
        model, data, wanted = self.model, self.data, self._wanted
        if self.faults.is_active("moved_object") or (self.vehicle and self.vehicle.suffers("moved_object")):
            self.move_object(*self.faults.take_moved_object())
            if self.vehicle:
                self.vehicle.inject(InjectFault(fault="none"))
        mujoco.mj_step1(model, data)
        if len(self._arm):
            wanted[:, self._arm] = self._arm_command()
            wanted[0, self._arm] = self.robot.group().nearest(wanted[0, self._arm], self.arm_state()[0])
        if len(self._fingers):
            position, velocity, force = self._finger_command()
            wanted[:2, self._fingers] = self._finger_positions(position), velocity * self._finger_ratios
            model.actuator_forcerange[self._fingers] = np.outer(self._finger_shares(), (-force, force))
            if self.robot.group().hand.stroke.is_linkage:
                # Its gears bear the weight of its bars, which would otherwise add to the grip.
                bars = self._velocity_index[self._fingers]
                data.qfrc_applied[bars] = data.qfrc_bias[bars]
        data.xfrc_applied[self._tool, 0] = self.faults.bump
        if self.vehicle:
            self.vehicle.drive(wanted, TIMESTEP)
        # A real arm's own controller does the same: it feeds the model's dynamics forward, and servos away the rest.
        self._acceleration[self._velocity_index] = wanted[2]
        mujoco.mj_mulM(model, data, self._inertial, self._acceleration)
        forward = (self._inertial + data.qfrc_bias)[self._velocity_index]
        forward[self._fingers] = 0.0
        # The command is for the end of this step, but the servo sees the state at its start.
        start = wanted[:2] - TIMESTEP * wanted[1:]
        damping = self._damping * (start[1] - self.velocities) + self._finger_damping * wanted[1]
        data.ctrl[:] = self._stiffness * start[0] + damping + forward
        contacts = self._contacts()
        self._turn_contacts_with_the_hand(contacts)
        mujoco.mj_step2(model, data)
        self._record_forces(contacts)

    def _contacts(self) -> list[_Contact]:
        contact = self.data.contact
        rows = zip(contact.efc_address.tolist(), self.model.geom_bodyid[contact.geom].tolist(), strict=True)
        return [(index, row, first, second) for index, (row, (first, second)) in enumerate(rows) if row >= 0]

    def _turn_contacts_with_the_hand(self, contacts: list[_Contact]) -> None:
        """Adds the hand's centripetal acceleration, which MuJoCo leaves out of what friction has to match.

        Without it, anything held drifts outwards by millimetres in each swing, however firm the grip.
        The force is still friction's, and within its cone.
        """
        data, hand = self.data, self._hand
        gripping = [contact for contact in contacts if (contact[2] in hand) != (contact[3] in hand)]
        if not gripping:
            return
        mujoco.mj_jacDot(self.model, data, self._jacobian_rate, None, data.xpos[self._tool], self._tool)
        along_axes = data.contact.frame.reshape(-1, 3, 3) @ (self._jacobian_rate @ data.qvel)
        reference = data.efc_aref
        for index, row, first, _ in gripping:
            # A step moves the hand along an arc but a free object along its end's tangent, so aim for the chord.
            turning = along_axes[index, 1:] * (1.0 - data.efc_KBIP[row + 1, 1] * TIMESTEP / 2)
            reference[row + 1 : row + 3] += turning if first in hand else -turning

    def _record_forces(self, contacts: list[_Contact]) -> None:
        # With elliptic friction cones, a contact's first row is its normal force.
        forces = self.data.efc_force.tolist()
        between: defaultdict[tuple[int, int], float] = defaultdict(float)
        for _, row, first, second in contacts:
            between[min(first, second), max(first, second)] += forces[row]
        self.robot_forces[:] = 0.0
        for bodies, force in between.items():
            for body, other in (bodies, bodies[::-1]):
                self.peak_forces[body] = max(self.peak_forces[body], force)
                if other not in self._objects.values():
                    self.robot_forces[body] += force

    def _update_sensors(self) -> None:
        self.efforts[:] = self.data.actuator_force
        if len(self._fingers):
            self.efforts[self._fingers] /= self._finger_shares()
        mujoco.mj_rnePostConstraint(self.model, self.data)
        # A step leaves the bodies' poses as they were before it.
        mujoco.mj_kinematics(self.model, self.data)

    def wrench(self) -> Array:
        data = self.data
        # MuJoCo gives torque before force, about the centre of mass of the whole robot.
        torque, force = data.cfrc_ext[self._hand].sum(axis=0).reshape(2, 3)
        lever = data.subtree_com[self.model.body_rootid[self._tool]] - data.xpos[self._tool]
        return np.asarray(
            (np.array([force, torque + np.cross(lever, force)]) @ data.xmat[self._tool].reshape(3, 3)).ravel()
        )
