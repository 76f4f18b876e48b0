"""Looks after a vehicle for the adapter, during its motions and between them."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from mcp_robot.contracts.execution import Outcome, Redemption
from mcp_robot.contracts.violations import Violation, refusal


class Supervisor:
    """This base class serves for a robot that cannot travel."""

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
