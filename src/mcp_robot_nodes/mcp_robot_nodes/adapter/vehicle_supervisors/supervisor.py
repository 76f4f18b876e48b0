"""The base class of the vehicle supervisors, which also serves for a robot that cannot travel."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from mcp_robot.contracts.calls import StepTwin
from mcp_robot.contracts.recording import Command
from mcp_robot.contracts.stack import TwinTime
from mcp_robot.contracts.violations import Refusal
from mcp_robot.runtime.ending import or_exit
from mcp_robot.safety.authority.ownership import Ownership
from mcp_robot.stack.adapter.supervisor import Supervisor
from mcp_robot.stack.calling import ServiceCaller
from mcp_robot_nodes.adapter.plant import Plant
from mcp_robot_ros.lifecycle import ManagedNode

_ROUND_SECONDS = 0.2


@dataclass(frozen=True)
class AdapterParts:
    """The parts of the adapter that a supervisor may use."""

    node: ManagedNode
    plant: Plant
    ownership: Ownership
    step: ServiceCaller[StepTwin, TwinTime] | None
    record: Callable[[Command], None]
    # This disarms the robot with a reason, unless it is locked out already. It does not block.
    disarm: Callable[[str], None]


class VehicleSupervisor(Supervisor):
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
