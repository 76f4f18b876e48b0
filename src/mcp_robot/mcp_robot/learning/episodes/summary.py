"""An episode's summary. It is kept as JSON in the file's metadata, where the last such record counts."""

from typing import Literal

from mcp_robot.contracts.base import Contract, Floats
from mcp_robot.contracts.recording import Source
from mcp_robot.contracts.violations import Violation
from mcp_robot.learning.labels import Label
from mcp_robot.learning.layout import Layout

FORMAT_VERSION = 1
JOINT_STATES, WRENCH, EVENTS = "/joint_states", "/wrench", "/events"
TRAJECTORIES, SETPOINTS, GRIPS = "/commands/trajectory", "/commands/setpoints", "/commands/grip"

ODOMETRY, TWISTS = "/odometry", "/commands/twist"
EpisodeStatus = Literal["succeeded", "stopped", "failed", "rejected", "interrupted"]


def camera_topic(name: str) -> str:
    return f"/cameras/{name}/compressed"


class Summary(Contract):
    """Times are of the robot's clock, but for `began`. `lost` says why the end of the recording is missing."""

    id: str
    began: str
    source: Source
    mode: str
    layout: Layout
    cameras: tuple[str, ...] = ()
    label: Label
    hindsight: Label | None = None
    status: EpisodeStatus = "interrupted"
    plan_id: str | None = None
    violations: tuple[Violation, ...] = ()
    start_ns: int = 0
    end_ns: int = 0
    start_state: Floats = ()
    lost: str | None = None

    @property
    def seconds(self) -> float:
        return max(self.end_ns - self.start_ns, 0) / 1e9
