"""What `execute` needs of a robot's driver. The nodes give ros2_control, Nav2 and MAVROS, and the twin gives itself."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from mcp_robot.contracts.control import PERIOD
from mcp_robot.contracts.planning import Trajectory
from mcp_robot.contracts.violations import Refusal
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.group import Group
from mcp_robot.model.reading import Reading

# A moving robot is checked once in this many seconds.
TICK = 0.02
# The controller checks nothing unless told to. These back up our own, far tighter, monitor.
_CONTROLLER_TOLERANCE = 0.2
_GOAL_TIME_TOLERANCE = 2.0


class Rejected(Refusal):
    """A goal was not taken, so the controller goes on with whatever it was doing."""


class Withheld(Rejected):
    """The goal was not sent, as it could no longer have arrived in time."""


@dataclass(frozen=True)
class Takeover:
    """How a goal replaces a running one. It begins at `stamp_ns`, and copies that one until `deadline_ns`.

    Both are of the driver's clock. By our monotonic one, it must leave by `send_by`, and it has surely been in time
    if its acceptance is heard by `answer_by`. The defaults are for lockstep, where nothing is late.
    """

    stamp_ns: int = 0
    deadline_ns: int = 0
    send_by: float = math.inf
    answer_by: float = math.inf
    path_tolerance: Array | None = None


AT_ONCE = Takeover()


def tolerances_for(group: Group, takeover: Takeover) -> tuple[Array, Array, float]:
    """Returns a goal's path and goal tolerances, each (joints,) in rad or m, and its time tolerance in seconds."""
    if takeover.path_tolerance is not None:
        # Until the arm has arrived, a cancel must still be able to set the command to where it stands.
        return takeover.path_tolerance, group.tracking_at_rest, _GOAL_TIME_TOLERANCE
    # A drive that is behind by its delay is that far from its command at full speed.
    limits = _CONTROLLER_TOLERANCE + group.velocity * (group.arm.delay if group.robot.on_hardware else 0.0)
    return limits, limits, _GOAL_TIME_TOLERANCE


class ControllerFeedback(NamedTuple):
    """At `stamp_ns` of its own clock, a trajectory controller was `seconds` along, and measured those positions."""

    stamp_ns: int
    seconds: float
    positions: dict[str, float]


class SensorSource(Protocol):
    @property
    def stamp_ns(self) -> int:
        """The stamp of the newest reading, however old that is."""

    def read(self, not_before_ns: int = 0) -> Reading:
        """Waits for a reading that is at least that new. Raises a Refusal if none comes."""


class ControllerGoal(Protocol):
    """A command that a controller has accepted."""

    # The acceptance was heard at this time of the monotonic clock, and this many seconds after the goal had left.
    accepted_at: float
    round_trip: float

    @property
    def has_ended(self) -> bool: ...

    def abandoned(self) -> str | None:
        """Returns why the trajectory controller aborted the goal, or None if it has not."""

    def came_in_time(self, takeover: Takeover) -> bool:
        """Returns whether the controller had the goal before the takeover's deadline."""

    def cancel(self) -> None:
        """Cancels the goal without waiting. The controller then holds the joints where they are measured to be."""

    def cancel_and_wait(self, timeout: float) -> None:
        """Returns once the controller has the request, so that what is sent next comes after it."""


class ControllerDriver(Protocol):
    """The controllers of an arm and its gripper. Each method raises `Rejected` if the controller goes on as it was."""

    def follow(
        self,
        trajectory: Trajectory,
        takeover: Takeover = AT_ONCE,
        on_feedback: Callable[[ControllerFeedback], None] | None = None,
        on_overdue: Callable[[], None] | None = None,
    ) -> ControllerGoal:
        """Sends a trajectory. `on_overdue` is called if the takeover's deadline passes while the goal is on its way."""

    def grip(self, width: float, force: float, squeezes: bool = False) -> ControllerGoal:
        """Moves the fingers to `width` metres, with `force` newtons on each pad.

        `squeezes` says that they are to stop on something and keep pressing.
        """

    def switch_vacuum(self, on: bool) -> None:
        """Switches a suction cup's valve. Only the cup's sensor says what that has done."""


class VehicleCommands(Protocol):
    """The driver of a base or a drone. A command is laid out as in filters/vehicle/motion_models.py."""

    # These are the stamp of the newest reading, and the number of ticks since `read_at_rest`.
    stamp_ns: int
    ticks: int

    def read_at_rest(self, not_before_ns: int) -> Reading:
        """Returns the first reading of a new motion. Raises a Refusal if the vehicle is moving."""

    def open(self) -> None:
        """Raises a Refusal if nothing listens to the commands. It sends none."""

    def begin(self, command: Array, must_stop: Callable[[], bool]) -> None:
        """Does all that the vehicle needs before it follows commands. `command` keeps it still."""

    def send(self, command: Array, seconds: float = PERIOD) -> None: ...

    def keep_pace(self) -> None:
        """Waits for the end of a tick."""

    def read(self) -> Reading: ...

    def await_rest(self, command: Array | None, seconds: float) -> None:
        """Repeats the command until the vehicle rests, which may take `seconds` besides the time for settling."""

    def hold(self) -> None:
        """Sends nothing more, and waits until the vehicle has stopped by itself."""

    def close(self) -> None:
        """Hands the vehicle back, once it is at rest."""

    def record(self) -> None:
        """Passes on to the recorder whatever was sent and is not recorded yet."""
