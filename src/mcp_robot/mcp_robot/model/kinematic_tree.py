"""The joints that move, each with all the links that are fixed to it, as the tables that the kernels take."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mcp_robot.kernels import rnea
from mcp_robot.kernels.forward_kinematics import AXIS, CHAIN_WIDTH, COORDINATE, MAX_WIDTH, PARENT, SLIDES
from mcp_robot.model.geometry.deterministic_math import dot
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.group import Group


def on_grid(values: Array) -> Array:
    """Rounds away the noise of the URDF's angles, so that a quarter turn is exactly one."""
    return np.asarray(np.round(values, 12) + 0.0)


@dataclass(frozen=True)
class Drive:
    """A joint's position is `multiplier * x[coordinate] + offset`."""

    coordinate: int
    multiplier: float
    offset: float


def _drives(group: Group) -> dict[str, Drive]:
    """Returns the drive of each of the group's joints and of each joint that mimics one, by name."""
    leaders = {name: Drive(column, 1.0, 0.0) for column, name in enumerate(group.joint_names)}
    if hand := group.end_effector:
        leaders[hand.gripper.joint] = Drive(hand.column, 1.0 / hand.stroke.width_per_unit, hand.stroke.at_zero)
    followers = {
        name: Drive(drive.coordinate, drive.multiplier * multiplier, drive.offset * multiplier + offset)
        for leader, drive in leaders.items()
        for name, (multiplier, offset) in group.robot.urdf.followers_of(leader).items()
    }
    return followers | leaders


def combined(parts: list[tuple[float, Array, Array]]) -> list[float]:
    """Returns the combined mass, centre of mass and inertia tensor of rigid parts, by the parallel axis theorem."""
    mass = sum(own for own, _, _ in parts)
    centre = sum((own * place for own, place, _ in parts), np.zeros(3)) / (mass or 1.0)
    tensor = np.zeros((3, 3))
    for own, place, about_its_centre in parts:
        lever = place - centre
        tensor += about_its_centre + own * (dot(lever, lever) * np.eye(3) - np.outer(lever, lever))
    return [mass, *centre, *tensor.ravel()]


class KinematicTree:
    """Joint 0 is the base, and each other joint comes after its parent. `posture` locks the joints that are not driven.

    `links` gives each link's joint, and its pose (4, 4) in that joint's frame. `chain` and `inertias` have a row for
    each joint and a last one for the tool, as kernels/forward_kinematics.py and kernels/rnea.py lay them out.
    """

    def __init__(self, group: Group, posture: Mapping[str, float]) -> None:
        self.group, self._urdf, self._posture, self._drives = group, group.robot.urdf, posture, _drives(group)
        self.joint_names, self.parents, self._rows = [""], [0], [np.zeros(CHAIN_WIDTH)]
        self.links: dict[str, tuple[int, Array]] = {}
        self._masses: list[list[tuple[float, Array, Array]]] = [[]]
        self._add_link(self._urdf.root_link, 0, np.eye(4))
        self.tool_joint, self.tool_offset = self.links[group.tool_frame]
        # The tool is modelled as a prismatic joint that nothing drives. Its row of inertias holds any payload.
        tool = np.zeros(CHAIN_WIDTH)
        tool[:AXIS], tool[PARENT], tool[SLIDES] = self.tool_offset[:3].T.ravel(), self.tool_joint, 1.0
        self.chain = np.array([*self._rows, tool])
        self.inertias = on_grid(np.array([*map(combined, self._masses), np.zeros(rnea.INERTIA_WIDTH)]))
        # coupling[j - 1, c] is the rate of joint j for a unit rate of coordinate c.
        # For a gripper with a linkage, the coordinate is the straightened width: see Stroke.straightened.
        self.coupling = np.zeros((len(self.parents) - 1, group.coordinate_count))
        for row, name in zip(self.coupling, self.joint_names[1:], strict=True):
            row[self._drives[name].coordinate] = self._drives[name].multiplier

    def _add_link(self, link: str, joint: int, pose: Array) -> None:
        urdf, axes = self._urdf, pose[:3, :3]
        mass, centre, tensor = urdf.inertia_of(link)
        self.links[link] = joint, on_grid(pose)
        self._masses[joint].append((mass, dot(axes, centre) + pose[:3, 3], dot(axes, tensor, axes.T)))
        for name, child in urdf.children_of(link):
            if name in self._drives:
                self._add_link(child, self._add_joint(name, joint, dot(pose, urdf.placement(name, 0.0))), np.eye(4))
            else:
                self._add_link(child, joint, dot(pose, urdf.placement(name, self._posture.get(name, 0.0))))

    def _add_joint(self, name: str, parent: int, pose: Array) -> int:
        hand, drive, row = self.group.end_effector, self._drives[name], np.zeros(CHAIN_WIDTH)
        row[:AXIS], row[AXIS : AXIS + 3] = on_grid(pose[:3].T.ravel()), on_grid(self._urdf.axis_of(name))
        row[SLIDES], row[PARENT] = self._urdf.joints[name].unit == "m", parent
        row[COORDINATE:MAX_WIDTH] = drive.coordinate, drive.multiplier, drive.offset
        if hand and hand.stroke.bend and drive.coordinate == hand.column:
            row[MAX_WIDTH:] = hand.max_width, *hand.stroke.bend
        self.joint_names.append(name)
        self.parents.append(parent)
        self._rows.append(row)
        self._masses.append([])
        return len(self.parents) - 1

    def slide_range(self, joint: int) -> tuple[float, float]:
        """The lower and upper limit of a sliding joint, in metres, as the URDF gives them."""
        limits = self._urdf.joints[self.joint_names[joint]]
        return limits.lower, limits.upper
