"""Keeps the recent joint positions, to find where the robot was when a frame was taken."""

from collections import deque

import numpy as np

from mcp_robot.contracts.violations import refusal
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.group import Group
from mcp_robot.model.robot import RobotModel
from mcp_robot.stack.sensing import commanded_joints

# This many samples cover ten seconds of a driver at 500 Hz.
_LENGTH = 5000


class JointHistory:
    def __init__(self, robot: RobotModel, longest_gap: float) -> None:
        self._robot, self._longest_gap_ns = robot, longest_gap * 1e9
        names = (name for group in robot.arms for name in commanded_joints(group))
        self._samples = {name: deque[tuple[int, float]](maxlen=_LENGTH) for name in names}

    def note(self, joint: str, stamp_ns: int, position: float) -> None:
        samples = self._samples[joint]
        if not samples or samples[-1][0] < stamp_ns:
            samples.append((stamp_ns, position))

    def _position(self, joint: str, stamp_ns: int) -> float:
        later = None
        for then_ns, position in reversed(self._samples[joint].copy()):
            if then_ns > stamp_ns:
                later = then_ns, position
                continue
            # A gripper may report more slowly than the arm.
            if (later[0] if later and then_ns < stamp_ns else stamp_ns) - then_ns > self._longest_gap_ns:
                break
            step = later[1] - position if later else 0.0
            if self._robot.urdf.joints[joint].is_continuous:
                step = (step + np.pi) % (2 * np.pi) - np.pi
            return position + (step * (stamp_ns - then_ns) / (later[0] - then_ns) if later else 0.0)
        return np.nan

    def _coordinates(self, group: Group, stamp_ns: int) -> Array:
        positions = np.array([self._position(joint, stamp_ns) for joint in commanded_joints(group)])
        if not np.isfinite(positions).all():
            raise refusal("stale_state", "No joint state is known for the time at which the frame was taken.")
        hand = group.end_effector
        width = hand.stroke.width_at(float(positions[hand.column])) if hand else 0.0
        return group.coordinates(positions[group.joint_columns], width)

    def at(self, stamp_ns: int) -> Array:
        """Returns the coordinates of all groups at that time, interpolated between joint states."""
        return np.concatenate([self._coordinates(group, stamp_ns) for group in self._robot.groups.values()])
