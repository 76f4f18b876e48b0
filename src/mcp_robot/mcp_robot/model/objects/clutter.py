"""Bounding boxes around point clouds, through which the tiers know of obstacles that nobody has declared."""

import numpy as np

from mcp_robot.contracts.world import Clutter, Pose, SceneObject, Snapshot
from mcp_robot.model.geometry.transforms import vector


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


def only_what_may_be_entered(snapshot: Snapshot) -> Snapshot:
    """Returns the snapshot with no obstacle but the unseen space that may be entered. A held object is kept."""
    held = tuple(item for item in snapshot.objects if item.name == snapshot.robot.held)
    return with_all_as_obstacles(
        snapshot.but(objects=held, clutter=tuple(g for g in snapshot.clutter if g.may_be_entered))
    )
