"""Recognises numbers that a person wrote in the wrong notation or unit, and says what was likely meant."""

import math
import re
from typing import Any

from pydantic import AfterValidator

# No fixed arm's world is this many metres across, while nearly any length in millimetres is a larger number.
LONGEST = 20.0
_FEWEST_DEGREES = 10.0


def spelling_hint(text: str) -> str:
    if re.search(r"\d,\d", text):
        return f" Use a decimal point, as in {re.sub(r'(?<=\d),(?=\d)', '.', text)}."
    if "\N{MINUS SIGN}" in text or "\N{EN DASH}" in text:
        return " Write its minus sign as a plain hyphen."
    if re.fullmatch(r"[-+.\d]+\s*[^\d\s.].*", text):
        return " Write only the number, in SI units."
    return ""


def _written(values: list[float]) -> str:
    text = ", ".join(f"{value:.4g}" for value in values)
    return text if len(values) == 1 else f"[{text}]"


def as_millimetres(*values: float) -> str:
    metres = _written([value / 1000 for value in values])
    return f"{_written(list(values))} looks like millimetres. In metres that is {metres}"


def as_degrees(*values: float) -> str:
    radians = _written([math.radians(value) for value in values])
    return f"{_written(list(values))} looks like degrees. In radians that is {radians}"


def is_in_degrees(angle: float) -> bool:
    """Guesses whether an angle was written in degrees.

    Only whole numbers count, as a joint of several turns has limits such as 18.85, which nobody means as degrees.
    """
    return _FEWEST_DEGREES <= abs(angle) <= 360.0 and angle == round(angle)


def limit_is_in_degrees(angle: float) -> bool:
    """Guesses whether a joint limit is in degrees. 10 is not: legged robots' URDFs give it for a joint with no stop."""
    return is_in_degrees(angle) and abs(angle) != _FEWEST_DEGREES


def _below(most: float, explain: Any) -> AfterValidator:
    def check(value: Any) -> Any:
        values = value if isinstance(value, tuple) else () if value is None else (value,)
        if any(abs(number) >= most for number in values):
            raise ValueError(f"{explain(*values)}. It must be under {most:g}")
        return value

    return AfterValidator(check)


def metres(below: float = LONGEST) -> AfterValidator:
    """Returns a validator for lengths or speeds, which refuses values so large that they look like millimetres."""
    return _below(below, as_millimetres)


def radians(below: float) -> AfterValidator:
    return _below(below, as_degrees)
