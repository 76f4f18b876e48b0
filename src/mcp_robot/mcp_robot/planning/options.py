"""Decides whether a refusal makes it worth going slower, or trying another grasp or spot."""

import math
from collections.abc import Iterable, Sequence

from mcp_robot.contracts.planning import ActionChunk
from mcp_robot.contracts.violations import Violation

# Each retry takes at least the first factor longer, and all of them together the second at most.
_LEAST_SLOWING, _MOST_SLOWING = 1.2, 25.0
_GEOMETRIC = frozenset({"unreachable", "no_path", "scene_collision", "self_collision", "workspace", "unsupported"})


def another_option_may_help(violations: Iterable[Violation]) -> bool:
    return any(violation.code in _GEOMETRIC for violation in violations)


def slowed(action: ActionChunk, violations: Sequence[Violation]) -> ActionChunk | None:
    """Returns a move of our own as slow as the verifier asks, or None if that would not cure every violation."""
    factors = [violation.slow_by or math.inf for violation in violations]
    slow_by = round(action.slow_by * max([_LEAST_SLOWING, *factors]), 3)
    is_ours = action.pose is not None or bool(action.joint_positions)
    return action.but(slow_by=slow_by) if is_ours and slow_by <= _MOST_SLOWING else None
