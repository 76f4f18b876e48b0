"""Sorts a depth frame's points into the robot, the operator's objects and the rest, and remembers the rest."""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from mcp_robot.contracts.world import SceneObject, Snapshot
from mcp_robot.kernels.forward_kinematics import AXIS
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.geometry.shapes import top
from mcp_robot.model.geometry.transforms import Array, Mask
from mcp_robot.model.objects.containers import carried_names, contents_of
from mcp_robot.model.objects.payload import in_tool
from mcp_robot.model.posture import measured_posture, posture_of
from mcp_robot.world.occupancy import Occupancy
from mcp_robot.world.perception.view import View
from mcp_robot.world.point_clouds import NOBODY, Placed, owners, standing
from mcp_robot.world.robot_coordinates import columns_of, others_at

# Points within this distance (m) count as the robot's, as covers, cables and a held object stick out of their models.
_AROUND_THE_ROBOT = 0.012
_BEYOND_THE_LINKS, _HAIR = 0.3, 1e-4
# An isolated patch of fewer pixels than this is noise.
_SMALLEST_PATCH = 12
_NEIGHBOURS = np.ones((3, 3), np.uint8)
# The median filter errs most beside an edge. Such a pixel has hardly any neighbour within _ALIKE (m) of its depth.
_ALIKE, _FEWEST_ALIKE = 0.02, 2


def fixed_objects(snapshot: Snapshot) -> list[SceneObject]:
    return [item for item in snapshot.objects if not (item.added_by_agent or item.movable)]


def held_names(snapshot: Snapshot) -> set[str]:
    """Returns the names of what the hands hold, and of what lies in that."""
    return {name for state in snapshot.states if state.held for name in carried_names(snapshot.seen_by(state.group))}


def _as_when_taken(bodies: CollisionModel, snapshot: Snapshot, view: View) -> CollisionModel:
    """Returns a group's model, with the other groups where they were when the frame was taken."""
    group, state = bodies.group, snapshot.seen_by(bodies.group.key).robot
    if joints := others_at(group, view.x):
        posture = measured_posture(group, posture_of(state) | joints)
        state = state.but(posture_names=tuple(posture), posture_positions=tuple(posture.values()))
    return bodies.as_in(state)


def _thinned(cloud: Array, axes: int = 3) -> Array:
    """Downsamples a cloud to the first point in each voxel. A point's voxel is no larger than its tolerance."""
    scale = np.floor(np.log2(cloud[:, 3:]))
    cells = np.floor(cloud[:, :axes] / 2.0**scale).astype(np.int64) % 2**19
    keys = cells @ 2 ** (19 * np.arange(axes)) + (scale[:, 0].astype(np.int64) % 32 << 57)
    return cloud[np.unique(keys, return_index=True)[1]]


def without_specks(pixels: Mask) -> Mask:
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(pixels.astype(np.uint8))
    return np.asarray(pixels & (statistics[:, cv2.CC_STAT_AREA] >= _SMALLEST_PATCH)[labels])


