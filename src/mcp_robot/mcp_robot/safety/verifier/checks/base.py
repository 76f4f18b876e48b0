"""The base class of the verifier's checks, and the report that each returns."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mcp_robot.contracts.execution import Margin
from mcp_robot.contracts.violations import Code, Violation
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.safety.verifier.motion import Motion

# This allows for floating-point noise, so that a value exactly on its limit passes.
ROUNDING = 1e-9


@dataclass(frozen=True)
class Report:
    """A check passes if it reports no violations. `margin` is the least room that it found to its limit."""

    violations: Sequence[Violation] = ()
    margin: Margin | None = None


class Check(ABC):
    name: ClassVar[str]
    # The check runs on chunks of these kinds.
    kinds: ClassVar[tuple[str, ...]] = ("move",)
    # This is true if the check's cost grows with the distance that the joints travel.
    follows_the_path: ClassVar[bool] = False
    # A plug-in's check also judges each tick of a controller. If it is too slow for that, controllers are refused.
    judges_controllers: ClassVar[bool] = True

    @abstractmethod
    def run(self, motion: Motion) -> Report: ...


def slowing(factor: float | None) -> tuple[float | None, str]:
    """Returns a factor on the motion's duration, rounded up, and the sentence that recommends it."""
    if factor is None or not math.isfinite(factor):
        return None, ""
    factor = math.ceil(factor * 1001) / 1000
    return factor, f" Take {factor:g} times as long."


def joint_report(
    motion: Motion, code: Code, verb: str, units: list[str], peak: tuple[Array, Array], limits: Array, slow_by: Array
) -> Report:
    """Compares each joint's peak magnitude with its limit. A NaN is a violation.

    `peak` holds the values, in `units`, and their times in seconds. `slow_by` is the factor on the duration that would
    bring each joint within its limit.
    """
    names = motion.group.joint_names
    values, times = (array[: len(names)] for array in peak)
    violations = []
    for joint in np.flatnonzero(~(values <= limits + ROUNDING)).tolist():
        value, limit, time, unit = float(values[joint]), float(limits[joint]), float(times[joint]), units[joint]
        factor, advice = slowing(float(slow_by[joint]))
        message = f"{names[joint]} {verb} {value:.5g} {unit} at t = {time:.3f} s; its limit is {limit:.5g}.{advice}"
        violations.append(
            Violation(
                code=code,
                message=message,
                joint=names[joint],
                time=time,
                value=value,
                limit=limit,
                unit=unit,
                slow_by=factor,
            )
        )
    tightest = int((values / limits).argmax())
    spare = float(limits[tightest] - values[tightest])
    return Report(tuple(violations), Margin(check=code, value=spare, unit=units[tightest], where=names[tightest]))
