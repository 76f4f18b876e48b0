"""Plans straight Cartesian lines of the tool."""

import itertools
from collections.abc import Sequence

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
_LEAST_STEPS = 12
# A larger change of a joint between neighbouring points means a singularity or another branch.
_LARGEST_JOINT_STEP = 0.15


def poses_along(origin: Array, goal: Array, metres: float, radians: float, least: int = 1) -> list[Array]:
    """Returns poses (4, 4) in even steps of at most that size on the straight line, up to the goal."""
    travel, turn = goal[:3, 3] - origin[:3, 3], np.array(rotation_vector(origin[None], goal[None]))
    steps, poses = int(np.ceil(max(norm(travel) / metres, norm(turn) / radians, least))), []
    for along in (step / steps for step in range(1, steps + 1)):
        rotation = rotation_about(turn, along * norm(turn)) if norm(turn) else np.eye(3)
        poses.append(transform(origin[:3, 3] + along * travel, dot(rotation, origin[:3, :3])))
    return poses


def line_ends_early(share: float, length: float) -> Refusal:
    return refusal(
        "no_path",
        f"The arm can follow the straight line for only {share:.0%} of its {length:.3f} m before "
        "a joint limit or a singularity. A way that need not be straight may get there.",
        value=length * share,
        limit=length,
        unit="m",
    )


def straight_line(
    kinematics: Kinematics, clearance: Clearance, start: Array, goals: Sequence[Array], tolerance: float = 0.0
) -> Array:
    """Returns (N, joints) positions that move the tool in even steps along a straight line to each goal in turn.

    It runs from the joint positions `start`. The goals are 4x4 tool poses in the base frame.
    """
    lines = list(itertools.pairwise([kinematics.tool_at(start), *goals]))
    least = -(-_LEAST_STEPS // len(goals))
    poses = [pose for line in lines for pose in poses_along(*line, _METRES_APART, _RADIANS_APART, least)]
    path, steps = [start], len(poses)
    for pose in poses:
        positions = InverseKinematics(kinematics, pose, tolerance).near(path[-1])
        if positions is None or np.abs(positions - path[-1]).max() > _LARGEST_JOINT_STEP:
            raise line_ends_early((len(path) - 1) / steps, sum(norm((end - origin)[:3, 3]) for origin, end in lines))
        path.append(positions)
    for step in (steps, *range(1, steps)):
        if obstruction := clearance.obstruction(path[step], f"At {step / steps:.0%} of the straight line"):
            raise Refusal([obstruction])
    return np.array(path)
