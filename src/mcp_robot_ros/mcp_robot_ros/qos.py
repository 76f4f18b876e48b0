"""Qualities of service."""

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy


def latched(depth: int = 1) -> QoSProfile:
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def best_effort(depth: int) -> QoSProfile:
    """Such a subscriber matches any publisher, and never holds one up."""
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)
