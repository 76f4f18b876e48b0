"""The one loop that carries out a certified command: start, then step and watch, then come to rest and measure."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from mcp_robot.contracts.execution import Outcome
from mcp_robot.contracts.planning import TrajectoryChunk
from mcp_robot.contracts.violations import Code, Refusal, Violation
from mcp_robot.contracts.world import RobotState
from mcp_robot.model.reading import Reading
from mcp_robot.safety.execution.context import ExecutionContext
from mcp_robot.safety.monitors.base import Monitor

type StopMethod = Literal["braked", "held"]

# These end a motion without making it a failure.
_LOCKED_OUT = ("disarmed", "estopped")


class Sample(NamedTuple):
    """A reading, and the seconds into the command by which it is to be judged."""

    time: float
    reading: Reading


class Causes(list[Violation]):
    """All that went wrong with one command, or ended it. Each is listed once."""

    def __init__(self, context: ExecutionContext) -> None:
        super().__init__()
        self._context = context

    def add(self, violations: Iterable[Violation]) -> None:
        self.extend([violation for violation in violations if violation not in self])

    def note(self, error: Exception) -> None:
        self.add(self._context.report_failure(error).violations)

    def has(self, code: Code) -> bool:
        return any(violation.code == code for violation in self)


class Executor(ABC):
    """Carries out one kind of command through a driver. `execute` calls its methods in the order that they stand in."""

    chunk: TrajectoryChunk
    monitors: Sequence[Monitor]
    # This is how the robot was stopped. It is None unless the command was cut short.
    stop_method: StopMethod | None = None
    # While this is false, the command goes on whatever stop is asked for.
    obeys_stops = True

    def __init__(self, context: ExecutionContext, stop: threading.Event) -> None:
        self.context, self.stop, self.causes = context, stop, Causes(context)

    def must_stop(self) -> bool:
        try:
            self.context.require_armed()
        except Refusal as refused:
            self.causes.add(refused.violations)
            return True
        return self.stop.is_set()

    @abstractmethod
    def start(self) -> None:
        """Starts the command. Raises a Refusal only if nothing will move."""

    def engage(self) -> None:  # noqa: B027
        """Does whatever else must come before the first step. From here on, any error brings the robot to rest."""

    @abstractmethod
    def step(self) -> Sample:
        """Lets one tick pass, and reads the sensors."""

    def explain(self, violations: list[Violation], sample: Sample) -> list[Violation]:
        """Adds to what the monitors have found whatever only the driver knows."""
        return violations

    @abstractmethod
    def has_arrived(self, sample: Sample) -> bool:
        """Returns whether the command has run to its end. If it has not, this prepares the next step."""

    @abstractmethod
    def come_to_rest(self, has_arrived: bool) -> None:
        """Brings the robot to rest. Returns once the sensors show rest, and raises an error if they do not."""

    @abstractmethod
    def measure(self, has_arrived: bool) -> RobotState | None:
        """Returns the state at the end, if the sensors give one. Any shortfall from the command goes into `causes`."""

    @property
    @abstractmethod
    def ticks(self) -> int: ...

    @property
    @abstractmethod
    def stamp_ns(self) -> int: ...

    @property
    @abstractmethod
    def tracking_error(self) -> float:
        """The largest distance from the command so far."""


def _watch(executor: Executor, progress: Callable[[float], None]) -> bool:
    """Steps and monitors the command until it ends or must stop. Returns whether it ran to its end."""
    executor.engage()
    while not (executor.obeys_stops and executor.must_stop()):
        sample = executor.step()
        found = [violation for monitor in executor.monitors for violation in monitor.check(*sample)]
        if violations := executor.explain(found, sample):
            # A robot that someone else has stopped cannot follow its command, so that is no fault.
            if not (executor.context.is_taken_over() and executor.must_stop()):
                executor.causes.add(violations)
            return False
        progress(sample.time)
        if executor.has_arrived(sample):
            return True
    return False


def execute(executor: Executor, progress: Callable[[float], None] = lambda _: None) -> Outcome:
    """Carries out a command, and returns once the robot is at rest. It raises a Refusal only if nothing has moved.

    `progress` is told the seconds into the command at each tick.
    """
    executor.start()
    causes, has_arrived, state = executor.causes, False, None
    try:
        progress(0.0)
        has_arrived = _watch(executor, progress)
    except Exception as error:
        causes.note(error)
    stop_tick = None if has_arrived else executor.ticks
    try:
        executor.come_to_rest(has_arrived)
    except Exception as error:
        causes.note(error)
    try:
        state = executor.measure(has_arrived)
    except Refusal as refused:
        causes.note(refused)
    has_failed = any(has_arrived or violation.code not in _LOCKED_OUT for violation in causes)
    return Outcome(
        chunk_id=executor.chunk.chunk_id,
        status="failed" if has_failed else "succeeded" if has_arrived else "stopped",
        violations=tuple(sorted(causes, key=lambda violation: violation.code in _LOCKED_OUT)),
        stamp_ns=executor.stamp_ns,
        state=state,
        tracking_error=round(executor.tracking_error, 6),
        stop_tick=stop_tick,
        stop_method=None if has_arrived else executor.stop_method,
    )