class Scan:
    """One depth frame, with each pixel assigned to the robot, to an object of the operator's, or to neither.

    The methods' `points` are (N, 3) in the base frame. A mask of pixels is (height, width).
    """

    def __init__(self, bodies: CollisionModel, snapshot: Snapshot, view: View) -> None:
        # Each group has its own model, and any one of them has all of the robot's links.
        self.models = [_as_when_taken(bodies.of_group(name), snapshot, view) for name in bodies.robot.groups]
        self.bodies, self.snapshot, self.view, held = self.models[0], snapshot, view, held_names(snapshot)
        movable = [i for i in snapshot.objects if i.movable and not i.added_by_agent and i.name not in held]
        fixed, loose = (
            standing([body for item in items for body in bodies.of_object(item)])
            for items in (fixed_objects(snapshot), movable)
        )
        self.robot_bodies, self._theirs = self._robot(), [*fixed, *loose]
        self._placed = [*fixed, *self.robot_bodies, *loose]
        valid, self._owners = np.isfinite(view.depth), np.full(view.depth.shape, len(self._placed))
        cloud = view.cloud(valid)
        self._owners[valid] = owners(cloud, self._placed)
        self._in_reach = np.zeros_like(valid)
        self._in_reach[valid] = np.square(cloud[:, :3]).sum(axis=1) < self._reach() ** 2
        self._movable = (self._owners >= len(self._placed) - len(loose)) & valid
        self._operators = ((self._owners >= 0) & (self._owners < len(fixed))) | self._movable

    def _robot(self) -> list[Placed]:
        """Returns the robot's links, and whatever each hand holds."""
        placed = list[Placed]()
        for model in self.models:
            seen, bodies = self.snapshot.seen_by(model.group.key), list(model.links if model is self.bodies else ())
            if held := seen.held_object:
                for item in (held, *contents_of(held, seen.objects)):
                    bodies += model.of_object(item, in_tool(seen, item))
            joints = model.kinematics.joint_frames(self.view.x[columns_of(model.group)])
            placed += [(body, joints[body.joint] @ body.placement, _AROUND_THE_ROBOT) for body in bodies]
        return placed

    @property
    def arm_length(self) -> float:
        """The length (m) of the longest chain of joints, from the base to a tool."""
        chains = (model.kinematics.chain[:, AXIS - 3 : AXIS] for model in self.models)
        return max(sum(float(np.linalg.norm(offset)) for offset in chain) for chain in chains)

    def _reach(self) -> float:
        boxes = [(group.arm.workspace.lower, group.arm.workspace.upper) for group in self.bodies.robot.arms]
        return max(self.arm_length, float(np.abs(boxes).max(initial=0.0))) + _BEYOND_THE_LINKS

    @cached_property
    def occupancy(self) -> Mask:
        """The mask of pixels within reach that show neither the robot nor the operator's objects, without noise."""
        depth = np.pad(np.where((self._owners == NOBODY) & self._in_reach, self.view.depth, np.nan), 1, "constant")
        rows, columns = np.nonzero(depth > 0.0)
        around = np.array([depth[rows + down, columns + right] for down in (-1, 0, 1) for right in (-1, 0, 1)])
        supported = np.zeros(depth.shape, dtype=bool)
        supported[rows, columns] = (np.abs(around - depth[rows, columns]) < _ALIKE).sum(axis=0) > _FEWEST_ALIKE
        return without_specks(supported[1:-1, 1:-1])

    @property
    def loose(self) -> Mask:
        """The mask of pixels that show neither the robot nor a fixed object of the operator's."""
        return self.occupancy | without_specks(self._movable)

    @cached_property
    def loose_cloud(self) -> Array:
        return self.view.cloud(self.loose)

    @cached_property
    def not_the_robot(self) -> Mask:
        return self.occupancy | self._operators

    @cached_property
    def _free_until(self) -> Array:
        depth, tolerance = self.view.depth, self.view.tolerance(self.view.depth)
        # Where the table is seen, nothing lies on it, however flat.
        until = np.nan_to_num(np.where(self._operators, depth + tolerance, depth - tolerance))
        return np.asarray(cv2.erode(until, _NEIGHBOURS))

    @cached_property
    def _clear_until(self) -> Array:
        until = np.nan_to_num(self.view.depth - self.view.tolerance(self.view.depth))
        return np.asarray(cv2.erode(until, _NEIGHBOURS))

    def _nearer_than(self, points: Array, limits: Array) -> Mask:
        visible, pixels, depths = self.view.seeing(points)
        nearer = np.zeros(len(points), dtype=bool)
        nearer[visible] = depths < limits[pixels]
        return nearer

    def sees_through(self, points: Array) -> Mask:
        """Returns, for each point, whether the camera sees that nothing undeclared is there."""
        return self._nearer_than(points, self._free_until)

    def sees_past(self, points: Array) -> Mask:
        """Returns, for each point, whether the camera sees that nothing is there, not even an operator's object."""
        return self._nearer_than(points, self._clear_until)

    def has_in_view(self, points: Array) -> Mask:
        return np.isin(np.arange(len(points)), self.view.seeing(points)[0])

    def hides(self, points: Array, pixels: Mask) -> Mask:
        """Returns, for each point, whether it is behind what one of the masked pixels shows."""
        visible, at, depths = self.view.seeing(points)
        hidden = np.zeros(len(points), dtype=bool)
        hidden[visible] = pixels[at] & (depths > self.view.depth[at])
        return hidden

    def knows(self, points: Array) -> Mask:
        """Returns, for each point, whether it is seen to be free or is inside one of the operator's objects."""
        known = self.sees_through(points)
        rest = np.column_stack([points[~known], np.full(np.count_nonzero(~known), _HAIR)])
        known[~known] = owners(rest, self._theirs) != NOBODY
        return known

    def _beneath(self, cloud: Array) -> list[Array]:
        """Returns layers of points that fill the hidden space under a cloud.

        A camera sees only surfaces, so what is hidden under one is taken to be solid, down to its support.
        """
        floor = min((top(item) for item in fixed_objects(self.snapshot)), default=0.0)
        layer, layers = _thinned(cloud[np.argsort(-cloud[:, 2])], axes=2), []
        while len(layer):
            layer = layer - layer[:, 3:] * (0.0, 0.0, 2.0, 0.0)
            layer = layer[(layer[:, 2] > floor) & ~self.sees_through(layer[:, :3])]
            layers.append(layer := layer[owners(layer, self._placed) == NOBODY])
        return layers

    def update(self, memory: Occupancy, claims: Sequence[SceneObject]) -> Mask:
        """Forgets the points that are now seen to be free, and adds new ones. Returns the mask of the new pixels."""
        memory.keep(~self.sees_through(memory.cloud[:, :3]))
        is_new = self.occupancy.copy()
        is_new[self.occupancy] = memory.lacks(self.view.cloud(self.occupancy), claims)
        news = _thinned(self.view.cloud(is_new := without_specks(is_new)))
        memory.add(np.vstack([news, *self._beneath(news)]))
        return is_new
