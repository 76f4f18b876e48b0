"""What the gripper carries, as part of the robot's dynamics."""

from mcp_robot.contracts.world import SceneObject, Snapshot
from mcp_robot.model.geometry.deterministic_math import dot
from mcp_robot.model.geometry.shapes import inertia
from mcp_robot.model.geometry.transforms import Array, inverse, to_matrix
from mcp_robot.model.kinematic_tree import combined
from mcp_robot.model.kinematics import Kinematics
from mcp_robot.model.objects.containers import contents_of


def in_tool(snapshot: Snapshot, item: SceneObject) -> Array:
    return dot(inverse(to_matrix(snapshot.robot.tool_pose)), to_matrix(item.pose))


def _mass_of(item: SceneObject, placement: Array) -> tuple[float, Array, Array]:
    axes = placement[:3, :3]
    return item.mass, placement[:3, 3], dot(axes, inertia(item), axes.T)


def with_payload(kinematics: Kinematics, snapshot: Snapshot, held: SceneObject | None) -> Array:
    """Returns the robot's table of inertias, with what the hand carries in the last row, which is the tool's.

    What other groups hold stands still, so it is added to the first row, which is the base's.
    """
    inertias = kinematics.as_in(snapshot.robot).inertias.copy()
    if held is not None:
        mass, centre, tensor = _mass_of(held, in_tool(snapshot, held))
        inertias[-1] = mass, *centre, *tensor.ravel()
        if contents := contents_of(held, snapshot.objects):
            inertias[-1] = combined([_mass_of(item, in_tool(snapshot, item)) for item in (held, *contents)])
    for item in (attachment.object for attachment in snapshot.attachments):
        base = inertias[0, 0], inertias[0, 1:4], inertias[0, 4:].reshape(3, 3)
        inertias[0] = combined([base, _mass_of(item, to_matrix(item.pose))])
    return inertias
