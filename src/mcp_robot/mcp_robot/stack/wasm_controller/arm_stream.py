"""The base of the drivers that stream positions to an arm."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from mcp_robot.contracts.base import Floats
from mcp_robot.contracts.control import PERIOD_NS
from mcp_robot.contracts.planning import Trajectory
from mcp_robot.contracts.recording import Command
from mcp_robot.contracts.violations import refusal
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.group import Group
from mcp_robot.model.reading import Reading
from mcp_robot.safety.execution.drivers import SensorSource

_RECORDED_TOGETHER = 10


class ArmStream(ABC):
    """`stamp_ns` is that of the newest reading. What is sent is also given to `record`."""

    def __init__(self, group: Group, sensors: SensorSource, record: Callable[[Command], None]) -> None:
        self._group, self._sensors, self._record = group, sensors, record
        self._unrecorded: list[tuple[int, Floats]] = []
        self.stamp_ns, self.has_stopped_itself = 0, False

    @abstractmethod
    def open(self) -> None:
        """Takes the arm from its trajectory controller. Raises a Refusal if nothing would follow the stream."""

    @abstractmethod
    def close(self) -> None:
        """Gives the arm back once it is at rest."""

    @abstractmethod
    def break_off(self) -> None:
        """Ends a stream without braking. The adapter takes the arm back."""

    @abstractmethod
    def _command(self, values: Floats) -> None:
        """Sends one position, and in a simulation advances the clock and `stamp_ns` by one period."""

    def read(self) -> Reading:
        return self._sensors.read(self.stamp_ns)

    def read_at_rest(self, not_before_ns: int) -> Reading:
        # A real driver's clock may have been set back since the last stream.
        reading = self._sensors.read(max(not_before_ns, 0 if self._group.robot.on_hardware else self.stamp_ns))
        limit = self._group.safety.rest_speed
        joint = int(np.abs(reading.velocities).argmax())
        name, value = self._group.joint_names[joint], float(reading.velocities[joint])
        if abs(value) > limit:
            unit = f"{self._group.units[joint]}/s"
            message = f"{name} moves at {value:.4g} {unit}; a controller starts from rest."
            raise refusal("not_at_rest", message, joint=name, value=value, limit=limit, unit=unit)
        self.stamp_ns = reading.stamp_ns
        return reading

    def begin(self, command: Array, must_stop: Callable[[], bool]) -> None:
        self._last_sent = command

    def record(self) -> None:
        """Records what has been sent. Each position is dated one period after the state that it answered."""
        sent, self._unrecorded = self._unrecorded, []
        if sent:
            first_ns, positions = sent[0][0], tuple(value for _, values in sent for value in values)
            times = tuple((stamp_ns - first_ns + PERIOD_NS) / 1e9 for stamp_ns, _ in sent)
            setpoints = Trajectory(joint_names=self._group.joint_names, times=times, positions=positions)
            self._record(Command(kind="setpoints", sent_ns=first_ns, start_ns=first_ns, trajectory=setpoints))

    def send(self, position: Array) -> None:
        """Sends one position. A simulated robot has followed it for one period by the time that this returns."""
        values, stamp_ns = tuple(position.tolist()), self.stamp_ns
        self._command(values)
        self._last_sent = position
        self._unrecorded.append((stamp_ns, values))
        if len(self._unrecorded) >= _RECORDED_TOGETHER:
            self.record()
