"""The adapter's way to the robot."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from mcp_robot.contracts.violations import Violation
from mcp_robot.safety.execution.context import ExecutionContext
from mcp_robot.stack.adapter.supervisor import Supervisor
from mcp_robot.stack.sensing import AllSensors, ObjectTracker


class StreamSwitches(Protocol):
    def back(self) -> bool:
        """Gives each arm back to its trajectory controller, or returns False if the robot has stopped itself."""


class Hardware(Protocol):
    """What is done only for a real robot."""

    has_stopped_itself: bool

    def take(self) -> None:
        """Inspects the robot for arming, and raises a Refusal with everything that forbids it."""

    def release(self) -> None:
        """Stops watching the driver and marks the robot as unused. Call it once the robot is disarmed and at rest."""

    def check_the_driver(self, thoroughly: bool) -> None:
        """Disarms the robot if its driver has changed since arming."""

    def anchor(self, causes: Sequence[Violation] = ()) -> None:
        """Sets the command to where the arm stands, for each arm that `causes` name a joint of, or else for all."""


@dataclass(frozen=True)
class Connection:
    """`contexts` has each group's by its name. `hardware` is None in a simulation."""

    sensors: AllSensors
    tracker: ObjectTracker
    contexts: dict[str, ExecutionContext]
    switches: StreamSwitches
    supervisor: Supervisor
    hardware: Hardware | None = None
