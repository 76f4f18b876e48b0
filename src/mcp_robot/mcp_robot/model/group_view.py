"""The robot and the world as one group has to see them to move: all else is where it stands, and is in the way."""

from mcp_robot.contracts.violations import refusal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.geometry.transforms import to_pose
from mcp_robot.model.posture import posture_beside, posture_of


def seen_by(bodies: CollisionModel, snapshot: Snapshot, name: str | None) -> tuple[CollisionModel, Snapshot]:
    """Returns the collision model and the snapshot for the group of that name, or for the first if it is None.

    The other groups' joints become part of its posture, and what they hold becomes attachments.
    """
    bodies = bodies.of_group(name)
    group = bodies.group
    if {state.group for state in snapshot.states} != {other.key for other in group.robot.groups.values()}:
        raise refusal("stale_state", f"The snapshot needs one state for each group of the {group.robot.profile.name}.")
    if not snapshot.others:
        return bodies.as_in(snapshot.robot), snapshot
    snapshot = snapshot.seen_by(group.name)
    was, posture = posture_of(snapshot.robot), posture_beside(group, snapshot)
    state = snapshot.robot.but(posture_names=tuple(posture), posture_positions=tuple(posture.values()))
    bodies = bodies.as_in(state)
    # One group can carry another, as a torso carries an arm.
    if any(was.get(joint) != posture.get(joint) for joint in group.robot.urdf.joints_above(group.tool_frame)):
        state = state.but(tool_pose=to_pose(bodies.kinematics.tool_pose(group.coordinates_of(state))))
    return bodies, snapshot.but(robot=state)
