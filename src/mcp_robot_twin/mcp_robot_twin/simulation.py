"""What the two kinds of simulated robot have in common: a MuJoCo state, and its sensors."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Self

import mujoco
import numpy as np

from mcp_robot.contracts.world import Pose
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.description.scene_file import SceneItem
from mcp_robot.model.geometry.transforms import Array, to_pose, transform
from mcp_robot_control.controlled import ControlledArm, ControlledRobot
from mcp_robot_twin.arm import Joints, SimulatedArm
from mcp_robot_twin.faults import Faults
from mcp_robot_twin.model import build_model, object_body
from mcp_robot_twin.vehicles.airframe import Airframe
from mcp_robot_twin.vehicles.body import VehicleBody
from mcp_robot_twin.vehicles.wheels import WheeledBase

_LONGEST_CATCH_UP_NS = 1_000_000_000


class Simulation(ControlledRobot, ABC):
    arms: tuple[SimulatedArm, ...]

    def __init__(self, robot: LoadedRobot, items: Sequence[SceneItem]) -> None:
        super().__init__()
        self.robot = robot
        self.items = solid = [item for item in items if not item.object.keep_out]
        self.model = model = build_model(robot, solid)
        self.data = mujoco.MjData(model)
        self.joints = Joints(model, tuple(robot.urdf.joints))
        self.efforts = np.zeros(len(self.joints.names))
        self.arms = tuple(SimulatedArm(group, model, self.data, self.efforts) for group in robot.arms)
        self._objects = {item.object.name: model.body(object_body(item.object.name)).id for item in solid}
        self.vehicle: VehicleBody | None = Airframe(robot, model, self.data) if robot.rotors else None
        if robot.base:
            self.vehicle = WheeledBase(robot, model, self.data, [item.object for item in items])
        self.faults = Faults(self.arms, self._objects)
        self._fixed_places = model.body_pos.copy()
        self._wall_offset_ns: int | None = None

    def arm(self, name: str | None = None) -> SimulatedArm:
        """Returns the arm of that group, or the first one if `name` is None."""
        settings = self.robot.group(name).arm
        return next(arm for arm in self.arms if arm.group.arm is settings)

    def reset(self, positions: Array | None = None) -> None:
        """Robot and objects go back to their start. Time goes on, so that stamps only ever increase.

        `positions` replace the start of the first arm.
        """
        self.model.body_pos[:] = self._fixed_places
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[self.joints.qpos] = [self.robot.profile.posture.get(name, 0.0) for name in self.joints.names]
        for index, arm in enumerate(self.arms):
            arm.reset(arm.group.start_positions if index or positions is None else positions)
        self.faults.clear()
        if self.vehicle:
            self.vehicle.reset()
        self.efforts[:] = 0.0
        mujoco.mj_forward(self.model, self.data)
        self._settle()
        self._pass(1_000_000)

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

    def goal_delay(self, arm: ControlledArm) -> float:
        return self.faults.goal_delay(arm)

    def move_object(self, name: str, distance: float) -> None:
        """Moves an object at once by `distance` metres along the scene's y axis."""
        body = self.model.body(self._objects[name])
        if body.jntnum[0]:
            self.data.joint(body.jntadr[0]).qpos[1] += distance
        else:
            body.pos[1] += distance

    @abstractmethod
    def _settle(self) -> None:
        """Lets the robot and the objects come to rest after a reset, and forgets the forces so far."""

    @abstractmethod
    def advance(self, duration_ns: int) -> None: ...

    @abstractmethod
    def wrench(self, arm: SimulatedArm) -> Array:
        """Returns the force (N) and torque (N m) that the surroundings exert on the hand, in the tool's frame."""

    @property
    def positions(self) -> Array:
        return np.asarray(self.data.qpos[self.joints.qpos])

    @property
    def velocities(self) -> Array:
        return np.asarray(self.data.qvel[self.joints.dofs])

    def posture(self) -> Array:
        """Returns all that is needed to draw this instant, which is a copy of MuJoCo's `qpos`."""
        return np.array(self.data.qpos)

    def _frame(self, body: int) -> Array:
        return transform(self.data.xpos[body], self.data.xmat[body].reshape(3, 3))

    def object_pose(self, name: str) -> Pose:
        return to_pose(self._frame(self._objects[name]))

    @abstractmethod
    def robot_force(self, name: str) -> float:
        """Returns the newtons with which the robot presses on an object."""

    @abstractmethod
    def peak_force(self, name: str) -> float:
        """Returns the most newtons that any one body has put on an object since the last reset."""
