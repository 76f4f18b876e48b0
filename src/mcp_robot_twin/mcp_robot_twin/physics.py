"""The robot with real dynamics and contacts. Fingers hold by friction alone."""

from collections.abc import Sequence

import mujoco
import numpy as np

from mcp_robot.contracts.calls import InjectFault
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.description.scene_file import SceneItem
from mcp_robot.model.geometry.transforms import Array
from mcp_robot_twin.arm import SimulatedArm
from mcp_robot_twin.contacts import Contacts
from mcp_robot_twin.drives import Drives, fastest_index
from mcp_robot_twin.model import SERVO_DAMPING_TIME, TIMESTEP
from mcp_robot_twin.simulation import Simulation

_STEP_NS = round(TIMESTEP * 1e9)
_SETTLING_STEPS = 500


class PhysicsSimulation(Simulation):
    def __init__(self, robot: LoadedRobot, items: Sequence[SceneItem]) -> None:
        super().__init__(robot, items)
        model = self.model
        self._stiffness, self._finger_damping = -model.actuator_biasprm[:, 1], -model.actuator_biasprm[:, 2]
        self._damping = np.where(self._finger_damping, 0.0, SERVO_DAMPING_TIME * self._stiffness)
        self._wanted = np.zeros((3, len(self.joints.names)))
        self._drives = {arm: Drives(arm, model, self.data, self._wanted) for arm in self.arms}
        self._contacts = Contacts(model, self.data, [set(drives.hand_bodies) for drives in self._drives.values()])
        self._vacuums = {arm: arm.vacuum for arm in self.arms if arm.vacuum}
        self._dofs = fastest_index(self.joints.dofs)
        self._fingers = np.array([servo for arm in self.arms for servo in arm.fingers.servos], dtype=int)
        self._not_objects = np.setdiff1d(np.arange(model.nbody), list(self._objects.values()))
        self._acceleration, self._inertial = np.zeros(model.nv), np.zeros(model.nv)

    def _settle(self) -> None:
        self._wanted[:] = 0.0
        self._wanted[0] = self.positions
        for drives in self._drives.values():
            drives.reset()
        for _ in range(_SETTLING_STEPS):
            self._step()
        self._update_sensors()
        self._contacts.forget_peaks()

    def advance(self, duration_ns: int) -> None:
        for _ in range(-(-duration_ns // _STEP_NS)):
            self._step()
            self._pass(_STEP_NS)
        self._update_sensors()

    def _arm_command(self, arm: SimulatedArm) -> Array:
        """Returns the positions, velocities and accelerations that the motors follow, with shape (3, joints)."""
        faults, controller = self.faults, arm.trajectory_controller
        arm.stopper.update(running=not faults.driver_knows_of_a_program_stop)
        controller.scaling = faults.speed_scaling(arm)
        if arm.stream_controller.active:
            command = arm.stream_controller.update()
        elif controller.moving:
            command = controller.update(TIMESTEP, *arm.state_near(controller.desired[0]))
        else:
            command = controller.desired
        return faults.distort(arm, command, TIMESTEP)

    def _finger_command(self, arm: SimulatedArm) -> tuple[float, float, float]:
        """Returns the position, the velocity and the force limit for the driven finger's joint."""
        position, velocity, force = arm.gripper_controller.update(TIMESTEP, *arm.finger_state()[:2])
        if self.faults.hits(arm, "slip"):
            return arm.group.hand.stroke.position_for(arm.group.open_width), 0.0, force
        return position, velocity, force

    def _step(self) -> None:
        model, data, faults = self.model, self.data, self.faults
        if faults.is_active("moved_object") or (self.vehicle and self.vehicle.suffers("moved_object")):
            self.move_object(*faults.take_moved_object())
            if self.vehicle:
                self.vehicle.inject(InjectFault(fault="none"))
        for arm, vacuum in self._vacuums.items():
            vacuum.update(TIMESTEP, faults.hits(arm, "slip"))
        mujoco.mj_step1(model, data)
        faults.tick(TIMESTEP)
        for arm, drives in self._drives.items():
            drives.command_joints(self._arm_command(arm))
            if arm.group.gripper:
                drives.command_fingers(*self._finger_command(arm))
            data.xfrc_applied[arm.tool, 0] = faults.bump(arm)
        if self.vehicle:
            self.vehicle.drive(self._wanted, TIMESTEP)
        self._servo()
        for drives, grip in zip(self._drives.values(), self._contacts.find(), strict=True):
            if len(grip.contacts):
                drives.turn_with_the_hand(grip)
        mujoco.mj_step2(model, data)
        self._contacts.measure()

    def _servo(self) -> None:
        """Feeds the model's dynamics forward and servos away the rest, as a real arm's own controller does."""
        data, wanted, dofs = self.data, self._wanted, self._dofs
        self._acceleration[dofs] = wanted[2]
        mujoco.mj_mulM(self.model, data, self._inertial, self._acceleration)
        forward = (self._inertial + data.qfrc_bias)[dofs]
        forward[self._fingers] = 0.0
        # The command is for the end of this step, but the servo sees the state at its start.
        start = wanted[:2] - TIMESTEP * wanted[1:]
        damping = self._damping * (start[1] - data.qvel[dofs]) + self._finger_damping * wanted[1]
        np.add(self._stiffness * start[0] + damping, forward, out=data.ctrl)

    def _update_sensors(self) -> None:
        self.efforts[:] = self.data.actuator_force
        for arm, drives in self._drives.items():
            if arm.group.gripper:
                self.efforts[arm.fingers.servos] /= drives.finger_shares()
        mujoco.mj_rnePostConstraint(self.model, self.data)
        for arm, vacuum in self._vacuums.items():
            vacuum.bear(self.wrench(arm))
        # A step leaves the bodies' poses as they were before it.
        mujoco.mj_kinematics(self.model, self.data)

    def wrench(self, arm: SimulatedArm) -> Array:
        return self._drives[arm].wrench()

    def robot_force(self, name: str) -> float:
        return float(self._contacts.forces_on(self._objects[name])[self._not_objects].cumsum()[-1])

    def peak_force(self, name: str) -> float:
        return self._contacts.peak_force_on(self._objects[name])
