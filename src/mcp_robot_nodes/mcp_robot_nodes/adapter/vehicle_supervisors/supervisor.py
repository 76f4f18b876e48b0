"""The base class of the vehicle supervisors, which also serves for a robot that cannot travel."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from mcp_robot.contracts.calls import StepTwin
from mcp_robot.contracts.execution import Outcome, Redemption
from mcp_robot.contracts.recording import Command
from mcp_robot.contracts.stack import TwinTime
from mcp_robot.contracts.violations import Refusal, Violation, refusal
from mcp_robot.safety.authority.ownership import Ownership
from mcp_robot_nodes.adapter.plant import Plant
from mcp_robot_ros.clients import ServiceClient
from mcp_robot_ros.ending import or_exit
from mcp_robot_ros.lifecycle import ManagedNode

_ROUND_SECONDS = 0.2


@dataclass(frozen=True)
class AdapterParts:
    """The parts of the adapter that a supervisor may use."""

    node: ManagedNode
    plant: Plant
    ownership: Ownership
    step: ServiceClient[StepTwin, TwinTime] | None
    record: Callable[[Command], None]
    # This disarms the robot with a reason, unless it is locked out already. It does not block.
    disarm: Callable[[str], None]


class VehicleSupervisor:
    def __init__(self, adapter: AdapterParts) -> None:
        self._adapter = adapter

    def _keep_watch(self, *duties: Callable[[], None]) -> None:
        """Runs the duties and `secure` periodically in a thread, as not every lock-out passes through this node."""
        node, closed = self._adapter.node, threading.Event()

        def rounds() -> None:
            while not closed.wait(_ROUND_SECONDS):
                for duty in (*duties, self.secure) if node.active else ():
                    with suppress(Refusal):
                        duty()

        node.until_cleanup(closed.set)
        threading.Thread(target=or_exit(rounds), name="keeper", daemon=True).start()

    def travel(self, redemption: Redemption, stop: threading.Event, progress: Callable[[float], None]) -> Outcome:
        """Executes a certified travel chunk. It raises a Refusal only if nothing has moved."""
        raise refusal("unavailable", "This robot cannot travel.")

    def let_stream(self) -> None:
        """Is called once a controller has begun to stream commands."""

    def after_a_stream(self) -> None:
        """Is called after a controller's stream has ended, for any reason but its replacement by another."""

    def heed(self, violations: Iterable[Violation]) -> None:
        """Reacts to the violations that have ended a stream."""

    def take_back(self) -> None:
        """Takes the vehicle back from a stream that has fallen silent, and returns once it is at rest."""

    def secure(self) -> None:
        """Makes the vehicle safe, once the robot is locked out and whatever was running has ended."""

    @contextmanager
    def arming(self) -> Iterator[None]:
        """Wraps the operator's arming of the robot, and may refuse it."""
        yield
