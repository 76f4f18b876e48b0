"""Supervises a wheeled base. It needs nothing between motions, as it stands still without commands."""

import threading
from collections.abc import Callable

from mcp_robot.contracts.execution import Outcome, Redemption
from mcp_robot.model.vehicles.standstill import still_travelling
from mcp_robot.safety.execution.executor import execute
from mcp_robot_nodes.adapter.navigation import Nav2Client, NavigationExecutor
from mcp_robot_nodes.adapter.vehicle_supervisors.supervisor import AdapterParts, VehicleSupervisor
from mcp_robot_nodes.drivers.vehicles.nav2_driver import Nav2Driver
from mcp_robot_nodes.drivers.vehicles.nav2_state import base_of


class BaseSupervisor(VehicleSupervisor):
    def __init__(self, adapter: AdapterParts) -> None:
        super().__init__(adapter)
        robot = adapter.plant.bodies.robot
        self._driver = Nav2Driver(adapter.node, robot, adapter.plant.sensors, adapter.step, adapter.record)
        self._navigator = Nav2Client(adapter.node, base_of(robot))
        if adapter.step:
            self._keep_watch()

    def travel(self, redemption: Redemption, stop: threading.Event, progress: Callable[[float], None]) -> Outcome:
        return execute(
            NavigationExecutor(self._adapter.plant, stop, redemption, self._driver, self._navigator), progress
        )

    def take_back(self) -> None:
        self._driver.catch_up()
        self._driver.hold()

    def secure(self) -> None:
        """Steps a locked-out simulation until the base is at rest.

        A simulation freezes, with whatever speed the base had, when the node that steps its clock is lost.
        """
        adapter, plant = self._adapter, self._adapter.plant
        is_stranded = adapter.step and adapter.node.active and plant.is_locked_out()
        if is_stranded and still_travelling(plant.bodies.robot, plant.sensors.read().vehicle):
            with adapter.ownership.claim("moving", even_if_locked_out=True):
                self.take_back()
