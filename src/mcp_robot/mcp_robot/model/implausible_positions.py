"""Joint positions that no robot can have, because they are in the wrong unit."""

import math

import numpy as np

from mcp_robot.contracts.violations import Violation
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.group import Group

# A profile's limits may be far tighter than the hardware's, so a real joint can be outside them, but not this far.
_FARTHEST_OUT = {"rad": math.tau, "m": 2.0}


def far_beyond_limits(group: Group, positions: Array) -> list[Violation]:
    """Returns a violation for each of the positions (joints,) that is implausibly far outside its limits."""
    violations = []
    nearest = np.clip(positions, group.lower, group.upper).tolist()
    for name, unit, value, limit in zip(group.joint_names, group.units, positions.tolist(), nearest, strict=True):
        if abs(value - limit) > _FARTHEST_OUT[unit]:
            message = f"{name} is at {value:.6g} {unit}, but its limit is {limit:g}. Is it in degrees or millimetres?"
            violations.append(
                Violation(code="position_limit", message=message, joint=name, value=value, limit=limit, unit=unit)
            )
    return violations
