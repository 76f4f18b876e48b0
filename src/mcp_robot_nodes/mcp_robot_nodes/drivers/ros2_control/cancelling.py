"""Cancels whatever the arms' controllers are doing, for when the node that sent the goal cannot."""

from typing import Any

from action_msgs.srv import CancelGoal

from mcp_robot.model.robot import RobotModel
from mcp_robot.stack.every_arm import attempt_each
from mcp_robot_ros.clients import call_service
from mcp_robot_ros.lifecycle import ManagedNode


class GoalCanceller:
    """Cancels every goal of some actions, whoever sent it. A controller would otherwise finish a dead client's goal."""

    def __init__(self, node: ManagedNode, *actions: str) -> None:
        self._timeout = node.settings.response_timeout
        self._clients: list[Any] = [node.create_client(CancelGoal, f"{name}/_action/cancel_goal") for name in actions]
        node.until_cleanup(lambda: [node.destroy_client(client) for client in self._clients])

    @classmethod
    def of_the_arms(cls, node: ManagedNode, robot: RobotModel) -> "GoalCanceller":
        return cls(node, *(node.of_driver(group.arm.controller) for group in robot.arms))

    def cancel(self) -> None:
        attempt_each(lambda c: call_service(c, c.srv_name, CancelGoal.Request(), self._timeout), self._clients)

    def cancel_without_waiting(self) -> None:
        for client in self._clients:
            client.call_async(CancelGoal.Request())
