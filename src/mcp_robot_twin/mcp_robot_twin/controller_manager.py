"""The controller manager's service for switching the arm between its two controllers, and the stream's topic."""

from typing import Any

import numpy as np
from std_msgs.msg import Float64MultiArray

from controller_manager_msgs.srv import SwitchController
from mcp_robot_nodes.common.lifecycle import ManagedNode
from mcp_robot_nodes.common.scheduling import (
    BESIDE_THE_LOOP,
    LOOP,
    NORMAL,
    set_priority,
    set_priority_of_the_other_threads,
)
from mcp_robot_nodes.common.switching import command_topic, controller_names, switch_service
from mcp_robot_twin.action_servers import ControllerActions
from mcp_robot_twin.simulation import Simulation


class ControllerManager:
    def __init__(self, node: ManagedNode, simulation: Simulation, actions: ControllerActions) -> None:
        self._node, self._simulation, self._actions = node, simulation, actions
        self._names = controller_names(simulation.robot)
        self.last_command: tuple[float, ...] = ()
        node.listen(Float64MultiArray, command_topic(simulation.robot), self._on_command, 10, fast=True)
        service = node.create_service(SwitchController, switch_service(simulation.robot), self._switch)
        node.until_cleanup(lambda: node.destroy_service(service))

    def _on_command(self, message: Any) -> None:
        self.last_command = tuple(message.data)
        with self._simulation.lock:
            self._simulation.stream(np.array(message.data))

    def _switch(self, request: Any, response: Any) -> Any:
        simulation = self._simulation
        states = (simulation.arm_controller.active, simulation.stream_controller.active)
        active = {name for name, state in zip(self._names, states, strict=True) if state}
        stopping, starting = set(request.deactivate_controllers), set(request.activate_controllers)
        impossible = (stopping - active) | (starting - (set(self._names) - active))
        wanted = (active - stopping) | (starting & set(self._names))
        if not self._node.active:
            response.message = "The twin is not active."
        elif impossible and request.strictness == SwitchController.Request.STRICT:
            response.message = f"Unknown, or in that state already: {', '.join(sorted(impossible))}."
        elif len(wanted) > 1:
            response.message = "Both controllers would claim the arm's position interfaces."
        else:
            with simulation.lock:
                simulation.switch(*(name in wanted for name in self._names))
            self._actions.report()
            # Each tick waits for the twin, as it would for a real robot's own real-time loop.
            paced_stream = simulation.stream_controller.active and self._node.settings.wants_realtime
            set_priority_of_the_other_threads(LOOP if paced_stream else NORMAL)
            set_priority(BESIDE_THE_LOOP if paced_stream else NORMAL)
            response.ok = True
        return response
