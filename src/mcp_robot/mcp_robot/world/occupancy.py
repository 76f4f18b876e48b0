"""Remembers the points that depth cameras have seen, and that are neither the robot nor the operator's objects.

A point stays until a camera sees through its place, or the object that it lies in is grasped. Nothing that the agent
says removes one.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from mcp_robot.contracts.world import Clutter, SceneObject
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.geometry.shapes import outline
from mcp_robot.model.geometry.transforms import Array, Indices, Mask, vector
from mcp_robot.model.objects.resting import can_roll
from mcp_robot.world.bounding_boxes import enclosing
from mcp_robot.world.point_clouds import NOBODY, owners, standing

_MOST_BOXES, _MOST_BOXES_OF_AN_OBJECT = 200, 24


def within(points: Array, groups: Iterable[Clutter]) -> Mask:
    """Whether each point is in one of the boxes."""
    inside, order = np.zeros(len(points), dtype=bool), points[:, 0].argsort()
    x, y, z = np.ascontiguousarray(points[order].T)
    for lower, upper in np.reshape([number for group in groups for number in group.boxes], (-1, 2, 3)):
        slab = slice(x.searchsorted(lower[0]), x.searchsorted(upper[0], "right"))
        is_within = (lower[1] <= y[slab]) & (y[slab] <= upper[1]) & (lower[2] <= z[slab]) & (z[slab] <= upper[2])
        inside[order[slab][is_within]] = True
    return inside


def _filled(item: SceneObject) -> SceneObject:
    """What is hidden under a round thing is remembered as solid too, so such a thing claims the box around it."""
    if not (item.added_by_agent and can_roll(item)):
        return item
    return item.but(shape="box", size=vector(2 * outline(item).half_extents), mesh=None, wall=None)


class Occupancy:
    """Holds the remembered point cloud, (N, 4) in the base frame, and encloses it in boxes for collision checks.

    The methods' `claims` are the agent's objects that are graspable or whose top was seen, and that are not held.
    """

    def __init__(self, bodies: CollisionModel) -> None:
        self._bodies = bodies
        self._replace(np.empty((0, 4)))

    def _replace(self, cloud: Array) -> None:
        self.cloud = cloud
        self._boxed: tuple[Sequence[SceneObject], tuple[Clutter, ...]] | None = None

    def _claimants(self, cloud: Array, claims: Sequence[SceneObject]) -> Indices:
        parts = [(index, body) for index, item in enumerate(claims) for body in self._bodies.of_object(_filled(item))]
        found = owners(cloud, standing([body for _, body in parts]))
        return np.asarray(np.array([*(index for index, _ in parts), NOBODY])[found])

    def clutter(self, claims: Sequence[SceneObject]) -> tuple[Clutter, ...]:
        """Returns boxes around the points: a group for each claim that has points, and one for the other points."""
        if not len(self.cloud):
            return ()
        if self._boxed is None or self._boxed[0] != claims:
            claimants, groups = self._claimants(self.cloud, claims), []
            for index in np.unique(claimants).tolist():
                name, most = (None, _MOST_BOXES) if index == NOBODY else (claims[index].name, _MOST_BOXES_OF_AN_OBJECT)
                boxes = enclosing(self.cloud[claimants == index], most)
                groups.append(Clutter(under=name, boxes=tuple(boxes.ravel().tolist())))
            self._boxed = claims, tuple(groups)
        return self._boxed[1]

    def restore(self, cloud: Array) -> None:
        self._replace(cloud)

    def keep(self, points: Mask) -> None:
        if not points.all():
            self._replace(self.cloud[points])

    def forget(self, grasped: SceneObject) -> None:
        """Removes the points that belong to a grasped object."""
        self.keep(self._claimants(self.cloud, [grasped]) == NOBODY)

    def lacks(self, cloud: Array, claims: Sequence[SceneObject]) -> Mask:
        """Returns a mask of the points in `cloud` that no box holds yet.

        Adding only these keeps noise from changing the boxes from frame to frame.
        """
        claimants, names = self._claimants(cloud, claims), [item.name for item in claims]
        is_new = np.ones(len(cloud), dtype=bool)
        for group in self.clutter(claims):
            rows = np.flatnonzero(claimants == (names.index(group.under) if group.under else NOBODY))
            is_new[rows] = ~within(cloud[rows, :3], [group])
        return is_new

    def add(self, cloud: Array) -> None:
        if len(cloud):
            self._replace(np.vstack([self.cloud, cloud]))
