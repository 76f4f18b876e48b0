"""Arithmetic that gives the same bits on every CPU, for whatever decides a command.

`@` and `np.linalg` go through BLAS, and powers and trigonometry through libm. Both choose their code by the CPU.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcp_robot.kernels import algebra, elementary

type _Array = NDArray[np.float64]

atan2 = elementary.atan2


def _product(a: Any, b: Any) -> Any:
    if getattr(b, "ndim", 1) == 1:
        return np.add.reduce(a * b, -1)
    return np.add.reduce(a[:, None] * b, 0) if a.ndim == 1 else np.add.reduce(a[..., None] * b[..., None, :, :], -2)


def dot(*factors: _Array | Sequence[float]) -> _Array:
    """Returns the matrix product of the factors from left to right, like `@` but without BLAS."""
    product: Any = factors[0]
    for factor in factors[1:]:
        product = _product(product, factor)
    return product  # type: ignore[no-any-return]


def norm(vector: _Array | Sequence[float]) -> float:
    return math.hypot(*(vector.ravel().tolist() if isinstance(vector, np.ndarray) else vector))


def norms(rows: _Array) -> _Array:
    return np.asarray(np.sqrt(np.add.reduce(rows * rows, -1)))


def sin(angle: float) -> float:
    return elementary.sin_cos(angle)[0]


def cos(angle: float) -> float:
    return elementary.sin_cos(angle)[1]


def asin(sine: float) -> float:
    return atan2(sine, math.sqrt((1.0 - sine) * (1.0 + sine)))


def spline_slopes(knots: _Array, points: _Array, at_rest: bool) -> _Array:
    algebra.spline_slopes(knots, points, at_rest, slopes := np.empty(points.shape))
    return slopes
