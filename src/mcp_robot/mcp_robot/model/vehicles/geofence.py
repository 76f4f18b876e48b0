"""The geofence of a mobile robot, as walls that its arm and what it holds must keep clear of."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mcp_robot.contracts.world import SceneObject, Snapshot
from mcp_robot.kernels.forward_kinematics import AXIS, SLIDES
from mcp_robot.model.collision_model import Body, CollisionModel
from mcp_robot.model.geometry.deterministic_math import dot, norm
from mcp_robot.model.geometry.transforms import UP, inverse, rotation_about, to_pose, transform
from mcp_robot.model.vehicles.map_frame import place_of

FENCE = "the fence"


def fence_walls(bodies: CollisionModel, snapshot: Snapshot, moving: Sequence[Body]) -> list[Body]:
    """Returns the geofence's walls that the `moving` bodies could reach, in the base frame.

    Where a body is beyond the fence already, the wall stands just outside it. So it can come back, and go no further.
    """
    vehicle, state = bodies.robot.vehicle, snapshot.robot.vehicle
    if not (vehicle and state and moving):
        return []
    place, frames = place_of(state), bodies.kinematics.joint_frames(bodies.group.coordinates_of(snapshot.robot))
    to_base, walls = inverse(transform(np.zeros(3), rotation_about(UP, float(place[3])))), []
    reach = 1.0 + max(_furthest(bodies, body) for body in moving)
    for axis in (0, 1):
        for sign, corner in ((-1.0, vehicle.fence.lower), (1.0, vehicle.fence.upper)):
            if (distance := sign * (corner[axis] - float(place[axis]))) > reach:
                continue
            outwards = sign * to_base[:3, axis]
            extent = max(float(dot(body.corners(frames), outwards).max()) for body in moving)
            distance = distance if extent < distance else extent + bodies.robot.safety.clearance / 2
            pose = to_pose(transform(outwards * (distance + reach), to_base[:3, :3]))
            wall = SceneObject(name=FENCE, shape="box", size=(2 * reach,) * 3, pose=pose, keep_out=True)
            # A body with no `object` may not be touched or rested on.
            walls += [replace(body, object=None) for body in bodies.of_object(wall)]
    return walls


def _furthest(bodies: CollisionModel, body: Body) -> float:
    """Returns a bound on how far any point of a body can be from the base, in any posture."""
    tree, joint, distance = bodies.kinematics, body.joint, norm(body.placement[:3, 3]) + body.radius
    while joint:
        row = tree.chain[joint]
        travel = max(map(abs, tree.slide_range(joint))) if row[SLIDES] else 0.0
        distance, joint = distance + norm(row[AXIS - 3 : AXIS]) + travel, tree.parents[joint]
    return float(distance)
