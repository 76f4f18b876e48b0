"""Serves ros2_control's interfaces from an arm that LeRobot drives, and finds it again after it was unplugged."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from sensor_msgs.msg import JointState

from mcp_robot.contracts.calls import Control
from mcp_robot.contracts.execution import Status
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.errors import ConfigError
from mcp_robot.runtime.deadlines import wait_until
from mcp_robot.runtime.ending import or_exit
from mcp_robot.stack import endpoints
from mcp_robot.stack.scheduling import LOOP, set_priority
from mcp_robot_control.action_servers import ControllerActions
from mcp_robot_control.controller_manager import ControllerManagers
from mcp_robot_control.link import Link
from mcp_robot_driver.arm import ServoArm
from mcp_robot_driver.bus import Bus, NoArm
from mcp_robot_driver.cameras import CameraPublishers
from mcp_robot_driver.device import DeviceError
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.messages import header
from mcp_robot_ros.process import run

_SEARCH_PERIOD = 0.5


class DriverNode(ManagedNode):
    def __init__(self) -> None:
        super().__init__("driver")
        self._is_connected, self._searches, self._why_not = False, 0, "it has not been looked for yet."
        self.serve(endpoints.HOLD, lambda _: self._ask(self._arm.hold))
        self.serve(endpoints.RELAX, self._relax)

    def configure(self) -> None:
        robot = self.settings.load_robot()
        try:
            self._bus = Bus(robot, Path(self.settings.home))
        except Refusal as refused:
            raise ConfigError(refused.violations[0].message) from None
        self._arm: ServoArm = ServoArm(robot, self._bus)
        self._actions = ControllerActions(self, self._arm, link := Link(self))
        self._manager = ControllerManagers(self, self._arm, link, self._actions.report)
        self._states = self.broadcast(JointState, self.of_driver(self._arm.group.arm.joint_states_topic), 10)
        self.until_cleanup(CameraPublishers(self, robot, self._bus.environment, self._arm.stamp_ns).close)
        self._ended, loop = threading.Event(), threading.Thread(target=or_exit(self._run), name="bus", daemon=True)
        loop.start()
        for step in (loop.join, self._bus.close, self._ended.set):
            self.until_cleanup(step)

    def deactivate(self) -> None:
        self._arm.let_go("The driver was deactivated.")
        self._actions.report()

    def _ask(self, act: Callable[[], None]) -> Status:
        # The search that is under way may have begun before the cable was plugged in.
        enough = self._searches + 2
        wait_until(lambda: self._is_connected or self._searches >= enough, endpoints.STOP_TIMEOUT / 2)
        if not self._is_connected:
            raise refusal("unavailable", f"The arm is not connected. {self._why_not}")
        try:
            act()
        except DeviceError as error:
            raise refusal("unavailable", f"The arm's servos did not obey: {error}") from None
        return Status(state="disarmed")

    def _relax(self, _: Control) -> Status:
        self.disarm("the operator has cut the torque")
        return self._ask(self._arm.relax)

    def _run(self) -> None:
        while not self._ended.is_set():
            try:
                port = self._bus.connect()[0]
            except (NoArm, DeviceError) as error:
                if str(error) != self._why_not:
                    self.get_logger().warning(str(error))
                self._searches, self._why_not = self._searches + 1, str(error)
                self._ended.wait(_SEARCH_PERIOD)
                continue
            self.get_logger().info(f"Found the arm on {port}.")
            for thread in (0, self._bus.pid or 0):
                set_priority(LOOP, thread)
            self._is_connected = True
            error_text = self._drive()
            self._is_connected, self._why_not = False, f"It has stopped answering on {port}: {error_text}"
            if not self._ended.is_set():
                self._lose(f"the arm has stopped answering on {port}")

    def _drive(self) -> str:
        """Runs the control loop until the arm has been silent for the time-out. Returns the last error."""
        due, failing_since = time.monotonic(), None
        while not self._ended.wait(due - time.monotonic()):
            began = time.monotonic()
            due = max(due, began - self._arm.period) + self._arm.period
            try:
                self._arm.tick()
            except DeviceError as error:
                # A process that has ended has lost its port too.
                if (
                    time.monotonic() - (failing_since := failing_since or began) > self.settings.timeout
                    or not self._bus.pid
                ):
                    return str(error)
                continue
            failing_since = None
            self._publish()
            self._actions.report()
        return ""

    def _lose(self, why: str) -> None:
        self._arm.let_go(why)
        self._actions.report()
        self.ask_to_disarm(why)
        with suppress(DeviceError):
            self._bus.call("close")

    def _publish(self) -> None:
        arm, names = self._arm, self._bus.servos.names
        efforts = [math.nan] * len(arm.group.joint_names) + [arm.grip_torque] * bool(arm.group.gripper)
        state = JointState(header=header(arm.time_ns), name=names, effort=efforts)
        state.position, state.velocity = arm.positions.tolist(), arm.velocities.tolist()
        self._states.publish(state)
        self._manager.publish_state()


def main() -> None:
    run(DriverNode)
