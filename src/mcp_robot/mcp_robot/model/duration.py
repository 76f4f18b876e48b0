"""Computes how long a chunk takes from its command, ignoring the duration that the chunk itself claims."""

from mcp_robot.contracts.planning import ActionChunk, Trajectory
from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.group_view import seen_by
from mcp_robot.model.prediction import after_grip
from mcp_robot.model.vehicles.route import duration_of


def chunk_duration(
    bodies: CollisionModel, snapshot: Snapshot, action: ActionChunk, trajectory: Trajectory | None
) -> float:
    """Returns the seconds that a well-formed chunk takes from `snapshot`. Fingers stop at what is between them."""
    if trajectory is not None:
        return trajectory.times[-1]
    if action.travel is not None:
        return duration_of(bodies.robot.require_vehicle(), action)
    if action.width is not None:
        bodies, snapshot = seen_by(bodies, snapshot, action.group)
        if bodies.group.suction:
            return bodies.group.suction.seal_time
        stop = after_grip(bodies, snapshot, action.width, action.force).robot.gripper_width
        return round(abs(stop - snapshot.robot.gripper_width) / bodies.group.hand.gripper.speed, 6)
    return action.seconds
