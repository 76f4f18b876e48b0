"""Where a camera or a marker is: on which link, and at what pose in it."""

from mcp_robot.contracts.world import IDENTITY, Pose
from mcp_robot.model.geometry.transforms import Array, to_matrix, transform
from mcp_robot.model.parts.cameras import Camera, Marker
from mcp_robot.model.robot import RobotModel


def mount_of(robot: RobotModel, part: Camera | Marker) -> tuple[str, Array]:
    """A part that names no link is on the base if it is a camera, and on the first arm's tool if it is a marker."""
    link = part.link or (robot.profile.base_frame if isinstance(part, Camera) else robot.group().tool_frame)
    if isinstance(part, Camera) and part.look_at:
        return link, transform(part.position, part.axes_towards(part.look_at))
    return link, to_matrix(Pose(position=part.position, orientation=part.orientation or IDENTITY))
