"""Streams positions to a forward position controller, and in simulation steps the clock."""

import array
from collections.abc import Callable

import numpy as np
from std_msgs.msg import Float64MultiArray

from mcp_robot.contracts.base import Floats
from mcp_robot.contracts.calls import StepTwin
from mcp_robot.contracts.control import PERIOD_NS
from mcp_robot.contracts.planning import Trajectory
from mcp_robot.contracts.recording import Command
from mcp_robot.contracts.stack import TwinTime
from mcp_robot.contracts.violations import refusal
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.group import Group
from mcp_robot.model.reading import Reading
from mcp_robot.runtime.deadlines import Deadline
from mcp_robot.safety.monitors.rest import SETTLING_LIMIT
from mcp_robot_nodes.drivers.ros2_control.switching import Switch, command_topic
from mcp_robot_nodes.drivers.sensors import Sensors
from mcp_robot_ros.clients import ServiceClient, wait_until
from mcp_robot_ros.lifecycle import ManagedNode

_RECORDED_TOGETHER = 10


class PositionPublisher:
    def __init__(
        self,
        node: ManagedNode,
        group: Group,
        sensors: Sensors,
        step: ServiceClient[StepTwin, TwinTime] | None,
        record: Callable[[Command], None],
    ) -> None:
        self._record = record
        self._unrecorded: list[tuple[int, Floats]] = []
        self._group, self._step, self._timeout = group, step, node.settings.response_timeout
        self._sensors, self._switch = sensors, Switch(node, group)
        self._topic = node.of_driver(command_topic(group))
        # This is not a lifecycle publisher, which would drop the braking of a node that is being deactivated. Its depth
        # is one, so that commands which were held up do not arrive in a burst.
        self._commands = node.create_publisher(Float64MultiArray, self._topic, 1)
        node.until_cleanup(lambda: node.destroy_publisher(self._commands))
        self.stamp_ns, self.has_stopped_itself = 0, False

    def read(self) -> Reading:
        if self._step:
            return self._sensors.read(self.stamp_ns)
        # A real robot does not wait, so the braking cannot wait for its sensors.
        reading = self._sensors.read_now()
        self.stamp_ns = reading.stamp_ns
        return reading

    def read_at_rest(self, not_before_ns: int) -> Reading:
        # A real driver's clock may have been set back since the last stream.
        reading = self._sensors.read(max(not_before_ns, self.stamp_ns if self._step else 0))
        limit = self._group.safety.rest_speed
        joint = int(np.abs(reading.velocities).argmax())
        name, value = self._group.joint_names[joint], float(reading.velocities[joint])
        if abs(value) > limit:
            unit = f"{self._group.units[joint]}/s"
            message = f"{name} moves at {value:.4g} {unit}; a controller starts from rest."
            raise refusal("not_at_rest", message, joint=name, value=value, limit=limit, unit=unit)
        self.stamp_ns = reading.stamp_ns
        return reading

    def open(self) -> None:
        if not wait_until(lambda: self._commands.get_subscription_count() > 0, self._timeout):
            raise refusal("unavailable", f"No controller listens on {self._topic}.")
        self._switch.to_stream()

    def begin(self, command: Array, must_stop: Callable[[], bool]) -> None:
        self._last_sent = command

    def close(self) -> None:
        self.has_stopped_itself = not self._switch.back()
        if self.has_stopped_itself:
            self._anchor()

    def break_off(self) -> None:
        """Ends a stream without braking. The adapter switches controllers back, unless the robot has stopped itself."""
        if not self._switch.robot_runs():
            self._anchor()

    def _anchor(self) -> None:
        """Commands the position at which the arm has come to rest.

        The command has run on while the robot stopped itself, and the motors would leap to it on release.
        """
        rest_speed = self._group.safety.rest_speed
        wait_until(lambda: bool(np.abs(self.read().velocities).max() <= rest_speed), SETTLING_LIMIT)
        self.send(self._group.nearest(self.read().positions, self._last_sent))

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

    def _command(self, values: Floats) -> None:
        command = Float64MultiArray(data=array.array("d", values))
        if self._step is None:
            self._commands.publish(command)
            return
        step, deadline = StepTwin(duration_ns=PERIOD_NS, streamed=values), Deadline(self._timeout)
        while True:
            self._commands.publish(command)
            before, self.stamp_ns = self.stamp_ns, self._step(step, 2 * self._timeout).stamp_ns
            if self.stamp_ns > before:
                return
            if deadline.has_passed:
                raise refusal("unavailable", f"The commands on {self._topic} do not arrive.")
