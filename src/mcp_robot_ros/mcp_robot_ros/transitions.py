"""Lets a node bring the robot to rest before a lifecycle transition. rclpy's own callbacks cannot wait."""

from collections.abc import Callable
from typing import Any

from lifecycle_msgs.msg import Transition
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.lifecycle import LifecycleNode

from mcp_robot_ros.rclpy_internals import ServiceCallback, intercept_change_state
from mcp_robot_ros.servers import on_thread

_LEAVING_LABELS = ("deactivate", "shutdown")
_LEAVING_IDS = (Transition.TRANSITION_DEACTIVATE, Transition.TRANSITION_ACTIVE_SHUTDOWN)


def guard_transitions(node: LifecycleNode, before_leaving: Callable[[], None]) -> None:
    """`before_leaving` may block. It runs before a transition that would end the active state."""

    async def guarded(change_state: ServiceCallback, request: Any, response: Any) -> Any:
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
    intercept_change_state(node, guarded, MutuallyExclusiveCallbackGroup())
