"""Bounding boxes around point clouds, through which the tiers know of obstacles that nobody has declared."""

from collections.abc import Iterable

import numpy as np

from mcp_robot.contracts.world import Clutter, Pose, SceneObject, Snapshot
from mcp_robot.model.geometry.transforms import Array, Mask, vector


def boxes_of(clutter: Clutter) -> list[SceneObject]:
    what = f"what is seen of {clutter.under[:16]}" if clutter.under else "something undeclared"
    what = "space that no camera has seen" if clutter.unseen else what
    return [
        SceneObject(
            name="{} at [{:.3f}, {:.3f}, {:.3f}]".format(what, *(middle := vector((lower + upper) / 2))),
            shape="box",
            size=vector(upper - lower),
            pose=Pose(position=middle),
        )
        for lower, upper in np.reshape(clutter.boxes, (-1, 2, 3))
    ]


def with_all_as_obstacles(snapshot: Snapshot) -> Snapshot:
    """Returns the snapshot with all unseen space as an obstacle, even what a certified motion may enter slowly."""
    return snapshot.but(clutter=tuple(group.but(under=None) if group.unseen else group for group in snapshot.clutter))


def with_only_one_claim(snapshot: Snapshot, name: str) -> Snapshot:
    """Returns the snapshot in which what is seen of the agent's other objects is an obstacle to the fingers too.

    They may enter that slowly, but a thing that is partly hidden can be larger than was declared.
    """
    groups = (group if group.unseen or group.under == name else group.but(under=None) for group in snapshot.clutter)
    return snapshot.but(clutter=tuple(groups))


def only_what_may_be_entered(snapshot: Snapshot) -> Snapshot:
    """Returns the snapshot with no obstacle but the unseen space that may be entered. A held object is kept."""
    held = tuple(item for item in snapshot.objects if item.name == snapshot.robot.held)
    return with_all_as_obstacles(
        snapshot.but(objects=held, clutter=tuple(g for g in snapshot.clutter if g.may_be_entered))
    )


def within(points: Array, groups: Iterable[Clutter]) -> Mask:
    """Whether each point is in one of the boxes."""
    inside, order = np.zeros(len(points), dtype=bool), points[:, 0].argsort()
    x, y, z = np.ascontiguousarray(points[order].T)
    for lower, upper in np.reshape([number for group in groups for number in group.boxes], (-1, 2, 3)):
        slab = slice(x.searchsorted(lower[0]), x.searchsorted(upper[0], "right"))
        is_within = (lower[1] <= y[slab]) & (y[slab] <= upper[1]) & (lower[2] <= z[slab]) & (z[slab] <= upper[2])
        inside[order[slab][is_within]] = True
    return inside
