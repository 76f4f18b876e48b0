"""The ROS parameters of a stack. Every node declares all of them, read-only."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from mcp_robot.contracts.base import Contract
from mcp_robot.model.robot import Robot

Mode = Literal["physics", "kinematic"]


class Settings(Contract):
    robot: str = Field(default="", description="Path of the robot's profile")
    scene: str = Field(default="", description="Path of the scene file")
    home: str = Field(default="", description="Folder of the journal and the emergency stop's latch")
    mode: Mode = Field(default="physics", description="physics or kinematic")
    pace: float = Field(default=1.0, ge=0.0, description="Simulated seconds per second; 0 is as fast as possible")
    view: bool = Field(default=False, description="Whether the twin opens MuJoCo's viewer")
    seed: int = Field(default=0, ge=0, lt=2**63, description="Seed of the planners' random numbers")
    timeout: float = Field(default=2.0, gt=0.0, description="Seconds of silence after which a sensor or node is lost")
    command: str = Field("mcp-robot", description="How the operator runs mcp-robot, for refusals to quote")
    nodes: str = Field(default="", description="The nodes that the manager activates, in order, separated by blanks")
    restarted: bool = Field(default=False, description="The node replaces one that died, so the robot starts disarmed")

    @property
    def wants_realtime(self) -> bool:
        """Faster than that, real-time threads would leave a small machine no time for heartbeats."""
        return 0.0 < self.pace <= 1.0

    def load_robot(self) -> Robot:
        return Robot(Path(self.robot), exact=self.mode == "kinematic")
