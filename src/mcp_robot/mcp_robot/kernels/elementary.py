"""Trigonometry by Taylor series on a small range, to about 1e-15. libm's last bit depends on the CPU."""

import math
from fractions import Fraction

from mcp_robot.kernels.native import exported, inner

_HALF_PI = Fraction("1.5707963267948966192313216916397514420985846996875529")
# The first part is so short that its multiples are exact.
_HALF_PI_HIGH = round(_HALF_PI * 2**26) / 2**26
_HALF_PI_LOW = float(_HALF_PI - Fraction(_HALF_PI_HIGH))
_SINE = tuple((-1) ** n / math.factorial(2 * n + 1) for n in reversed(range(9)))
_COSINE = tuple((-1) ** n / math.factorial(2 * n) for n in reversed(range(9)))
_ARCTANGENT = tuple((-1) ** n / (2 * n + 1) for n in reversed(range(12)))


@inner
def _series(coefficients: tuple[float, ...], square: float) -> float:
    total = 0.0
    for coefficient in coefficients:
        total = total * square + coefficient
    return total


@exported
def sin_cos(angle: float) -> tuple[float, float]:
    """Returns the sine and the cosine of an angle in radians."""
    turns = math.floor(angle * (2 / math.pi) + 0.5)
    rest = angle - turns * _HALF_PI_HIGH - turns * _HALF_PI_LOW
    sine, cosine = rest * _series(_SINE, rest * rest), _series(_COSINE, rest * rest)
    if turns & 1:
        sine, cosine = cosine, -sine
    return (-sine, -cosine) if turns & 2 else (sine, cosine)


@exported
def atan2(y: float, x: float) -> float:
    tangent = min(abs(x), abs(y)) / max(abs(x), abs(y), 1e-300)
    for _ in range(2):
        # This gives the tangent of half the angle.
        tangent /= 1.0 + math.sqrt(1.0 + tangent * tangent)
    angle = 4.0 * tangent * _series(_ARCTANGENT, tangent * tangent)
    angle = math.pi / 2 - angle if abs(y) > abs(x) else angle
    return math.copysign(math.pi - angle if x < 0.0 else angle, y)
