"""Stands before rclpy's change_state service, whose callbacks can neither wait nor refuse."""

from collections.abc import Callable
from typing import Any

from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.lifecycle import LifecycleNode

from mcp_robot_ros.servers import on_thread

_LEAVING_LABELS = ("deactivate", "shutdown")
_LEAVING_IDS = (Transition.TRANSITION_DEACTIVATE, Transition.TRANSITION_ACTIVE_SHUTDOWN)


def guard_transitions(node: LifecycleNode, before_leaving: Callable[[], None]) -> None:
    """`before_leaving` may block. It runs before a transition that would end the active state."""
    service = next(service for service in node.services if service.srv_type is ChangeState)
    change_state = service.callback

    async def guarded(request: Any, response: Any) -> Any:
        wanted = request.transition
        if wanted.label in _LEAVING_LABELS or (not wanted.label and wanted.id in _LEAVING_IDS):
            await on_thread(node, before_leaving)
        try:
            return change_state(request, response)
        except RuntimeError as error:
            # An id that the present state has no transition for would end the process.
            node.get_logger().error(str(error))
            return response

    # In the default group, waiting here would hold up the heartbeats.
    service.callback, service.callback_group = guarded, MutuallyExclusiveCallbackGroup()
    service.callback_group.add_entity(service)
