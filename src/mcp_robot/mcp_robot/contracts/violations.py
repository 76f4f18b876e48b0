"""How anything is refused: a stable code, and the facts needed to repair the request."""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import ValidationError

from mcp_robot.contracts.base import Contract

Code = Literal[
    "malformed",
    "too_large",
    "joint_names",
    "discontinuity",
    "not_at_rest",
    "position_limit",
    "velocity_limit",
    "acceleration_limit",
    "torque_limit",
    "tool_speed_limit",
    "workspace",
    "self_collision",
    "scene_collision",
    "unstable",
    "unsupported",
    "force_limit",
    "stale_state",
    "unreachable",
    "no_path",
    "unknown_name",
    "unknown_instruction",
    "ambiguous",
    "out_of_order",
    "busy",
    "disarmed",
    "estopped",
    "not_permitted",
    "tracking_error",
    "grasp_failed",
    "compile_error",
    "trap",
    "bad_command",
    "policy_mismatch",
    "unavailable",
]


class Violation(Contract):
    code: Code
    message: str
    joint: str | None = None
    bodies: tuple[str, ...] = ()
    time: float | None = None
    value: float | None = None
    limit: float | None = None
    unit: str | None = None
    slow_by: float | None = None


class Refusal(Exception):
    """A request that is not carried out, with every reason."""

    def __init__(self, violations: Iterable[Violation]) -> None:
        self.violations = tuple(violations)
        super().__init__("; ".join(f"{v.code}: {v.message}" for v in self.violations))


def refusal(code: Code, message: str, **details: Any) -> Refusal:
    return Refusal([Violation(code=code, message=message, **details)])


def unknown_name(kind: str, name: str, known: Iterable[str]) -> Refusal:
    return refusal("unknown_name", f"There is no {kind} {name!r}. Known: {', '.join(known) or 'none'}.")


def describe_errors(error: ValidationError) -> list[str]:
    """Returns one line per error, each beginning with the path to the offending value."""
    lines = []
    for entry in error.errors(include_url=False):
        place = ".".join(map(str, entry["loc"]))
        message = entry["msg"].removeprefix("Value error, ")
        lines.append(f"{place}: {message}" if place else message)
    return lines


def malformed(error: ValidationError) -> Refusal:
    return Refusal(Violation(code="malformed", message=line) for line in describe_errors(error))
