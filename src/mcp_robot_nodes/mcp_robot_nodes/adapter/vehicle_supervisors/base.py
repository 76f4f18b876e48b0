"""A base needs nothing between its voyages: with no command, it stands."""

import threading
from collections.abc import Callable

from mcp_robot.contracts.execution import Outcome, Redemption
from mcp_robot.safety.monitors.rest import still_travelling
from mcp_robot_nodes.adapter.navigation import Nav2Client, Navigation
from mcp_robot_nodes.adapter.vehicle_supervisors.supervisor import AdapterParts, VehicleSupervisor
from mcp_robot_nodes.drivers.vehicles.nav2_driver import Nav2Driver
from mcp_robot_nodes.drivers.vehicles.nav2_state import base_of


class BaseSupervisor(VehicleSupervisor):
    def __init__(self, house: AdapterParts) -> None:
        super().__init__(house)
        robot = house.plant.bodies.robot
        self._link = Nav2Driver(house.node, robot, house.plant.sensors, house.step, house.record)
        self._navigator = Nav2Client(house.node, base_of(robot))
        if house.step:
            self._keep_watch()

    def travel(self, redemption: Redemption, stop: threading.Event, progress: Callable[[float], None]) -> Outcome:
        return Navigation(self._navigator, self._house.plant, self._link, redemption, stop).run(progress)

    def take_back(self) -> None:
        self._link.catch_up()
        self._link.hold()

    def secure(self) -> None:
        """A simulation stands still with whatever speed it had when its clock's owner was lost, so it is run on."""
        house, plant = self._house, self._house.plant
        is_stranded = house.step and house.node.active and plant.is_locked_out()
        if is_stranded and still_travelling(plant.bodies.robot, plant.sensors.read().vehicle):
            with house.ownership.claim("moving", even_if_locked_out=True):
                self.take_back()
