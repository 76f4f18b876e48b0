"""Plans straight Cartesian lines of the tool."""

import numpy as np

from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.kernels.planning.ik import rotation_vector
from mcp_robot.model.geometry.deterministic_math import dot, norm
from mcp_robot.model.geometry.transforms import Array, rotation_about, transform
from mcp_robot.model.kinematics import Kinematics
from mcp_robot.planning.motion_planning.clearance import Clearance
from mcp_robot.planning.motion_planning.ik import InverseKinematics

_METRES_APART = 0.004
_RADIANS_APART = 0.02
# A larger change of a joint between neighbouring points means a singularity or another branch.
_LARGEST_JOINT_STEP = 0.15


def straight_line(kinematics: Kinematics, clearance: Clearance, start: Array, goal: Array) -> Array:
    """Returns (N, joints) positions that move the tool in even steps along a straight line.

    It runs from the joint positions `start` to `goal`, a 4x4 tool pose in the base frame.
    """
    origin = kinematics.tool_at(start)
    travel, turn = goal[:3, 3] - origin[:3, 3], np.array(rotation_vector(origin[None], goal[None]))
    length = norm(travel)
    steps = int(np.ceil(max(length / _METRES_APART, norm(turn) / _RADIANS_APART, 12)))
    path = [start]
    for step in range(1, steps + 1):
        along = step / steps
        rotation = rotation_about(turn, along * norm(turn)) if norm(turn) else np.eye(3)
        pose = transform(origin[:3, 3] + along * travel, dot(rotation, origin[:3, :3]))
        positions = InverseKinematics(kinematics, pose).near(path[-1])
        if positions is None or np.abs(positions - path[-1]).max() > _LARGEST_JOINT_STEP:
            raise refusal(
                "no_path",
                f"The arm can follow the straight line for only {(step - 1) / steps:.0%} of its {length:.3f} m before "
                "a joint limit or a singularity. A way that need not be straight may get there.",
                value=length * (step - 1) / steps,
                limit=length,
                unit="m",
            )
        path.append(positions)
    for step in (steps, *range(1, steps)):
        if obstruction := clearance.obstruction(path[step], f"At {step / steps:.0%} of the straight line"):
            raise Refusal([obstruction])
    return np.array(path)
