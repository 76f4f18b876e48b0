"""An episode's summary. It is kept as JSON in the file's metadata, where the last such record counts."""

from typing import Literal, Self

from pydantic import Field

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


def wrench_topic(key: str | None) -> str:
    return f"{WRENCH}/{key}" if key else WRENCH


class LaterGroup(Contract):
    """A group that a run commanded after its first. `start_state` is from the start of the run."""

    group: str
    layout: Layout
    start_state: Floats


class Summary(Contract):
    """Times are of the robot's clock, but for `began`. `lost` says why the end of the recording is missing.

    `layout` and `start_state` are of the first group that the run commanded. `group` names it if the robot has several.
    """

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
    group: str | None = Field(default=None, exclude_if=lambda group: group is None)
    later_groups: tuple[LaterGroup, ...] = Field(default=(), exclude_if=lambda groups: not groups)

    @property
    def groups(self) -> tuple[str, ...]:
        return (self.group, *(later.group for later in self.later_groups)) if self.group else ()

    def of_each_group(self) -> list[Self]:
        """Returns, for each group that was commanded, the summary as if the run had commanded no other."""
        alone = self.but(later_groups=())
        return [alone, *(alone.but(**dict(later)) for later in self.later_groups)]

    @property
    def seconds(self) -> float:
        return max(self.end_ns - self.start_ns, 0) / 1e9
