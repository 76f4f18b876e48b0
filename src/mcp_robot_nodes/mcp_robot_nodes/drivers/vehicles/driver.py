"""Sends the safety filter's commands to a vehicle, and in simulation steps the clock. It is not thread-safe."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from mcp_robot.contracts.base import Floats
from mcp_robot.contracts.calls import StepTwin
from mcp_robot.contracts.control import PERIOD
from mcp_robot.contracts.planning import Trajectory
from mcp_robot.contracts.recording import Command
from mcp_robot.contracts.stack import TwinTime
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.reading import Reading
from mcp_robot.model.robot import RobotModel
from mcp_robot.model.vehicles.standstill import still_travelling
from mcp_robot.runtime.deadlines import Deadline, wait_until
from mcp_robot.safety.execution.drivers import TICK
from mcp_robot.safety.monitors.rest import Settling
from mcp_robot.stack.calling import ServiceCaller
from mcp_robot_nodes.drivers.vehicles.odometry import VehicleSensors
from mcp_robot_ros.latest import Latest
from mcp_robot_ros.lifecycle import ManagedNode

if TYPE_CHECKING:
    from mcp_robot_nodes.drivers.sensors import Sensors

_RECORDED_TOGETHER = 10
_TWIST = ("linear_x", "linear_y", "linear_z", "angular_z")


class VehicleDriver(ABC):
    """The base class of vehicle drivers. `step` is None on hardware. With no `record`, commands are not recorded."""

    def __init__(
        self,
        node: ManagedNode,
        robot: RobotModel,
        sensors: "Sensors",
        step: ServiceCaller[StepTwin, TwinTime] | None,
        record: Callable[[Command], None] | None,
    ) -> None:
        self._node, self._robot, self._vehicle = node, robot, robot.require_vehicle()
        self._sensors, self._step, self._record = sensors, step, record
        self._unrecorded: list[tuple[int, Floats]] = []
        self._opened_at = self._due = time.monotonic()
        self.stamp_ns, self.ticks, self._sent_at = 0, 0, 0.0
        # This is the twist that a simulated navigator has sent in the latest step.
        self.navigation: Floats = ()
        ros_type, topic = self._output()
        # This is not a lifecycle publisher, which would drop the braking of a node that is being deactivated.
        self._commands = node.create_publisher(ros_type, node.of_driver(topic), 1)
        node.until_cleanup(lambda: node.destroy_publisher(self._commands))

    @staticmethod
    @abstractmethod
    def sensors_of(node: ManagedNode, robot: RobotModel, latest: Latest) -> VehicleSensors: ...

    @abstractmethod
    def _output(self) -> tuple[Any, str]:
        """Returns the message type and the topic of the commands."""

    @abstractmethod
    def _message(self, command: Array) -> tuple[Any, Floats]:
        """Returns a command's ROS message, and the values by which the twin recognises that it has arrived."""

    def read(self) -> Reading:
        reading = self._sensors.read(self.stamp_ns) if self._step else self._sensors.read_now()
        self.stamp_ns = reading.stamp_ns
        return reading

    def catch_up(self, not_before_ns: int = 0) -> Reading:
        """Takes a reading and resets the timing. Call it before each use, as another node may have had the vehicle."""
        reading = self._sensors.read(max(not_before_ns, self.stamp_ns if self._step else 0))
        self._opened_at = self._due = time.monotonic()
        self.stamp_ns, self.ticks, self._sent_at = reading.stamp_ns, 0, 0.0
        return reading

    def read_at_rest(self, not_before_ns: int) -> Reading:
        if travelling := still_travelling(self._robot, (reading := self.catch_up(not_before_ns)).vehicle):
            raise Refusal(travelling)
        return reading

    def open(self) -> None:
        """Waits until something subscribes to the commands. It sends nothing."""
        if not wait_until(lambda: self._commands.get_subscription_count() > 0, self._node.settings.response_timeout):
            raise refusal("unavailable", f"Nothing listens on {self._commands.topic_name}.")

    @abstractmethod
    def begin(self, command: Array, must_stop: Callable[[], bool]) -> None:
        """Does all that the vehicle needs before it follows commands. `command` keeps it still."""

    @abstractmethod
    def close(self) -> None:
        """Ends a motion. Call it once the command has come back to rest."""

    def _require_awake(self) -> None:
        if self._node.was_silent_since(self._opened_at):
            name = self._node.get_name()
            raise refusal("not_permitted", f"The {name} node was silent for too long, so it sends nothing more.")

    def _pass(self, command: Array | None, seconds: float) -> None:
        message, known_by = (None, ()) if command is None else self._message(command)
        response_timeout = self._node.settings.response_timeout
        step, deadline = StepTwin(duration_ns=round(seconds * 1e9), streamed=known_by), Deadline(response_timeout)
        while True:
            self._require_awake()
            if message is not None:
                self._commands.publish(message)
            if self._step is None:
                return
            if (stepped := self._step(step, 2 * response_timeout)).stamp_ns > self.stamp_ns:
                self.stamp_ns, self.navigation = stepped.stamp_ns, stepped.navigation
                return
            if deadline.has_passed:
                raise refusal("unavailable", f"The commands on {self._commands.topic_name} do not arrive.")

    def _require_an_unbroken_stream(self) -> None:
        now, limit = time.monotonic(), self._vehicle.command_timeout
        if self._step is None and (gap := now - (self._sent_at or now)) > limit:
            message = f"No command could be sent for {gap:.2f} s, so it stops by itself, and none follows."
            raise refusal("unavailable", message, value=gap, limit=limit, unit="s")

    def send(self, command: Array, seconds: float = PERIOD) -> None:
        """Sends one command. A simulated robot has followed it for `seconds` by the time that this returns."""
        self._require_an_unbroken_stream()
        self._sent_at = time.monotonic()
        self._unrecorded.append((self.stamp_ns, tuple(command[:4].tolist())))
        self._pass(command, seconds)
        if len(self._unrecorded) >= _RECORDED_TOGETHER:
            self.record()

    def record(self) -> None:
        sent, self._unrecorded = self._unrecorded, []
        if sent and self._record:
            first_ns, velocities = sent[0][0], tuple(value for _, values in sent for value in values)
            times = tuple((stamp_ns - first_ns) / 1e9 for stamp_ns, _ in sent)
            twists = Trajectory(joint_names=_TWIST, times=times, positions=(), velocities=velocities)
            self._record(Command(kind="twists", sent_ns=first_ns, start_ns=first_ns, trajectory=twists))

    def keep_pace(self) -> None:
        """Waits for the end of a tick. Time that was lost is not made up in a burst."""
        settings, self.ticks = self._node.settings, self.ticks + 1
        if settings.pace and settings.mode != "kinematic":
            self._due = max(self._due + TICK / settings.pace, time.monotonic() - TICK / 4)
            time.sleep(max(self._due - time.monotonic(), 0.0))

    def wait(self, command: Array | None, seconds: float, until: Callable[[Reading], bool] = lambda _: False) -> bool:
        """Waits up to `seconds` for `until` to hold, and returns whether it did. Any command is repeated meanwhile."""
        for _ in range(round(seconds / TICK)):
            self._pass(command, TICK)
            self.keep_pace()
            if until(self.read()):
                return True
        return False

    def await_rest(self, command: Array | None, seconds: float = 0.0) -> None:
        """Waits until the vehicle is at rest. Raises a Refusal if that takes over `seconds` plus the settling time."""
        settling, due = Settling(self._robot), self.ticks + seconds / TICK
        self.wait(command, self._vehicle.max_duration, lambda now: settling.has_settled(now, (self.ticks - due) * TICK))

    @property
    def _seconds_to_stop(self) -> float:
        vehicle = self._vehicle
        braking = max(vehicle.speed / vehicle.acceleration, vehicle.turn_rate / vehicle.turn_acceleration)
        return vehicle.command_timeout + braking

    def hold(self) -> None:
        """Waits for the vehicle to stop by itself, after the node that commanded it has fallen silent."""
        self.await_rest(None, self._seconds_to_stop)
