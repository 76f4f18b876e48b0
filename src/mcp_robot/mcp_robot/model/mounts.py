"""Where a camera or a marker is: on which link, and at what pose in it."""

from mcp_robot.contracts.world import IDENTITY, Pose
from mcp_robot.model.geometry.transforms import Array, to_matrix, transform
from mcp_robot.model.group import Group
from mcp_robot.model.parts.cameras import Camera, Marker


def mount_of(group: Group, part: Camera | Marker) -> tuple[str, Array]:
    link = part.link or (group.robot.profile.base_frame if isinstance(part, Camera) else group.tool_frame)
    if isinstance(part, Camera) and part.look_at:
        return link, transform(part.position, part.axes_towards(part.look_at))
    return link, to_matrix(Pose(position=part.position, orientation=part.orientation or IDENTITY))
