"""Signed distances between the robot, what it holds and the objects of one snapshot."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mcp_robot.contracts.violations import Code
from mcp_robot.contracts.world import Snapshot
from mcp_robot.kernels import gjk, support
from mcp_robot.model.collision_model import Body, CollisionModel
from mcp_robot.model.geometry.convex import tables
from mcp_robot.model.geometry.transforms import Array, Indices, Mask
from mcp_robot.model.objects.containers import carried_names, contents_of, sticking_out
from mcp_robot.model.objects.payload import in_tool
from mcp_robot.model.objects.supports import moved
from mcp_robot.model.vehicles.geofence import FENCE, fence_walls

_BASE = np.eye(4)


@dataclass(frozen=True)
class PushedObject:
    """An object that the fingers slide along its support."""

    name: str
    travel: Array


def separation(first: Body, first_frame: Array, second: Body, second_frame: Array) -> tuple[float, Array]:
    """Returns the signed distance in metres by GJK, and the direction from the first body to the second."""
    gap, normal = gjk.separation(*tables([first.shape, second.shape]), np.array([first_frame, second_frame]), 0, 1)
    return gap, np.array(normal)


class Gap:
    """Measures between some bodies that move and some that stand still."""

    def __init__(self, moving: Sequence[Body], standing: Sequence[Body]) -> None:
        self._tables, self._count = tables([body.shape for body in (*moving, *standing)]), len(moving)
        self._frames = np.array([body.placement for body in (*moving, *standing)])
        self._first, self._second = np.indices((len(moving), len(standing))).reshape(2, -1) + np.array(
            [[0], [self._count]]
        )

    def at(self, frames: Sequence[Array], shift: Array | float = 0.0) -> tuple[float, Array]:
        """Returns what `separation` does for the nearest two, with the moving ones at those poses plus a shift (3,)."""
        self._frames[: self._count] = frames
        self._frames[: self._count, :3, 3] += shift
        gjk.distances(*self._tables, self._frames, self._first, self._second, gaps := np.full(len(self._first), np.inf))
        nearest = int(gaps.argmin())
        gap, normal = gjk.separation(*self._tables, self._frames, self._first[nearest], self._second[nearest])
        return gap, np.array(normal)


class CollisionScene:
    """Every pair of bodies that can meet. Pair k is bodies `first[k]` and `second[k]`; the first one moves.

    Left out are the pairs of links that cannot be kept apart, the fixed mount against objects, and a held
    object against the hand that holds it.
    """

    def __init__(self, robot_bodies: CollisionModel, snapshot: Snapshot, push: PushedObject | None = None) -> None:
        robot_bodies = robot_bodies.as_in(snapshot.robot)
        self.robot_bodies, self.kinematics, self.robot = robot_bodies, robot_bodies.kinematics, robot_bodies.robot
        self.group, self.snapshot, self.push = robot_bodies.group, snapshot, push
        self.start = self.group.coordinates_of(snapshot.robot)
        bodies = list(robot_bodies.links)
        if held := snapshot.held_object:
            bodies += robot_bodies.of_object(held, in_tool(snapshot, held))
            if heap := held.is_container and sticking_out(held, contents_of(held, snapshot.objects)):
                bodies += robot_bodies.of_object(heap, in_tool(snapshot, heap))
        carried = carried_names(snapshot)
        bodies += fence_walls(robot_bodies, snapshot, [body for body in bodies if body.joint])
        for item in snapshot.objects:
            if push and item.name == push.name:
                bodies.append(robot_bodies.of_swept_object(item, push.travel))
            elif item.name not in carried:
                bodies += robot_bodies.of_object(item)
        bodies += [body for held_by in snapshot.attachments for body in robot_bodies.of_attachment(held_by)]
        for clutter in (group for group in snapshot.clutter if not group.may_be_entered):
            bodies += [] if clutter.under in carried else robot_bodies.of_clutter(clutter)
        if push:
            arrived = moved(snapshot.find(push.name), push.travel)
            bodies.append(robot_bodies.of_swept_object(arrived, np.zeros(3)))
        self.bodies = bodies
        self.roles = np.array([body.role for body in bodies])
        self.joints = np.array([body.joint for body in bodies])
        self.placements = np.array([body.placement for body in bodies])
        self.shapes, self.points = tables([body.shape for body in bodies])
        self.shapes[:, support.JOINT] = self.joints
        self.shapes[:, support.IN_JOINT :] = self.placements[:, :3].swapaxes(1, 2).reshape(len(bodies), -1)
        self._moving = np.flatnonzero(self.joints)
        self.first, self.second = self._pairs()
        self.everything: Indices = np.arange(len(self.first))
        self.with_object: Mask = self.roles[self.second] == "object"
        self.reach = self._pair_reach()
        # Pairs between the same two names share a key, as a link or a container can be several bodies.
        name_index = np.unique([body.name for body in bodies], return_inverse=True)[1]
        self.name_keys = name_index[self.first] * len(bodies) + name_index[self.second]

    def _pairs(self) -> tuple[Indices, Indices]:
        def each_with_each(firsts: Indices, seconds: Indices) -> Indices:
            return np.column_stack([np.repeat(firsts, len(seconds)), np.tile(seconds, len(firsts))])

        own = [(i, j) if self.joints[i] > self.joints[j] else (j, i) for i, j in self.robot_bodies.self_pairs]
        pairs = np.vstack(
            [
                np.array(own, dtype=np.intp).reshape(-1, 2),
                each_with_each(np.flatnonzero(self.roles == "held"), np.flatnonzero(self.roles == "link")),
                each_with_each(self._moving, np.flatnonzero(self.roles == "object")),
            ]
        )
        if self.push:
            # A pushed object stays ahead of the hand, which therefore need only keep clear of where it arrives.
            # All else keeps clear of its whole way.
            is_pushed = np.array([body.name == self.push.name and body.role == "object" for body in self.bodies])
            is_arrival, is_hand = pairs[:, 1] == len(self.bodies) - 1, self.roles[pairs[:, 0]] == "hand"
            pairs = pairs[~is_pushed[pairs[:, 1]] | (is_arrival == is_hand)]
        return pairs[:, 0], pairs[:, 1]

    def _pair_reach(self) -> Array:
        """Returns `reach` (pairs, coordinates): no distance changes faster than reach @ |rates of the coordinates|."""
        reach = np.array([body.reach for body in self.bodies])
        moves = self.robot_bodies.moves[self.joints]
        # A joint that carries both bodies cannot bring them closer.
        relative = (reach[self.first] + reach[self.second]) * (moves[self.first] ^ moves[self.second])
        coupling = np.abs(self.kinematics.coupling)
        by_coordinate = np.zeros((len(relative), coupling.shape[1]))
        for joint, coordinate in zip(*np.nonzero(coupling), strict=True):
            by_coordinate[:, coordinate] += relative[:, joint] * coupling[joint, coordinate]
        if (hand := self.group.end_effector) and hand.stroke.bend:
            closing = np.array([body.closing for body in self.bodies])
            by_joints = by_coordinate[:, hand.column] * hand.stroke.steepest
            by_coordinate[:, hand.column] = np.minimum(by_joints, closing[self.first] + closing[self.second])
        return by_coordinate

    @property
    def joint_reach(self) -> Array:
        """The columns of `reach` that are for the arm's joints."""
        return self.reach[:, self.group.joint_columns]

    def with_joints(self, positions: Array) -> Array:
        """Returns the coordinates at those joint positions, with the hand as it is at the start."""
        return self.group.coordinates(positions, self.snapshot.robot.gripper_width)

    @property
    def of_the_hand(self) -> Indices:
        """The indices of the pairs between an obstacle and the hand, a finger or the held object."""
        return np.flatnonzero(self.with_object & (self.roles[self.first] != "link"))

    def names(self, pair: int) -> tuple[str, str]:
        return self.bodies[self.first[pair]].name, self.bodies[self.second[pair]].name

    def code_of(self, pair: int) -> Code:
        """Returns the violation code with which a motion is refused if it brings that pair too close."""
        if not self.with_object[pair]:
            return "self_collision"
        body = self.bodies[self.second[pair]]
        return "workspace" if body.name == FENCE and body.object is None else "scene_collision"

    def place(self, x: Array, tool: Array | None = None) -> Array:
        """Returns each body's pose (bodies, 4, 4) at the coordinates `x`.

        If `tool` is given, the hand is moved so that the tool has that pose, and the arm's poses mean nothing.
        """
        joints = self.kinematics.joint_frames(x) if tool is None else self.kinematics.frames_with_tool_at(x, tool)
        # The base stays in place even if the hand was moved, and so do the objects that are fixed to it.
        joints[0] = _BASE
        gjk.place_all(self.shapes, joints, frames := np.empty(self.placements.shape))
        return frames

    def separation(self, frames: Array, pair: int) -> tuple[float, Array]:
        gap, normal = gjk.separation(self.shapes, self.points, frames, self.first[pair], self.second[pair])
        return gap, np.array(normal)

    def distances(self, frames: Array, pairs: Indices, exact_below: Array | float) -> Array:
        """Returns a lower bound on each pair's distance, which is exact wherever it is under `exact_below`."""
        gaps = np.full(len(pairs), exact_below, dtype=float)
        gjk.distances(self.shapes, self.points, frames, self.first[pairs], self.second[pairs], gaps)
        return gaps

    @property
    def tables(self) -> tuple[Array, Array, Array]:
        """The kinematic chain, the shapes and their points, which the kernels that move bodies take first."""
        return self.kinematics.chain, self.shapes, self.points
