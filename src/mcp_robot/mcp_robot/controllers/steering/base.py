"""What a control loop needs of the part that it drives."""

from abc import ABC, abstractmethod
from typing import ClassVar, Protocol

from mcp_robot.contracts.control import Interface
from mcp_robot.contracts.violations import Violation
from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.reading import Reading
from mcp_robot.safety.filters.arm.stopping_trajectory import Allowance

_COMMAND_PLACES = 12


class Scenery(Protocol):
    """A snapshot, made ready for a filter."""

    snapshot: Snapshot


class Steering[S: Scenery](ABC):
    part: ClassVar[str]
    # What the latest command was heading for, if a rehearsal should refuse that.
    collision: Allowance | None = None

    @staticmethod
    @abstractmethod
    def scenery_of(bodies: CollisionModel, snapshot: Snapshot) -> S:
        """It takes a while, and may be made on any thread."""

    @abstractmethod
    def __init__(self, bodies: CollisionModel, scenery: S, first: Reading, moving: bool) -> None:
        """Raises a Refusal if the part may not be driven from there."""

    @property
    @abstractmethod
    def scenery(self) -> S: ...

    @abstractmethod
    def see(self, scenery: S) -> None: ...

    @abstractmethod
    def begin(self, interface: Interface) -> None:
        """A controller takes its turn."""

    @abstractmethod
    def pose_of(self, reading: Reading, tool: Array) -> Array:
        """The one that traces and reports show."""

    @abstractmethod
    def check(self, time: float, reading: Reading, tool: Array, wrench: Array | None) -> list[Violation]: ...

    @abstractmethod
    def steer(self, commands: Array, causes: set[str]) -> None:
        """Advances one tick, after `check`. A channel that was not set is NaN."""

    @abstractmethod
    def brake(self) -> None: ...

    @property
    @abstractmethod
    def command(self) -> Array: ...

    def send(self) -> Array:
        """Once for each tick."""
        return self.command.round(_COMMAND_PLACES) + 0.0

    @property
    @abstractmethod
    def is_still(self) -> bool:
        """Of the command."""

    @abstractmethod
    def has_arrived(self, reading: Reading) -> bool:
        """At a command that is still."""

    @abstractmethod
    def modelled(self, before: Reading, delay: float) -> Reading:
        """What a robot would report that follows its commands after a delay."""
