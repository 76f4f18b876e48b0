"""All that the world hears of the robot and its surroundings."""

from typing import Protocol

from mcp_robot.contracts.base import Floats
from mcp_robot.contracts.world import Pose
from mcp_robot.model.group import Group
from mcp_robot.model.reading import Reading
from mcp_robot.stack.sensing import AllSensors
from mcp_robot.stack.world.frames import FrameSource


class Senses(Protocol):
    @property
    def joints(self) -> AllSensors: ...

    @property
    def cameras(self) -> FrameSource: ...

    def read(self, not_before_ns: int) -> tuple[dict[str, Reading], dict[str, Pose]]:
        """Waits for each group's reading and each tracked object's pose. Raises a Refusal if one does not come."""

    def standing_command(self, group: Group, stamp_ns: int) -> Floats:
        """Returns the positions that a real arm's controller commands, or nothing if they are not known."""
