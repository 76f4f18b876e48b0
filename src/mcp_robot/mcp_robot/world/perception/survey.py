"""Applies one depth frame to the world model."""

import numpy as np

from mcp_robot.contracts.world import SceneObject, Snapshot
from mcp_robot.model.geometry.shapes import extent
from mcp_robot.world.perception.confirming import examined
from mcp_robot.world.perception.scan import Scan, held_names
from mcp_robot.world.perception.shadows import update_unseen
from mcp_robot.world.point_clouds import NOBODY, owners
from mcp_robot.world.world_model import WorldModel

# Points this near (m) to the fingers are taken for the robot's, so an object there cannot be judged.
_AT_THE_FINGERS = 0.03
# What is seen this near (m) to an object that the robot has put down may be a part of it.
_AROUND_A_PLACED_OBJECT = 0.02


def is_at_the_fingers(snapshot: Snapshot, item: SceneObject) -> bool:
    offsets = np.abs(np.subtract([state.tool_pose.position for state in snapshot.states], item.pose.position))
    return bool(
        (offsets < [max(extent(item, axis), extent(item, -axis)) + _AT_THE_FINGERS for axis in np.eye(3)])
        .all(axis=1)
        .any()
    )


def _handled(model: WorldModel, snapshot: Snapshot) -> list[SceneObject]:
    """Returns the objects that the hand may have to reach.

    The agent's word is not enough for one of its own objects: a camera must have seen something there.
    """
    seen = {group.under for group in model.occupancy.clutter(model.claims)}
    return [
        item
        for item in snapshot.objects
        if item.name not in held_names(snapshot)
        and (item.name in seen if item.added_by_agent else item.movable or item.is_container)
    ]


def survey(scan: Scan, model: WorldModel, is_complete: bool) -> None:
    """Confirms or corrects the objects in doubt, then updates the obstacles and the unseen space.

    In a scene that is declared complete, obstacles are looked for only while one of the operator's objects is missing.
    """
    objects = {item.name: item for item in scan.snapshot.objects}
    for item in (objects[doubted.name] for doubted in model.in_doubt() if doubted.name in objects):
        if not is_at_the_fingers(scan.snapshot, item):
            objects[item.name] = found = examined(scan, item, model.seen_before_moving(item.name))
            model.correct(found, found.pose != item.pose)
            if found.pose != item.pose:
                scan = Scan(scan.bodies, scan.snapshot.but(objects=tuple(objects.values())), scan.view)
    if is_complete and not model.has_lost_an_object:
        model.occupancy.keep(np.zeros(len(model.occupancy.cloud), dtype=bool))
        return
    news = scan.update(model.occupancy, model.claims)
    if not is_complete:
        placed = [item for item in objects.values() if model.seen_before_moving(item.name) is not None]
        bodies = [(body, body.placement, _AROUND_A_PLACED_OBJECT) for i in placed for body in scan.bodies.of_object(i)]
        news[news] = owners(scan.view.cloud(news), bodies) == NOBODY
        update_unseen(scan, model.unseen, news, _handled(model, scan.snapshot))
