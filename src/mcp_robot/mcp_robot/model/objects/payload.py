"""What the gripper carries, as part of the robot's dynamics."""

from mcp_robot.contracts.world import SceneObject, Snapshot
from mcp_robot.model.geometry.deterministic_math import dot
from mcp_robot.model.geometry.shapes import inertia
from mcp_robot.model.geometry.transforms import Array, inverse, to_matrix
from mcp_robot.model.kinematics import Kinematics


def in_tool(snapshot: Snapshot, item: SceneObject) -> Array:
    return dot(inverse(to_matrix(snapshot.robot.tool_pose)), to_matrix(item.pose))


def with_payload(kinematics: Kinematics, snapshot: Snapshot, held: SceneObject | None) -> Array:
    """Returns the robot's table of inertias, with any held object in the last row, which is the tool's."""
    kinematics = kinematics.as_in(snapshot.robot)
    if held is None:
        return kinematics.inertias
    inertias, placement = kinematics.inertias.copy(), in_tool(snapshot, held)
    axes = placement[:3, :3]
    inertias[-1] = held.mass, *placement[:3, 3], *dot(axes * inertia(held), axes.T).ravel()
    return inertias
