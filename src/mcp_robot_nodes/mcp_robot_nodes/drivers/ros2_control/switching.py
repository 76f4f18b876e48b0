"""Hands an arm from its trajectory controller to its streaming one and back, through the controller manager."""

from typing import Any

from builtin_interfaces.msg import Duration

from controller_manager_msgs.srv import ListControllers, SwitchController
from mcp_robot.contracts.violations import refusal
from mcp_robot.model.group import Group
from mcp_robot.model.robot import RobotModel
from mcp_robot.stack.every_arm import attempt_each
from mcp_robot_nodes.drivers.ros2_control.stop_signals import PolledStopSignals
from mcp_robot_ros.clients import call_service
from mcp_robot_ros.lifecycle import ManagedNode

_SWITCH_SECONDS = 2


def controller_names(group: Group) -> tuple[str, str]:
    """Returns the names of the trajectory controller and the streaming controller."""
    return group.arm.controller_name, group.require_streaming().controller.rpartition("/")[2]


def command_topic(group: Group) -> str:
    return f"{group.require_streaming().controller}/commands"


class Switch:
    """Switches controllers. It activates none while the robot has stopped itself, and goes back only from a stream.

    A driver may deactivate its controllers during such a stop, as that of Universal Robots does, and activate them
    afterwards wherever the arm then is. One that we had activated meanwhile would drive a jogged arm back.
    """

    def __init__(self, node: ManagedNode, group: Group) -> None:
        manager = node.of_driver(group.arm.controller_manager)
        self._timeout = node.settings.timeout + _SWITCH_SECONDS
        self._trajectories, self._stream = controller_names(group)
        self._signals = PolledStopSignals(node, group.robot)
        self._switch = node.create_client(SwitchController, f"{manager}/switch_controller")
        self._list = node.create_client(ListControllers, f"{manager}/list_controllers")
        node.until_cleanup(lambda: [node.destroy_client(client) for client in (self._switch, self._list)])

    @staticmethod
    def _request(activate: str, deactivate: str) -> Any:
        """Makes a strict switch request, so that nothing is activated unless the other controller was active."""
        return SwitchController.Request(
            activate_controllers=[activate],
            deactivate_controllers=[deactivate],
            strictness=SwitchController.Request.STRICT,
            timeout=Duration(sec=_SWITCH_SECONDS),
        )

    def _call(self, client: Any, request: Any) -> Any:
        return call_service(client, client.srv_name, request, self._timeout)

    def _is_streaming(self) -> bool:
        listed = self._call(self._list, ListControllers.Request()).controller
        return any((controller.name, controller.state) == (self._stream, "active") for controller in listed)

    def robot_runs(self) -> bool:
        return self._signals.say_running()

    def to_stream(self) -> None:
        if not self.robot_runs():
            raise refusal("estopped", "The driver's stop signals do not say that the robot runs.")
        if not (response := self._call(self._switch, self._request(self._stream, self._trajectories))).ok:
            raise refusal("unavailable", f"The controller manager did not switch to {self._stream}. {response.message}")

    def back(self) -> bool:
        """Switches back to the trajectory controller, or returns False if that must wait until the robot runs again.

        It is no error if another node has switched back already.
        """
        if not self.robot_runs():
            return False
        response = self._call(self._switch, self._request(self._trajectories, self._stream))
        if not response.ok and self._is_streaming():
            wanted = self._trajectories
            raise refusal("unavailable", f"The controller manager did not switch to {wanted}. {response.message}")
        return True

    def back_without_waiting(self) -> None:
        if self._signals.say_running(wait=False):
            self._switch.call_async(self._request(self._trajectories, self._stream))


class Switches:
    """Takes back every arm that can be streamed to, for a node that does not know which one was."""

    def __init__(self, node: ManagedNode, robot: RobotModel) -> None:
        self.by_group = {group.name: Switch(node, group) for group in robot.arms if group.streaming}

    def back(self) -> bool:
        """Switches each arm back, or returns False if that must wait until the robot runs again."""
        return all(attempt_each(Switch.back, self.by_group.values()))

    def back_without_waiting(self) -> None:
        for switch in self.by_group.values():
            switch.back_without_waiting()
