"""Forward kinematics, Jacobians and dynamics, in the base frame, over the coordinates of a group (see group.py)."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from mcp_robot.contracts.world import RobotState
from mcp_robot.kernels import forward_kinematics, rnea
from mcp_robot.model.geometry.deterministic_math import dot
from mcp_robot.model.geometry.transforms import Array, inverse
from mcp_robot.model.group import Group
from mcp_robot.model.kinematic_tree import KinematicTree

# An arm with fewer joints than this cannot give its tool every orientation.
FULL_FREEDOM = 6


class Kinematics(KinematicTree):
    """The kinematics of a group. `posture` gives the other joints that are not where the group's own has them."""

    def __init__(self, group: Group, posture: tuple[tuple[str, float], ...] = ()) -> None:
        super().__init__(group, group.posture | dict(posture))
        self.robot, self._moved = group.robot, posture

    def as_in(self, state: RobotState) -> "Kinematics":
        """Returns the kinematics with the uncommanded joints at the positions that `state` gives them."""
        return self.in_posture(tuple(zip(state.posture_names, state.posture_positions, strict=True)))

    def in_posture(self, posture: tuple[tuple[str, float], ...]) -> "Kinematics":
        return self if posture == self._moved else _in_posture(self.group, posture)

    def _checked(self, x: Array) -> Array:
        if x.shape[-1] != self.coupling.shape[1]:
            raise ValueError(f"the group has {self.coupling.shape[1]} coordinates, not {x.shape[-1]}")
        return x

    def joint_frames(self, x: Array) -> Array:
        """The poses (joints + 1, 4, 4) of the tree's joints, and then of the tool."""
        forward_kinematics.joint_frames(self.chain, self._checked(x), frames := np.empty((len(self.chain), 4, 4)))
        return frames

    def frames_with_tool_at(self, x: Array, tool: Array) -> Array:
        """Returns the joints' frames, moved rigidly so that the tool is at a pose. Only the hand's are meaningful."""
        frames = self.joint_frames(x)
        return dot(tool, inverse(frames[-1]), frames)

    def link_pose(self, link: str, x: Array) -> Array:
        joint, pose = self.links[link]
        return dot(self.joint_frames(x)[joint], pose)

    def tool_pose(self, x: Array) -> Array:
        return np.asarray(self.joint_frames(x)[-1])

    def tool_at(self, positions: Sequence[float] | Array) -> Array:
        """Returns the tool's pose (4, 4) at those joint positions."""
        return self.tool_pose(self.group.coordinates(positions))

    def tool_jacobian(self, x: Array) -> Array:
        """Returns the geometric Jacobian (6, coordinates): linear, then angular velocity, along the base's axes."""
        forward_kinematics.jacobian_at(self.chain, self._checked(x), jacobian := np.empty((6, len(x))))
        return jacobian

    def dynamics(self, inertias: Array, x: Array, rates: Array, accelerations: Array) -> Array:
        """Runs inverse dynamics (RNEA) on each row of coordinates. kernels/rnea.py gives the layout of the result."""
        if not self._checked(x).shape == rates.shape == accelerations.shape:
            raise ValueError("each row of coordinates needs its rates and accelerations")
        results = np.zeros((len(x), rnea.TORQUES + x.shape[1]))
        rnea.inverse_dynamics(self.chain, inertias, x, rates, accelerations, results)
        return results


_in_posture = lru_cache(maxsize=8)(Kinematics)
