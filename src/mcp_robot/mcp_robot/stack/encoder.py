"""Tier 3: force targets."""

from mcp_robot.contracts.calls import Encode
from mcp_robot.contracts.planning import ActionChunks
from mcp_robot.planning.encoder import encode
from mcp_robot.stack import endpoints
from mcp_robot.stack.tier import Tier


class Encoder(Tier[Encode, ActionChunks]):
    name, action = "encoder", endpoints.ENCODE

    def configure(self) -> None:
        self._robot = self.settings.load_robot()

    def compute(self, call: Encode) -> ActionChunks:
        return ActionChunks(chunks=encode(self._robot, call.chunks, call.snapshot))
