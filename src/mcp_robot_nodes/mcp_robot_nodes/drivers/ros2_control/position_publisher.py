"""Streams positions to a forward position controller, and in simulation steps the clock."""

import array
from collections.abc import Callable

import numpy as np
from std_msgs.msg import Float64MultiArray

from mcp_robot.contracts.base import Floats
from mcp_robot.contracts.calls import StepTwin
from mcp_robot.contracts.control import PERIOD_NS
from mcp_robot.contracts.recording import Command
from mcp_robot.contracts.stack import TwinTime
from mcp_robot.contracts.violations import refusal
from mcp_robot.model.group import Group
from mcp_robot.model.reading import Reading
from mcp_robot.runtime.deadlines import Deadline, wait_until
from mcp_robot.safety.monitors.rest import SETTLING_LIMIT
from mcp_robot.stack.calling import ServiceCaller
from mcp_robot.stack.wasm_controller.arm_stream import ArmStream
from mcp_robot_nodes.drivers.ros2_control.switching import Switch, command_topic
from mcp_robot_nodes.drivers.sensors import Sensors
from mcp_robot_ros.lifecycle import ManagedNode


class PositionPublisher(ArmStream):
    _sensors: Sensors

    def __init__(
        self,
        node: ManagedNode,
        group: Group,
        sensors: Sensors,
        step: ServiceCaller[StepTwin, TwinTime] | None,
        record: Callable[[Command], None],
    ) -> None:
        super().__init__(group, sensors, record)
        self._step, self._timeout, self._switch = step, node.settings.response_timeout, Switch(node, group)
        self._topic = node.of_driver(command_topic(group))
        # This is not a lifecycle publisher, which would drop the braking of a node that is being deactivated. Its depth
        # is one, so that commands which were held up do not arrive in a burst.
        self._commands = node.create_publisher(Float64MultiArray, self._topic, 1)
        node.until_cleanup(lambda: node.destroy_publisher(self._commands))

    def read(self) -> Reading:
        if self._step:
            return super().read()
        # A real robot does not wait, so the braking cannot wait for its sensors.
        reading = self._sensors.read_now()
        self.stamp_ns = reading.stamp_ns
        return reading

    def open(self) -> None:
        if not wait_until(lambda: self._commands.get_subscription_count() > 0, self._timeout):
            raise refusal("unavailable", f"No controller listens on {self._topic}.")
        self._switch.to_stream()

    def close(self) -> None:
        self.has_stopped_itself = not self._switch.back()
        if self.has_stopped_itself:
            self._anchor()

    def break_off(self) -> None:
        """The adapter cannot switch controllers back while the robot has stopped itself."""
        if not self._switch.robot_runs():
            self._anchor()

    def _anchor(self) -> None:
        """Commands the position at which the arm has come to rest.

        The command has run on while the robot stopped itself, and the motors would leap to it on release.
        """
        rest_speed = self._group.safety.rest_speed
        wait_until(lambda: bool(np.abs(self.read().velocities).max() <= rest_speed), SETTLING_LIMIT)
        self.send(self._group.nearest(self.read().positions, self._last_sent))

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
