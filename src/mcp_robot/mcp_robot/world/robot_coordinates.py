"""The coordinates of a whole robot: those of each of its groups, one after another, in the profile's order."""

from functools import lru_cache

import numpy as np

from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.group import Group
from mcp_robot.model.kinematics import Kinematics
from mcp_robot.model.posture import measured_posture
from mcp_robot.model.robot import RobotModel

_kinematics = lru_cache(maxsize=8)(Kinematics)


def columns_of(group: Group) -> slice:
    """Returns where the group's own coordinates are among the robot's."""
    groups = list(group.robot.groups.values())
    start = sum(earlier.coordinate_count for earlier in groups[: groups.index(group)])
    return slice(start, start + group.coordinate_count)


def positions_in(group: Group, x: Array) -> Array:
    """Returns a view of the positions of the group's joints in the robot's coordinates `x`."""
    return x[columns_of(group)][group.joint_columns]


def robot_coordinates(robot: RobotModel, snapshot: Snapshot) -> Array:
    states = {state.group: state for state in snapshot.states}
    return np.concatenate([group.coordinates_of(states[group.key]) for group in robot.groups.values()])


def others_at(group: Group, x: Array) -> dict[str, float]:
    """Returns the positions of the other groups' joints at the robot's coordinates `x`, by name."""
    joints = dict[str, float]()
    for other in group.others:
        joints |= other.joints_at(positions_in(other, x), other.width_in(x[columns_of(other)]))
    return joints


def kinematics_at(group: Group, x: Array) -> Kinematics:
    """Returns the group's kinematics, with the other groups where the robot's coordinates `x` have them."""
    return _kinematics(group, tuple(measured_posture(group, others_at(group, x)).items()))


def link_pose(robot: RobotModel, link: str, x: Array) -> Array:
    """Returns a link's pose (4, 4) in the base frame, by the kinematics of the group that carries it."""
    group = robot.group_that_carries(link)
    return kinematics_at(group, x).link_pose(link, x[columns_of(group)])
