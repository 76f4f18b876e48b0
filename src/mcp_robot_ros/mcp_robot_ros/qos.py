"""The QoS profiles that the nodes share."""

from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from mcp_robot.stack.endpoints import Topic

_LOG_DEPTH = 200


def latched(depth: int = 1) -> QoSProfile:
    """A late subscriber still gets the last `depth` messages."""
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def best_effort(depth: int) -> QoSProfile:
    """A best-effort subscriber matches any publisher, and never holds one up."""
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)


def qos_of(topic: Topic[Any]) -> QoSProfile:
    return QoSProfile(depth=_LOG_DEPTH) if topic.is_log else latched()
