"""A suction cup's valve and sensor, through ros2_control's GpioCommandController."""

import math
from typing import Any

from control_msgs.msg import DynamicInterfaceGroupValues
from mcp_robot.contracts.violations import refusal
from mcp_robot.model.parts.suction import Suction
from mcp_robot.runtime.deadlines import wait_until
from mcp_robot_ros.gpio_messages import gpio_message, value_in
from mcp_robot_ros.latest import SENSOR_QOS
from mcp_robot_ros.lifecycle import ManagedNode


class Valve:
    def __init__(self, node: ManagedNode, cup: Suction) -> None:
        self._cup, self._timeout, self._topic = cup, node.settings.response_timeout, node.of_driver(cup.command_topic)
        self._commands = node.create_publisher(DynamicInterfaceGroupValues, self._topic, 1)
        node.until_cleanup(lambda: node.destroy_publisher(self._commands))
        # A simulation must not be stepped before it has the command, so it says what the valve was last told.
        self._is_stepped, self._echo = not node.settings.on_hardware, math.nan
        if self._is_stepped:
            node.listen(DynamicInterfaceGroupValues, node.of_driver(cup.state_topic), self._hear, SENSOR_QOS)

    def _hear(self, message: Any) -> None:
        self._echo = value_in(message, self._cup.gpio, self._cup.valve)

    @property
    def is_heard(self) -> bool:
        return bool(self._commands.get_subscription_count())

    def switch(self, on: bool) -> None:
        if not wait_until(lambda: self.is_heard, self._timeout):
            raise refusal("unavailable", f"No controller listens on {self._topic}.")
        self._echo = math.nan
        self._commands.publish(gpio_message(self._cup.gpio, {self._cup.valve: float(on)}))
        if self._is_stepped and not wait_until(lambda: self._echo == float(on), self._timeout):
            raise refusal("unavailable", f"The commands on {self._topic} do not arrive.")
