"""Limits on the size of input, well above real use."""

from mcp_robot.contracts.violations import refusal

MAX_INSTRUCTION_BYTES = 4096
MAX_STEPS = 64
MAX_POINTS = 10_000
MAX_SECONDS = 600.0
MAX_OBJECTS = 500
MAX_NAME_LENGTH = 64
MAX_CODE_BYTES = 131_072
MAX_PARAMETER_BYTES = 16_384
# Bounds every number in a request, so that no later arithmetic can overflow.
MAX_MAGNITUDE = 1e9


def require_at_most(what: str, value: float, limit: float, unit: str) -> None:
    if value > limit:
        raise refusal(
            "too_large",
            f"{what} has {value:g} {unit}; the most is {limit:g}.",
            value=float(value),
            limit=float(limit),
            unit=unit,
        )
