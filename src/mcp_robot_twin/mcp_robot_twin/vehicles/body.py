"""The base of the simulated vehicles: a wheeled base or a drone."""

from abc import ABC, abstractmethod
from typing import Any

import mujoco
import numpy as np

from mcp_robot.contracts.base import Floats
from mcp_robot.contracts.calls import Fault, InjectFault
from mcp_robot.contracts.world import Pose, VehicleState
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.model.geometry.transforms import Array, to_pose, vector
from mcp_robot.model.vehicles.map_frame import frame_at, yaw_of
from mcp_robot_twin.model import wxyz

# These faults begin without a motion, unless they have a delay.
_AT_ONCE = ("pilot", "battery", "ignored_mode", "silence", "indoors")


class VehicleBody(ABC):
    """A fault begins `after` seconds into its next motion. `last_command` tells a step that its command has come."""

    def __init__(self, robot: LoadedRobot, model: Any, data: Any) -> None:
        self.robot, self._model, self._data = robot, model, data
        self.body = model.body(robot.profile.base_frame).id
        joint = model.body_jntadr[self.body]
        self._pose = slice(model.jnt_qposadr[joint], model.jnt_qposadr[joint] + 7)
        self._rates = slice(model.jnt_dofadr[joint], model.jnt_dofadr[joint] + 6)
        self.time_ns = self._reset_ns = 0
        self.motions_begun = self.commands_received = 0
        self.last_command: Floats = ()
        self.inject(InjectFault(fault="none"))

    def seconds_at(self, stamp_ns: int) -> float:
        """Returns the seconds from the last reset to a stamp. Counted so, times round alike in each run."""
        return (stamp_ns - self._reset_ns) / 1e9

    @property
    def now(self) -> float:
        return self.seconds_at(self.time_ns)

    def inject(self, call: InjectFault) -> None:
        self.fault = call
        self._fault_begins = self.now if call.fault in _AT_ONCE and not call.after else None

    def begin_motion(self) -> None:
        self.motions_begun += 1
        if self._fault_begins is None:
            self._fault_begins = self.now + self.fault.after

    def suffers(self, fault: Fault) -> bool:
        return self.fault.fault == fault and self._fault_begins is not None and self.now >= self._fault_begins

    @property
    def position(self) -> Array:
        return np.array(self._data.qpos[self._pose][:3])

    @property
    def pose(self) -> Pose:
        w, x, y, z = self._data.qpos[self._pose][3:].tolist()
        return Pose(position=vector(self.position), orientation=(x, y, z, w))

    @property
    def yaw(self) -> float:
        return yaw_of(self.pose)

    @property
    def rotation(self) -> Array:
        mujoco.mju_quat2Mat(rotation := np.empty(9), self._data.qpos[self._pose][3:])
        return rotation.reshape(3, 3)

    @property
    def rates(self) -> tuple[Array, Array]:
        """Its linear velocity in the map (m/s), and its angular velocity about its own axes (rad/s)."""
        return np.array(self._data.qvel[self._rates][:3]), np.array(self._data.qvel[self._rates][3:])

    def put(self, place: Array, velocity: Array) -> None:
        """Sets the state of a twin with no dynamics. `place` and `velocity` are both x, y, z and yaw in the map."""
        self._data.qpos[self._pose] = *place[:3], *wxyz(to_pose(frame_at(place)))
        self._data.qvel[self._rates] = *velocity[:3], 0.0, 0.0, velocity[3]

    def truth(self) -> VehicleState:
        velocity, spin = self.rates
        level = velocity @ frame_at(np.array([0.0, 0.0, 0.0, self.yaw]))[:3, :3]
        return VehicleState(pose=self.pose, velocity=(*vector(level), float((self.rotation @ spin)[2])))

    def reset(self) -> None:
        self.inject(InjectFault(fault="none"))
        self.last_command, self._reset_ns = (), self.time_ns

    @abstractmethod
    def renew(self) -> None:
        """Treats the last command as if it had just come again, which restarts its time-out."""

    @abstractmethod
    def drive(self, wanted: Array, period: float) -> None:
        """Acts before a step of the physics.

        `wanted` is every servo's position, velocity and acceleration: (3, joints).
        """

    @abstractmethod
    def glide(self, period: float) -> None:
        """Moves the vehicle by `period` seconds of its command, in place of the physics."""
