"""A stopping trajectory cut into a few segments, with the robot placed at the ends of each.

Within a segment every point of the robot moves almost straight. Its distance from the chord, the
*sag*, is at most an eighth of its second derivative, which the joints' travel and reach bound.
"""

import numpy as np

from mcp_robot.kernels import stopping_trajectory
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.geometry.deterministic_math import dot
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.safety.filters.arm.stopping_trajectory import Allowance, StoppingTrajectory, tightest

# The tool keeps to this share of its speed limit. It is more than a twist may ask for, and leaves room for overshoot.
_TOOL_SPEED_SHARE = 0.96


class SweptSegmentCache:
    """Cuts one robot's stopping trajectories into segments, and judges the tool's way along them."""

    def __init__(self, bodies: CollisionModel, gripper_width: float) -> None:
        kinematics, group = bodies.kinematics, bodies.group
        self.kinematics, self.gripper_width = kinematics, gripper_width
        self._coupling = np.abs(kinematics.coupling[:, group.joint_columns])
        self._hand = group.coordinates((), gripper_width)
        self._tool_reach = bodies.reach(kinematics.tool_joint, kinematics.tool_offset[:3, 3], 0.0)
        # [i, j] counts how often the product of two joints' travel enters a second derivative.
        carries = bodies.moves[1:].T
        self.turning = np.ascontiguousarray(2.0 * carries - np.eye(len(carries)))
        inset = group.safety.clearance + dot(self._tool_reach, self._coupling, group.tracking_at_rest)
        self._box = np.array([np.add(group.arm.workspace.lower, inset), np.subtract(group.arm.workspace.upper, inset)])
        self._tool_speed = _TOOL_SPEED_SHARE * group.arm.tool_speed

    def along(self, stopping: StoppingTrajectory) -> "SweptSegments":
        chain = self.kinematics.chain
        travel, joints = (
            np.empty(len(self._coupling)),
            np.empty(((stopping_trajectory.MOST_SEGMENTS + 1) * len(chain), 4, 4)),
        )
        robot = chain, self._coupling, self.turning, self._tool_reach
        segments, sag = stopping_trajectory.place_along(
            *robot, stopping.start, stopping.travel, self._hand, travel, joints
        )
        return SweptSegments(stopping, segments, joints[: (segments + 1) * len(chain)], travel, sag)

    def tool_allowance(self, swept: "SweptSegments") -> Allowance:
        """Returns the share of the speed that keeps the tool within its speed limit and inside the workspace."""
        stopping = swept.stopping
        fastest, free = stopping_trajectory.tool_way(
            swept.joints, swept.segments, stopping.ticks, swept.tool_sag, self._box
        )
        by_speed = Allowance(self._tool_speed * swept.seconds / max(fastest, 1e-12), "tool_speed")
        return (
            by_speed
            if free >= 1.0
            else tightest(by_speed, Allowance(stopping.share_that_stops_within(free), "workspace"))
        )


class SweptSegments:
    """A stop in segments. `joints` holds the chain's frames (4, 4) at each segment's ends, one end after another.

    `travel` is each joint's travel over the whole stop, and `tool_sag` is the tool's sag in metres.
    """

    def __init__(
        self, stopping: StoppingTrajectory, segments: int, joints: Array, travel: Array, tool_sag: float
    ) -> None:
        self.stopping, self.joints, self.travel, self.tool_sag = stopping, joints, travel, tool_sag
        self.segments = segments
        # One segment takes this long at the stop's first velocity.
        self.seconds = stopping.seconds / self.segments
