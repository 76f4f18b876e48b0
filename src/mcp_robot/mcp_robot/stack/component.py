"""A component is all that one node does. Its host connects it to the others, and takes it through its lifecycle."""

import traceback
from collections.abc import Callable
from typing import ClassVar, Protocol

from pydantic import ValidationError

from mcp_robot.contracts.base import Contract
from mcp_robot.contracts.stack import NodeHealth
from mcp_robot.contracts.violations import Refusal, malformed, refusal
from mcp_robot.history.storage import storage_problem
from mcp_robot.stack.calling import ActionCaller, GoalContext, ServiceCaller
from mcp_robot.stack.endpoints import Action, Service, Topic
from mcp_robot.stack.settings import Settings


def as_refusal(error: Exception, node: str, log: Callable[[str], object]) -> Refusal:
    """Turns any exception in that node into a refusal with a code. An unexpected one is logged with its traceback."""
    if isinstance(error, Refusal):
        return error
    if isinstance(error, ValidationError):
        return malformed(error)
    if problem := storage_problem(error):
        return refusal("unavailable", f"{node} {problem}")
    log("".join(traceback.format_exception(error)))
    return refusal("unavailable", f"{node} failed with {type(error).__name__}: {error}")


class Watch(Protocol):
    """Notices the loss of the nodes whose heartbeats come on one topic."""

    def hears(self, name: str) -> bool: ...

    def expect(self, name: str) -> None:
        """Starts a deadline for a node that must be there, but may not have been discovered yet."""


class Host(Protocol):
    """A lifecycle node of ROS, or a place in a `LocalStack`. Nothing is served or published unless it is active."""

    settings: Settings
    state: str

    @property
    def active(self) -> bool: ...

    @property
    def domain(self) -> int:
        """The ROS domain, which tells one real robot from another."""

    def get_name(self) -> str: ...

    def get_namespace(self) -> str: ...

    def warn(self, text: str) -> None: ...

    def refusal_for(self, error: Exception) -> Refusal:
        """Returns `as_refusal` of the error, with this node's name and log."""

    def until_cleanup(self, destroy: Callable[[], object]) -> None:
        """Registers how to undo something that `configure` made."""

    def serve[C: Contract, R: Contract](
        self, service: Service[C, R], handler: Callable[[C], R], inline: bool = False
    ) -> None:
        """Serves `handler` from any thread. An `inline` one is quick, and calls no other node."""

    def serve_action[C: Contract, R: Contract](
        self, action: Action[C, R], handler: Callable[[C, GoalContext], R]
    ) -> None:
        """Serves `handler`, with a thread for each goal."""

    def needs[C: Contract, R: Contract](self, service: Service[C, R], fast: bool = False) -> ServiceCaller[C, R]:
        """Makes a client whose server must exist before this node can become active. A `fast` one is for each tick."""

    def needs_action[C: Contract, R: Contract](self, action: Action[C, R]) -> ActionCaller[C, R]: ...

    def client_of[C: Contract, R: Contract](self, service: Service[C, R]) -> ServiceCaller[C, R]:
        """Makes a client whose server may come later."""

    def action_client_of[C: Contract, R: Contract](self, action: Action[C, R]) -> ActionCaller[C, R]:
        """Makes a client whose server may come later. Its owner must let it `observe` the stack's health."""

    def publisher_of[M: Contract](self, topic: Topic[M]) -> Callable[[M], None]: ...

    def subscribe_to[M: Contract](self, topic: Topic[M], callback: Callable[[M], None], depth: int = 1) -> None:
        """The callback must not block."""

    def watch(self, heartbeats: Topic[NodeHealth], on_lost: Callable[[str], None]) -> Watch:
        """Watches other nodes from `configure` until clean-up. `on_lost` must not block."""

    def was_silent_since(self, moment: float) -> bool:
        """True if the manager may have taken this node for lost since `moment` on the monotonic clock."""

    def disarm(self, reason: str) -> None:
        """Asks the adapter to disarm, and returns once the robot is at rest."""

    def ask_to_disarm(self, reason: str) -> object:
        """Asks the adapter to disarm, without waiting."""


class Component:
    """Subclasses create their endpoints in `__init__`, and override the steps of the lifecycle that they need."""

    name: ClassVar[str]

    def __init__(self, host: Host) -> None:
        self.host, self.settings = host, host.settings

    def configure(self) -> None:
        """Loads what the component works with."""

    def activate(self) -> None:
        """Runs once the servers that it needs are found."""

    def bring_to_rest(self) -> None:
        """Runs on a thread of its own, and is waited for, before the node is deactivated from outside."""
        self.host.disarm(f"the {self.host.get_name()} node was deactivated")

    def deactivate(self) -> None:
        """Asks running work to end. It must not wait."""

    def finish(self) -> None:
        """Waits, as the stack ends, for the work that `deactivate` asked to end."""
