"""Runs the checks that a profile's plug-ins add. They can only add refusals, and one that fails refuses everything."""

from collections.abc import Iterator

from mcp_robot.contracts import limits
from mcp_robot.contracts.execution import Margin
from mcp_robot.contracts.violations import Refusal, Violation
from mcp_robot.errors import ConfigError, failure_of
from mcp_robot.model.robot import RobotModel
from mcp_robot.runtime.watchdog import call_within
from mcp_robot.safety.verifier.checks import CHECKS
from mcp_robot.safety.verifier.checks.base import Check, Report
from mcp_robot.safety.verifier.motion import Motion

_KINDS = ("move", "grip", "travel")


def _mistakes(check: Check, taken: set[str]) -> Iterator[str]:
    if not isinstance(check, Check):
        yield "must derive from mcp_robot.Check"
    elif not isinstance(name := getattr(check, "name", None), str) or not name.isidentifier():
        yield "needs a `name` of letters, digits and underscores"
    elif name in taken:
        yield f"has the name {name!r}, which another check has"
    elif not (isinstance(check.kinds, tuple | list) and check.kinds and set(check.kinds) <= set(_KINDS)):
        yield f"needs `kinds` to be a tuple of some of {', '.join(_KINDS)}"


def plugin_checks(robot: RobotModel) -> list[Check]:
    """Returns the plug-ins' checks, which are loaded on first use. Raises a ConfigError if one cannot be used."""
    checks, taken = list(robot.plugins.checks()), {check.name for check in CHECKS}
    for check in checks:
        for mistake in _mistakes(check, taken):
            raise ConfigError(f"the plug-in's check {type(check).__name__} {mistake}")
        taken.add(check.name)
    return checks


def run_plugin(check: Check, motion: Motion, seconds: float | None = None) -> Report:
    """Runs a plug-in's check. An exception, a result that is not a Report, or none in time becomes a violation."""
    try:
        report = call_within(seconds or limits.MAX_PLUGIN_SECONDS, lambda: check.run(motion.afresh()))
        if not isinstance(report, Report):
            raise TypeError(f"run must return a Report, not {type(report).__name__}")
        violations, margin = tuple(report.violations), report.margin
        if not (all(isinstance(entry, Violation) for entry in violations) and isinstance(margin, Margin | None)):
            raise TypeError("a Report takes a sequence of Violations, and a Margin")
        if margin and (margin.value or 0.0) < 0.0 and not violations:
            message = f"The operator's check {check.name} finds a margin of {margin.value:.4g} {margin.unit}."
            violations = (Violation(code="not_permitted", message=message, value=margin.value, unit=margin.unit),)
        return Report(violations, margin and margin.but(check=check.name))
    except (Exception, SystemExit) as error:
        if isinstance(error, Refusal) and error.violations:
            return Report(error.violations)
        message = f"The operator's check {check.name} has failed, so nothing moves: {failure_of(check, error)}"
        return Report((Violation(code="unavailable", message=message),))
