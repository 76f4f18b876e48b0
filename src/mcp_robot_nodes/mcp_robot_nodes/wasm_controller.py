"""The wasm_controller as a ROS node, which streams to ros2_control, Nav2's base or MAVROS."""

import sys
from collections.abc import Sequence

from mcp_robot.model.group import Group
from mcp_robot.model.robot import RobotModel
from mcp_robot.stack.wasm_controller.stream import Drivers
from mcp_robot.stack.wasm_controller.wasm_controller import WasmController
from mcp_robot_nodes.drivers.robot_sensors import RobotSensors
from mcp_robot_nodes.drivers.ros2_control.position_publisher import PositionPublisher
from mcp_robot_nodes.drivers.sensors import Sensors
from mcp_robot_nodes.drivers.tracker import Tracker
from mcp_robot_nodes.drivers.vehicles import driver_type
from mcp_robot_ros.component_node import ComponentNode, run_component

# Python's default, 5 ms, would let any other thread keep a tick waiting for half its period.
_SWITCH_INTERVAL = 0.0002


class RosWasmController(WasmController):
    host: ComponentNode["RosWasmController"]

    def connect(self, robot: RobotModel, groups: Sequence[Group]) -> tuple[Tracker, dict[str, Drivers]]:
        sensors = RobotSensors(self.host, robot).groups
        return Tracker(self.host, robot), {group.name: self._drivers_of(group, sensors[group.name]) for group in groups}

    def _drivers_of(self, group: Group, sensors: Sensors) -> Drivers:
        robot = group.robot
        drivers: Drivers = {}
        if group.streaming:
            drivers["arm"] = PositionPublisher(self.host, group, sensors, self._step_twin, self._record)
        if robot.vehicle:
            drivers["vehicle"] = driver_type(robot)(self.host, robot, sensors, self._step_twin, self._record)
        return drivers


def main() -> None:
    sys.setswitchinterval(_SWITCH_INTERVAL)
    run_component(RosWasmController)
