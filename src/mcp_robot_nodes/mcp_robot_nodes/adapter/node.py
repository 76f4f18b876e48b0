"""The adapter as a ROS node, which reaches the robot through ros2_control, Nav2 and MAVROS."""

import threading

from mcp_robot.errors import ConfigError
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.runtime.deadlines import wait_until
from mcp_robot.stack.adapter.adapter import Adapter
from mcp_robot.stack.adapter.connection import Connection
from mcp_robot.stack.scheduling import watch_in_real_time
from mcp_robot_nodes.adapter.plant import Plant
from mcp_robot_nodes.adapter.real_robot import RealRobot
from mcp_robot_nodes.adapter.vehicle_supervisors import supervisor_type
from mcp_robot_nodes.adapter.vehicle_supervisors.supervisor import AdapterParts
from mcp_robot_nodes.drivers.robot_sensors import RobotSensors
from mcp_robot_nodes.drivers.ros2_control.action_clients import ControllerClients
from mcp_robot_nodes.drivers.ros2_control.switching import Switches
from mcp_robot_nodes.drivers.sensors import Sensors
from mcp_robot_nodes.drivers.tracker import Tracker
from mcp_robot_ros.component_node import ComponentNode, run_component
from mcp_robot_ros.lifecycle import DISCOVERY_SECONDS


class RosAdapter(Adapter):
    host: ComponentNode["RosAdapter"]
    _real: RealRobot | None

    def connect(self, bodies: CollisionModel) -> Connection:
        node, robot = self.host, bodies.robot
        sensors, tracker = RobotSensors(node, robot), Tracker(node, robot)
        plants = {name: self._plant_of(bodies.of_group(name), own) for name, own in sensors.groups.items()}
        self._plants, step = list(plants.values()), None if robot.on_hardware else self._step_twin
        # A vehicle has only one group.
        parts = AdapterParts(node, self._plants[0], self._ownership, step, self._record, self._lock_out)
        supervisor, switches, real = supervisor_type(robot)(parts), Switches(node, robot), None
        if robot.on_hardware:
            real = RealRobot(
                node, robot, self._plants, sensors, self._ownership, self._interlock, self._halt, self._lock_out
            )
        return Connection(sensors, tracker, {**plants}, switches, supervisor, real)

    def _plant_of(self, bodies: CollisionModel, sensors: Sensors) -> Plant:
        controllers = ControllerClients(
            self.host, bodies.group, lambda: not self._was_given_up(), lambda: sensors.stamp_ns, self._record
        )
        return Plant(**vars(self._context_of(bodies, sensors, controllers)), is_locked_out=self._is_locked_out)

    def _missing_controllers(self) -> list[str]:
        return [name for plant in self._plants for name in plant.controllers.missing()]

    def activate(self) -> None:
        super().activate()
        if self._real:
            watch_in_real_time()
            # A real driver may start later. Arming says what is missing.
            threading.Thread(target=self._real.clean_up_after_a_kill, daemon=True).start()
        elif not wait_until(lambda: not self._missing_controllers(), DISCOVERY_SECONDS):
            raise ConfigError(f"found no controller at {', '.join(self._missing_controllers())}")


def main() -> None:
    run_component(RosAdapter)
