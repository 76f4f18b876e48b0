"""One arm of a simulated robot: its controllers, and where its joints and its tool are in MuJoCo's arrays."""

from typing import Any

import numpy as np

from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.group import Group
from mcp_robot_control.controlled import ControlledArm
from mcp_robot_twin.controller_stopper import ControllerStopper
from mcp_robot_twin.model import TIMESTEP, finger_joints
from mcp_robot_twin.vacuum import Vacuum

_STALL_SECONDS = 0.03


class Joints:
    """Some joints' indices: `servos` among all the robot's joints, `qpos` and `dofs` in MuJoCo's state."""

    def __init__(self, model: Any, names: tuple[str, ...]) -> None:
        self.names = names
        self.servos = np.array([model.actuator(name).id for name in names], dtype=int)
        self.qpos = np.array([model.joint(name).qposadr[0] for name in names], dtype=int)
        self.dofs = np.array([model.joint(name).dofadr[0] for name in names], dtype=int)


class SimulatedArm(ControlledArm):
    """`fingers` has the gripper's driven joint first, and is empty without one. `efforts` are those of all joints."""

    def __init__(self, group: Group, model: Any, data: Any, efforts: Array) -> None:
        super().__init__(group, TIMESTEP, _STALL_SECONDS)
        # It stands in for a driver that may be faster than its own step.
        self.update_rate = max(self.update_rate, round(1 / group.arm.control_period))
        self._qpos, self._qvel, self._efforts = data.qpos, data.qvel, efforts
        followers = finger_joints(group)
        self.joints, self.fingers = Joints(model, group.joint_names), Joints(model, tuple(followers))
        self.finger_ratios, self._finger_offsets = np.reshape([*followers.values()], (-1, 2)).T
        self.tool: int = model.body(group.tool_frame).id
        self.stopper = ControllerStopper(self)
        self.vacuum = Vacuum(group, model, data) if group.suction else None

    def reset(self, positions: Array) -> None:
        """Puts the arm at `positions` with its hand open, and makes its controllers hold it there."""
        self._qpos[self.joints.qpos] = positions
        if self.group.gripper:
            self.gripper_controller.reset()
            self._qpos[self.fingers.qpos] = self.finger_positions(self.gripper_controller.target)
        if self.vacuum:
            self.vacuum.reset()
        self.switch(trajectories=True, stream=False)
        self.trajectory_controller.reset(self.state()[0])
        self.stopper.reset()

    @property
    def goals_begun(self) -> int:
        grips = self.gripper_controller.goals_accepted if self.group.gripper else 0
        return self.motions_begun + grips + (self.vacuum.switchings if self.vacuum else 0)

    def state(self) -> tuple[Array, Array]:
        return self._qpos[self.joints.qpos], self._qvel[self.joints.dofs]

    def finger_state(self) -> tuple[float, float, float]:
        fingers = self.fingers
        return self._qpos.item(fingers.qpos[0]), self._qvel.item(fingers.dofs[0]), self._efforts.item(fingers.servos[0])

    def finger_positions(self, driven: float) -> Array:
        return np.asarray(driven * self.finger_ratios + self._finger_offsets)
