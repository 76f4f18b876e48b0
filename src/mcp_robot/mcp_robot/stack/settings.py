"""The ROS parameters of a stack. Every node declares all of them, read-only."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from mcp_robot.contracts.base import Contract
from mcp_robot.description.robot_loader import LoadedRobot

Mode = Literal["physics", "kinematic", "hardware"]
Planner = Literal["built-in", "moveit"]

_LEAST_PATIENCE = 1.0
_read_ahead: dict["Settings", LoadedRobot] = {}


class Settings(Contract):
    robot: str = Field(default="", description="Path of the robot's profile")
    driver: str = Field(default="", description="Path of a driver's file, whose settings replace the profile's")
    scene: str = Field(default="", description="Path of the scene file")
    home: str = Field(default="", description="Folder of the journal and the emergency stop's latch")
    mode: Mode = Field(default="physics", description="physics, kinematic or hardware")
    planner: Planner = Field(default="built-in", description="What searches for paths: built-in or moveit")
    prefix: str = Field(default="", description="Put before each name of a topic, action or service in the profile")
    pace: float = Field(default=1.0, ge=0.0, description="Simulated seconds per second; 0 is as fast as possible")
    view: bool = Field(default=False, description="Whether the twin opens MuJoCo's viewer")
    seed: int = Field(default=0, ge=0, lt=2**63, description="Seed of the planners' random numbers")
    timeout: float = Field(default=2.0, gt=0.0, description="Seconds of silence after which a sensor or node is lost")
    disk_limit: float = Field(default=10.0, ge=0.0, description="Gigabytes of episodes; at 0 none is recorded")
    journal_limit: float = Field(default=10.0, gt=0.0, description="Gigabytes of journal, at which no run is admitted")
    record_cameras: bool = Field(default=False, description="Whether episodes hold the cameras' pictures")
    approve_all: bool = Field(default=False, description="Whether every motion needs a person's yes")
    approve_above_speed: float = Field(default=0.0, ge=0.0, description="m/s above which one does; 0 is never")
    approve_above_force: float = Field(default=0.0, ge=0.0, description="Newtons above which one does; 0 is never")
    approval_timeout: float = Field(default=120.0, gt=0.0, description="Seconds after which silence is a no")
    approver: Literal["anyone", "operator"] = Field(default="anyone", description="With operator, no client is asked")
    command: str = Field(default="mcp-robot", description="How the operator runs mcp-robot, for refusals to quote")
    nodes: str = Field(default="", description="The nodes that the manager activates, in order, separated by blanks")
    measuring: bool = Field(default=False, description="The arm may follow loosely, and margins are as much wider")
    restarted: bool = Field(default=False, description="The node replaces one that died, so the robot starts disarmed")

    @property
    def on_hardware(self) -> bool:
        return self.mode == "hardware"

    @property
    def identity(self) -> dict[str, str]:
        """The settings by which the operator can tell this stack from others."""
        return self.model_dump(include={"robot", "mode", "home", "command"})

    @property
    def has_own_driver(self) -> bool:
        return "driver" in self.nodes.split()

    @property
    def asks_approval(self) -> bool:
        return bool(self.approve_all or self.approve_above_speed or self.approve_above_force)

    @property
    def response_timeout(self) -> float:
        """Seconds to wait for an answer that takes work. A silent node is noticed sooner, by its heartbeats."""
        return max(self.timeout, _LEAST_PATIENCE)

    @property
    def wants_realtime(self) -> bool:
        """True up to a pace of 1. Any faster, real-time threads would leave a small machine no time for heartbeats."""
        return 0.0 < self.pace <= 1.0

    def read_ahead(self) -> LoadedRobot:
        """Loads the robot now, for the next `load_robot` with these very settings in this process or a fork of it."""
        robot = _read_ahead[self] = self.load_robot()
        return robot

    def load_robot(self) -> LoadedRobot:
        return _read_ahead.pop(self, None) or LoadedRobot(
            Path(self.robot),
            exact=self.mode == "kinematic",
            latency=self.timeout if self.on_hardware else 0.0,
            driver=Path(self.driver) if self.driver else None,
            measuring=self.measuring,
        )
