"""The base of the twin's nodes. It serves what a simulated robot does, whether it is stepped or runs free."""

import math
from functools import partial
from typing import Any

from control_msgs.msg import DynamicInterfaceGroupValues
from mcp_robot.contracts.calls import InjectFault, QueryTwin
from mcp_robot.contracts.stack import TwinState
from mcp_robot.model.parts.suction import Suction
from mcp_robot.stack import endpoints
from mcp_robot_control.action_servers import ControllerActions
from mcp_robot_control.controller_manager import ControllerManagers
from mcp_robot_control.controller_parameters import Parameters
from mcp_robot_control.link import Link
from mcp_robot_ros.gpio_messages import value_in
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_twin.broadcasters import Broadcasters
from mcp_robot_twin.displays import Displays
from mcp_robot_twin.render_process import RenderProcess
from mcp_robot_twin.simulation import Simulation
from mcp_robot_twin.truth import inject, simulation_of, truth_of
from mcp_robot_twin.vacuum import Vacuum
from mcp_robot_twin.vehicles.airframe import Airframe
from mcp_robot_twin.vehicles.front import Front
from mcp_robot_twin.vehicles.wheels import WheeledBase


def _front_of(node: ManagedNode, simulation: Simulation, link: Link, parameters: Parameters) -> Front[Any] | None:
    """Returns the vehicle's ROS interface, if any. The imports are here, as only a vehicle needs those messages."""
    if isinstance(body := simulation.vehicle, WheeledBase):
        from mcp_robot_twin.vehicles.nav2 import Nav2

        return Nav2(node, simulation, body, link, parameters)
    if isinstance(body, Airframe):
        from mcp_robot_twin.vehicles.mavros import Mavros

        return Mavros(node, simulation, body, link)
    return None


class Twin(ManagedNode):
    def __init__(self) -> None:
        super().__init__("twin")
        # These run on the executor, so that goals and steps take effect in the order in which they came.
        self.serve(endpoints.QUERY_TWIN, self._query, inline=True)
        self.serve(endpoints.INJECT_FAULT, self._inject_fault, inline=True)

    def simulate(self) -> Simulation:
        return simulation_of(self.settings)

    def start_drawing(self, purpose: str, back_end: str) -> RenderProcess:
        return RenderProcess(self.settings.robot, self.settings.scene, purpose, back_end)

    def build(self, link: Link, with_stop_signals: bool, parameters: Parameters | None = None) -> None:
        """Builds the simulation and its endpoints. A subclass calls it from `configure`."""
        self.simulation = simulation = self.simulate()
        self._posture = simulation.time_ns, simulation.posture()
        self.actions = ControllerActions(self, simulation, link)
        self.manager = ControllerManagers(self, simulation, link, self.on_switch, parameters)
        self.front = _front_of(self, simulation, link, parameters or {})
        self._broadcasters = Broadcasters(self, simulation, link.outward, with_stop_signals)
        for arm in simulation.arms:
            if (cup := arm.group.suction) and arm.vacuum:
                hear = partial(self._on_valve, link, cup, arm.vacuum)
                self.listen(DynamicInterfaceGroupValues, self.of_driver(cup.command_topic), hear, 10, fast=True)
        self.until_cleanup(Displays(self, simulation.robot.cameras, lambda: self._posture, self.start_drawing).close)
        self.until_cleanup(link.close)

    def _on_valve(self, link: Link, cup: Suction, vacuum: Vacuum, message: Any) -> None:
        def switch() -> None:
            with self.simulation.present():
                vacuum.switch(value > 0.5)
            self.publish()

        if math.isfinite(value := value_in(message, cup.gpio, cup.valve)):
            link.inward.carry(switch)

    def on_switch(self) -> None:
        self.actions.report()

    def publish(self) -> None:
        with self.simulation.present() as simulation:
            self._posture = simulation.time_ns, simulation.posture()
            self._broadcasters.publish()
            if self.front:
                self.front.publish()

    def _inject_fault(self, call: InjectFault) -> TwinState:
        with self.simulation.present() as simulation:
            inject(simulation, call)
        self.publish()
        return self._query(QueryTwin())

    def _query(self, call: QueryTwin) -> TwinState:
        with self.simulation.present():
            if call.reset:
                self.simulation.reset()
                self.publish()
                self.actions.report()
            messages = self.actions.goals_received + self.manager.commands_received
            return truth_of(self.simulation, self.actions.last_goal_at, messages)
