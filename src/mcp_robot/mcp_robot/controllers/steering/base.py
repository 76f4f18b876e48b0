"""The interface between a control loop and the part that it drives."""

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
    """A snapshot that has been prepared for a safety filter."""

    snapshot: Snapshot


class Steering[S: Scenery](ABC):
    part: ClassVar[str]
    # This is the collision that the latest command was heading for, if a rehearsal should refuse it.
    collision: Allowance | None = None

    @staticmethod
    @abstractmethod
    def scenery_of(bodies: CollisionModel, snapshot: Snapshot) -> S:
        """Prepares a snapshot for the filter. This is slow, and may be called on any thread."""

    @abstractmethod
    def __init__(self, bodies: CollisionModel, scenery: S, first: Reading, moving: bool) -> None:
        """Starts from the reading `first`. Raises a Refusal if the part may not be driven from that state."""

    @property
    @abstractmethod
    def scenery(self) -> S: ...

    @abstractmethod
    def see(self, scenery: S) -> None: ...

    @abstractmethod
    def begin(self, interface: Interface) -> None:
        """Prepares for a new controller, which commands through `interface`."""

    @abstractmethod
    def pose_of(self, reading: Reading, tool: Array) -> Array:
        """Returns the 4x4 pose that traces and reports show: the tool's for an arm, or a vehicle's own in the map."""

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
        """Returns the rounded command to send. Call it once for each tick."""
        return self.command.round(_COMMAND_PLACES) + 0.0

    @property
    @abstractmethod
    def is_still(self) -> bool:
        """True if the commanded velocity is zero."""

    @abstractmethod
    def has_arrived(self, reading: Reading) -> bool:
        """True if the reading shows that the robot has caught up with a command that is still."""

    @abstractmethod
    def modelled(self, before: Reading, delay: float) -> Reading:
        """Returns the reading that a robot would give if it followed its commands `delay` seconds late."""
