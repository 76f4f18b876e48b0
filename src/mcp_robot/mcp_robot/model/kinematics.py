"""Forward kinematics and Jacobians, through Pinocchio.

A robot's *coordinates* are its arm's joint positions followed by the gripper's width.
"""

import threading
from functools import cached_property
from xml.etree import ElementTree

import numpy as np
import pinocchio as pin

from mcp_robot.contracts.world import RobotState
from mcp_robot.errors import ConfigError
from mcp_robot.model.robot import Robot
from mcp_robot.model.transforms import Array, inverse

# With fewer joints, a tool cannot take every orientation.
FULL_FREEDOM = 6


def coordinates(state: RobotState) -> Array:
    return np.array([*state.positions, state.gripper_width])


class Kinematics:
    def __init__(self, robot: Robot) -> None:
        self.robot = robot
        self.urdf_text = ElementTree.tostring(robot.urdf.resolved(), encoding="unicode")
        self._drivers = self._find_drivers()
        self.model = self._build_model(floating=False)
        self._workspace = threading.local()
        self.tool = self.model.getFrameId(robot.arm.tool_frame, pin.FrameType.BODY)
        self.tool_joint: int = self.model.frames[self.tool].parentJoint
        self.tool_offset: Array = self.model.frames[self.tool].placement.homogeneous
        # Pinocchio's joint values are coupling @ coordinates + offset.
        self.coupling = np.zeros((self.model.nv, len(robot.joint_names) + 1))
        self._offset = np.zeros(self.model.nv)
        for name, (column, multiplier, offset) in self._drivers.items():
            row = self.model.joints[self.model.getJointId(name)].idx_v
            self.coupling[row, column], self._offset[row] = multiplier, offset
        self._has_continuous_joints = self.model.nq != self.model.nv

    @property
    def data(self) -> pin.Data:
        """Pinocchio's workspace. Each thread has its own."""
        if not hasattr(self._workspace, "data"):
            self._workspace.data = self.model.createData()
        return self._workspace.data

    def _find_drivers(self) -> dict[str, tuple[int, float, float]]:
        """For each joint that moves: the coordinate that drives it, a multiplier and an offset."""
        robot = self.robot
        drivers = {name: (column, 1.0, 0.0) for column, name in enumerate(robot.joint_names)}
        if robot.gripper:
            drivers[robot.gripper.joint] = (
                len(robot.joint_names),
                1.0 / robot.gripper.width_per_unit,
                robot.gripper.closed_position,
            )
        for name, joint in robot.urdf.joints.items():
            if name not in drivers and joint.mimics in drivers:
                column, multiplier, offset = drivers[joint.mimics]
                drivers[name] = (column, multiplier * joint.multiplier, offset * joint.multiplier + joint.offset)
        return drivers

    def _build_model(self, floating: bool) -> pin.Model:
        """The robot with every joint that it does not command locked in the profile's posture."""
        try:
            whole = pin.buildModelFromXML(self.urdf_text, *([pin.JointModelFreeFlyer()] if floating else []))
        except ValueError as error:
            raise ConfigError(f"{self.robot.urdf.path}: {error}") from error
        locked = [name for name in self.robot.urdf.joints if name not in self._drivers]
        posture = np.zeros(whole.nv)
        for name in locked:
            posture[whole.joints[whole.getJointId(name)].idx_v] = self.robot.profile.posture.get(name, 0.0)
        reference = pin.integrate(whole, pin.neutral(whole), posture)
        return pin.buildReducedModel(whole, sorted(whole.getJointId(name) for name in locked), reference)

    @cached_property
    def floating_model(self) -> pin.Model:
        """With a free base in front of the same joints."""
        return self._build_model(floating=True)

    @cached_property
    def _neutral(self) -> Array:
        return np.array(pin.neutral(self.model))

    def configuration(self, x: Array) -> Array:
        """Pinocchio's configuration for one set of coordinates, or for one in each row."""
        values: Array = x @ self.coupling.T + self._offset
        if not self._has_continuous_joints:
            return values
        rows = [pin.integrate(self.model, self._neutral, row) for row in np.atleast_2d(values)]
        return np.array(rows if x.ndim == 2 else rows[0])

    def joint_frames(self, x: Array) -> Array:
        pin.forwardKinematics(self.model, self.data, self.configuration(x))
        return np.array([frame.homogeneous for frame in self.data.oMi.tolist()])

    def frames_with_tool_at(self, x: Array, tool: Array) -> Array:
        """The joints' frames, moved as one so that the tool is at a pose. Only those of the hand mean anything."""
        frames = self.joint_frames(x)
        return tool @ inverse(frames[self.tool_joint] @ self.tool_offset) @ frames

    def tool_pose(self, x: Array) -> Array:
        pin.forwardKinematics(self.model, self.data, self.configuration(x))
        return np.array(pin.updateFramePlacement(self.model, self.data, self.tool).homogeneous)

    def tool_jacobian(self, x: Array) -> Array:
        """Takes the coordinates' rates to the tool's linear, then angular velocity, along the base's axes."""
        jacobian = pin.computeFrameJacobian(
            self.model, self.data, self.configuration(x), self.tool, pin.ReferenceFrame.LOCAL_WORLD_ALIGNED
        )
        return np.asarray(jacobian.reshape(6, -1) @ self.coupling)
