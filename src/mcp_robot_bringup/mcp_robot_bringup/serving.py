"""Runs a bridge node in this process, as a member of the stack."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from mcp_robot_bringup.membership import Membership
from mcp_robot_ros.loading import loading_for_good

if TYPE_CHECKING:
    from mcp_robot_bridge.bridge import Bridge


@contextmanager
def bridge(membership: Membership) -> Iterator["Bridge"]:
    # These slow imports come only now, so that the stack's nodes load at the same time.
    with loading_for_good():
        from mcp_robot.stack.endpoints import BRIDGE_HEARTBEATS
        from mcp_robot_bridge.bridge import Bridge
        from mcp_robot_ros.component_node import ComponentNode
        from mcp_robot_ros.process import activate_itself, spinning

    name = "mcp_bridge" if membership.started_it else f"mcp_bridge_{os.getpid()}"
    # The bridge logs little, because its stderr is the user's terminal or their client's log.
    arguments = [*membership.stack.ros_arguments(membership.home, "mcp_bridge"), "--log-level", "warn"]
    make = partial(Bridge, stack_failure=membership.failure)
    with spinning(lambda: ComponentNode(name, make, BRIDGE_HEARTBEATS), arguments) as node:
        activate_itself(node)
        yield node.component
