"""Forward kinematics, Jacobians and dynamics. Pinocchio reads the URDF, and the kernels compute.

A robot's *coordinates* are its arm's joint positions followed by the gripper's width.
"""

from functools import lru_cache
from xml.etree import ElementTree

import numpy as np
import pinocchio as pin

from mcp_robot.contracts.world import RobotState
from mcp_robot.errors import ConfigError
from mcp_robot.kernels import forward_kinematics, rnea
from mcp_robot.model.geometry.deterministic_math import dot, norm
from mcp_robot.model.geometry.transforms import Array, inverse
from mcp_robot.model.robot import RobotModel

# With fewer joints, a tool cannot take every orientation.
FULL_FREEDOM = 6


def coordinates(state: RobotState) -> Array:
    return np.array([*state.positions, state.gripper_width])


def on_grid(values: Array) -> Array:
    """For what Pinocchio has worked out from the URDF's angles, with libm."""
    return np.asarray(np.round(values, 12) + 0.0)


def _rename_namesakes(root: ElementTree.Element) -> dict[str, str]:
    """URDF lets a joint have a link's name, and Pinocchio cannot reduce such a model. Returns each joint's new name."""
    links, names = {link.get("name") for link in root.findall("link")}, {}
    for joint in root.findall("joint"):
        name = joint.get("name", "")
        names[name] = f"{name} (joint)" if name in links else name
        joint.set("name", names[name])
    return names


