"""What the two kinds of simulated robot have in common: a MuJoCo state, and its sensors."""

import time
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Self

import mujoco
import numpy as np

from mcp_robot.contracts.world import Pose
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.description.scene_file import SceneItem
from mcp_robot.model.geometry.transforms import Array, to_pose, transform
from mcp_robot_control.controlled import ControlledRobot
from mcp_robot_twin.controller_stopper import ControllerStopper
from mcp_robot_twin.faults import Faults
from mcp_robot_twin.model import TIMESTEP, build_model, finger_joints, object_body
from mcp_robot_twin.vehicles.airframe import Airframe
from mcp_robot_twin.vehicles.body import VehicleBody
from mcp_robot_twin.vehicles.wheels import WheeledBase

_LONGEST_CATCH_UP_NS = 1_000_000_000
_STALL_SECONDS = 0.03


class Simulation(ControlledRobot):
    robot: LoadedRobot

    def __init__(self, robot: LoadedRobot, items: Sequence[SceneItem]) -> None:
        super().__init__(robot.group(), TIMESTEP, _STALL_SECONDS)
        # It stands in for a driver that may be faster than its own step.
        self.update_rate = max(self.update_rate, round(1 / robot.group().arm.control_period))
        self.items = solid = [item for item in items if not item.object.keep_out]
        self.model = model = build_model(robot, solid)
        self.data = mujoco.MjData(model)
        self.joint_names = tuple(robot.urdf.joints)
        self._position_index = np.array([model.joint(name).qposadr[0] for name in self.joint_names], dtype=int)
        self._velocity_index = np.array([model.joint(name).dofadr[0] for name in self.joint_names], dtype=int)
        self._arm = np.array([self.joint_names.index(name) for name in robot.group().joint_names], dtype=int)
        self._fingers = np.array([self.joint_names.index(name) for name in finger_joints(robot)], dtype=int)
        self._finger_ratios, self._finger_offsets = np.reshape([*finger_joints(robot).values()], (-1, 2)).T
        self._tool = model.body(robot.group().tool_frame).id
        self._objects = {item.object.name: model.body(object_body(item.object.name)).id for item in solid}
        self.vehicle: VehicleBody | None = Airframe(robot, model, self.data) if robot.rotors else None
        if robot.base:
            self.vehicle = WheeledBase(robot, model, self.data, [item.object for item in items])
        self.faults, self.stopper = Faults(robot.group().joint_names, self._objects), ControllerStopper(self)
        self._fixed_places = model.body_pos.copy()
        self._wall_offset_ns: int | None = None
        self.efforts = np.zeros(len(self.joint_names))
        self.peak_forces, self.robot_forces = np.zeros((2, model.nbody))

    def reset(self, positions: Array | None = None) -> None:
        """Robot and objects go back to their start. Time goes on, so that stamps only ever increase."""
        robot = self.robot
        self.model.body_pos[:] = self._fixed_places
        mujoco.mj_resetData(self.model, self.data)
        start = np.array([robot.profile.posture.get(name, 0.0) for name in self.joint_names])
        start[self._arm] = robot.group().start_positions if positions is None else positions
        self.gripper_controller.reset()
        start[self._fingers] = self._finger_positions(self.gripper_controller.target)
        self.data.qpos[self._position_index] = start
        self.switch(trajectories=True, stream=False)
        self.arm_controller.reset(start[self._arm])
        self.faults.clear()
        self.stopper.reset()
        if self.vehicle:
            self.vehicle.reset()
        self.efforts[:] = 0.0
        mujoco.mj_forward(self.model, self.data)
        self._settle()
        self.peak_forces[:] = 0.0
        self._pass(1_000_000)

    def _finger_positions(self, driven: float) -> Array:
        return np.asarray(driven * self._finger_ratios + self._finger_offsets)

    def _pass(self, duration_ns: int) -> None:
        self.time_ns += duration_ns
        if self.vehicle:
            self.vehicle.time_ns = self.time_ns

    def run_free(self) -> None:
        """Makes the simulation follow the wall clock from now on."""
        self._pass(max(time.time_ns() - self.time_ns, 0))
        self._wall_offset_ns = self.time_ns - time.monotonic_ns()

    @property
    def runs_free(self) -> bool:
        return self._wall_offset_ns is not None

    @contextmanager
    def present(self) -> Iterator[Self]:
        """Locks the simulation. One that runs free first catches up, so that a command takes effect when it came."""
        with self.lock:
            if self._wall_offset_ns is not None:
                behind_ns = time.monotonic_ns() + self._wall_offset_ns - self.time_ns
                # What was missed in a long pause is skipped.
                self._pass(max(behind_ns - _LONGEST_CATCH_UP_NS, 0))
                if behind_ns > 0:
                    self.advance(min(behind_ns, _LONGEST_CATCH_UP_NS))
            yield self

    @property
    def goal_delay(self) -> float:
        return self.faults.goal_delay

    def move_object(self, name: str, distance: float) -> None:
        """Moves an object at once by `distance` metres along the scene's y axis."""
        body = self.model.body(self._objects[name])
        if body.jntnum[0]:
            self.data.joint(body.jntadr[0]).qpos[1] += distance
        else:
            body.pos[1] += distance

    @property
    def motions_begun(self) -> int:
        return self.arm_controller.goals_accepted + self.stream_controller.activations

    @abstractmethod
    def _settle(self) -> None: ...

    @abstractmethod
    def advance(self, duration_ns: int) -> None: ...

    @abstractmethod
    def wrench(self) -> Array:
        """Returns the force (N) and torque (N m) that the surroundings exert on the hand, in the tool's frame."""

    @property
    def positions(self) -> Array:
        return np.asarray(self.data.qpos[self._position_index])

    @property
    def velocities(self) -> Array:
        return np.asarray(self.data.qvel[self._velocity_index])

    def arm_state(self) -> tuple[Array, Array]:
        return self.positions[self._arm], self.velocities[self._arm]

    def finger_state(self) -> tuple[float, float, float]:
        driven = self._fingers[0]
        return float(self.positions[driven]), float(self.velocities[driven]), float(self.efforts[driven])

    def _frame(self, body: int) -> Array:
        return transform(self.data.xpos[body], self.data.xmat[body].reshape(3, 3))

    def object_pose(self, name: str) -> Pose:
        return to_pose(self._frame(self._objects[name]))

    def robot_force(self, name: str) -> float:
        return float(self.robot_forces[self._objects[name]])

    def peak_force(self, name: str) -> float:
        return float(self.peak_forces[self._objects[name]])
