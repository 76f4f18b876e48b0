"""Decides whether a refusal makes it worth trying another grasp or spot."""

from collections.abc import Iterable

from mcp_robot.contracts.violations import Violation

_GEOMETRIC = frozenset({"unreachable", "no_path", "scene_collision", "self_collision", "workspace", "unsupported"})


def another_option_may_help(violations: Iterable[Violation]) -> bool:
    return any(violation.code in _GEOMETRIC for violation in violations)
