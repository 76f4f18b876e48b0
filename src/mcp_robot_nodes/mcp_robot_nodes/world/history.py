"""Keeps the recent joint positions, to find where the robot was when a frame was taken."""

from collections import deque

import numpy as np

from mcp_robot.contracts.violations import refusal
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.group import Group

# This many samples cover ten seconds of a driver at 500 Hz.
_LENGTH = 5000


class JointHistory:
    def __init__(self, group: Group, longest_gap: float) -> None:
        self._group, self._longest_gap_ns = group, longest_gap * 1e9
        names = (*group.joint_names, *([group.gripper.joint] if group.gripper else []))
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
            if self._group.robot.urdf.joints[joint].is_continuous:
                step = (step + np.pi) % (2 * np.pi) - np.pi
            return position + (step * (stamp_ns - then_ns) / (later[0] - then_ns) if later else 0.0)
        return np.nan

    def at(self, stamp_ns: int) -> Array:
        """Returns the robot's coordinates at that time, interpolated between joint states.

        The shape is (joints + 1,): the joint positions in radians or metres, then the gripper's width in metres, which
        is zero without a gripper.
        """
        positions, group = [self._position(joint, stamp_ns) for joint in self._samples], self._group
        if not np.isfinite(positions).all():
            raise refusal("stale_state", "No joint state is known for the time at which the frame was taken.")
        return np.array(
            [*positions[:-1], group.hand.stroke.width_at(positions[-1])] if group.gripper else [*positions, 0.0]
        )
