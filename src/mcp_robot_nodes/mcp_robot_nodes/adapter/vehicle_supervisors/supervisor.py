"""The keeper of a robot that stays where it is, and the base of the others."""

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
    """What a keeper may use of the adapter's."""

    node: ManagedNode
    plant: Plant
    ownership: Ownership
    step: ServiceClient[StepTwin, TwinTime] | None
    record: Callable[[Command], None]
    # Unless it is locked out already. It does not block.
    disarm: Callable[[str], None]


class VehicleSupervisor:
    def __init__(self, adapter: AdapterParts) -> None:
        self._adapter = adapter

    def _keep_watch(self, *duties: Callable[[], None]) -> None:
        """There are many ways to be locked out, and not all of them pass this node."""
        node, closed = self._adapter.node, threading.Event()

        def rounds() -> None:
            while not closed.wait(_ROUND_SECONDS):
                for duty in (*duties, self.secure) if node.active else ():
                    with suppress(Refusal):
                        duty()

        node.until_cleanup(closed.set)
        threading.Thread(target=or_exit(rounds), name="keeper", daemon=True).start()

    def travel(self, redemption: Redemption, stop: threading.Event, progress: Callable[[float], None]) -> Outcome:
        """Raises a Refusal only if nothing has moved."""
        raise refusal("unavailable", "This robot cannot travel.")

    def let_stream(self) -> None:
        """A controller's commands have begun."""

    def after_a_stream(self) -> None:
        """However that has ended."""

    def heed(self, violations: Iterable[Violation]) -> None:
        """What has ended a stream."""

    def take_back(self) -> None:
        """From a stream that has fallen silent. Returns once it is at rest."""

    def secure(self) -> None:
        """Once the robot is locked out, and whatever was running has ended."""

    @contextmanager
    def arming(self) -> Iterator[None]:
        """Around the operator's arming, which it may refuse."""
        yield