class Kinematics:
    """`posture` has those of the joints that are not commanded which are not where the profile says."""

    def __init__(self, robot: RobotModel, posture: tuple[tuple[str, float], ...] = ()) -> None:
        self.robot, self._posture = robot, posture
        root = robot.urdf.resolved()
        names = _rename_namesakes(root)
        self._drivers = {names[name]: driver for name, driver in self._find_drivers().items()}
        self.model = self._build_model(root, names)
        self.tool = self.model.getFrameId(robot.arm.tool_frame, pin.FrameType.BODY)
        self.tool_joint: int = self.model.frames[self.tool].parentJoint
        self.tool_offset: Array = on_grid(self.model.frames[self.tool].placement.homogeneous)
        # Pinocchio's joint values are coupling @ coordinates + offset, with a linkage's width straightened first.
        self.coupling = np.zeros((self.model.nv, len(robot.joint_names) + 1))
        self._offset = np.zeros(self.model.nv)
        for name, (column, multiplier, offset) in self._drivers.items():
            row = self.model.joints[self.model.getJointId(name)].idx_v
            self.coupling[row, column], self._offset[row] = multiplier, offset
        self.chain, self.inertias = self._chain(), self._inertias()

    def as_in(self, state: RobotState) -> "Kinematics":
        """With the joints that are not commanded where that state has them."""
        posture = tuple(zip(state.posture_names, state.posture_positions, strict=True))
        return self if posture == self._posture else _in_posture(self.robot, posture)

    def _find_drivers(self) -> dict[str, tuple[int, float, float]]:
        """For each joint that moves: the coordinate that drives it, a multiplier and an offset."""
        robot = self.robot
        leaders = {name: (column, 1.0, 0.0) for column, name in enumerate(robot.joint_names)}
        if robot.gripper:
            leaders[robot.gripper.joint] = len(leaders), 1.0 / robot.stroke.width_per_unit, robot.stroke.at_zero
        followers = {
            name: (column, per_unit * multiplier, start * multiplier + offset)
            for leader, (column, per_unit, start) in leaders.items()
            for name, (multiplier, offset) in robot.urdf.followers_of(leader).items()
        }
        return followers | leaders

    def _build_model(self, root: ElementTree.Element, names: dict[str, str]) -> pin.Model:
        """The robot with every joint that it does not command locked in its posture."""
        try:
            whole = pin.buildModelFromXML(ElementTree.tostring(root, encoding="unicode"))
        except ValueError as error:
            raise ConfigError(f"{self.robot.urdf.path}: {error}") from error
        locked = [name for name in self.robot.urdf.joints if names[name] not in self._drivers]
        posture, positions = np.zeros(whole.nv), self.robot.profile.posture | dict(self._posture)
        for name in locked:
            posture[whole.joints[whole.getJointId(names[name])].idx_v] = positions.get(name, 0.0)
        reference = pin.integrate(whole, pin.neutral(whole), posture)
        return pin.buildReducedModel(whole, sorted(whole.getJointId(names[name]) for name in locked), reference)

    def _chain(self) -> Array:
        model, data, stroke = self.model, self.model.createData(), self.robot.stroke
        pin.computeJointJacobians(model, data, pin.neutral(model))
        rows = np.zeros((model.njoints + 1, forward_kinematics.CHAIN_WIDTH))
        for joint, row in enumerate(rows[1:-1], 1):
            motion = pin.getJointJacobian(model, data, joint, pin.ReferenceFrame.LOCAL).reshape(6, -1)
            slide, turn = motion[:, model.joints[joint].idx_v].reshape(2, 3)
            row[: forward_kinematics.AXIS] = on_grid(model.jointPlacements[joint].homogeneous[:3].T.ravel())
            row[forward_kinematics.AXIS : forward_kinematics.AXIS + 3], row[forward_kinematics.SLIDES] = (
                on_grid(slide + turn),
                norm(turn) < 0.5,
            )
            row[forward_kinematics.PARENT] = model.parents[joint]
            row[forward_kinematics.COORDINATE : forward_kinematics.MAX_WIDTH] = self._drivers[model.names[joint]]
            if stroke.bend and row[forward_kinematics.COORDINATE] == len(self.robot.joint_names):
                row[forward_kinematics.MAX_WIDTH :] = stroke.max_width, *stroke.bend
        rows[-1, : forward_kinematics.AXIS], rows[-1, forward_kinematics.PARENT] = (
            self.tool_offset[:3].T.ravel(),
            self.tool_joint,
        )
        rows[-1, forward_kinematics.SLIDES] = 1.0
        return rows

    def _inertias(self) -> Array:
        """The last row, which is the tool's, is for a payload."""
        rows = [[body.mass, *body.lever, *body.inertia.ravel()] for body in self.model.inertias]
        return on_grid(np.array([*rows, np.zeros(rnea.INERTIA_WIDTH)]))

    def _checked(self, x: Array) -> Array:
        if x.shape[-1] != self.coupling.shape[1]:
            raise ValueError(f"the robot has {self.coupling.shape[1]} coordinates, not {x.shape[-1]}")
        return x

    def configuration(self, x: Array) -> Array:
        """Pinocchio's, for what uses its model."""
        x = np.append(x[:-1], self.robot.stroke.straightened(x[-1]))
        return np.array(pin.integrate(self.model, pin.neutral(self.model), dot(self.coupling, x) + self._offset))

    def joint_frames(self, x: Array) -> Array:
        """Of each of Pinocchio's joints, and then of the tool."""
        forward_kinematics.joint_frames(self.chain, self._checked(x), frames := np.empty((len(self.chain), 4, 4)))
        return frames

    def frames_with_tool_at(self, x: Array, tool: Array) -> Array:
        """The joints' frames, moved as one so that the tool is at a pose. Only those of the hand mean anything."""
        frames = self.joint_frames(x)
        return dot(tool, inverse(frames[-1]), frames)

    def link_pose(self, link: str, x: Array) -> Array:
        frame = self.model.frames[self.model.getFrameId(link, pin.FrameType.BODY)]
        return dot(self.joint_frames(x)[frame.parentJoint], on_grid(frame.placement.homogeneous))

    def tool_pose(self, x: Array) -> Array:
        return np.asarray(self.joint_frames(x)[-1])

    def tool_jacobian(self, x: Array) -> Array:
        """Takes the coordinates' rates to the tool's linear, then angular velocity, along the base's axes."""
        forward_kinematics.jacobian_at(self.chain, self._checked(x), jacobian := np.empty((6, len(x))))
        return jacobian

    def dynamics(self, inertias: Array, x: Array, rates: Array, accelerations: Array) -> Array:
        """For each row of coordinates, a row as kernels/rnea.py lays it out."""
        if not self._checked(x).shape == rates.shape == accelerations.shape:
            raise ValueError("each row of coordinates needs its rates and accelerations")
        results = np.zeros((len(x), rnea.TORQUES + x.shape[1]))
        rnea.inverse_dynamics(self.chain, inertias, x, rates, accelerations, results)
        return results


_in_posture = lru_cache(maxsize=8)(Kinematics)
