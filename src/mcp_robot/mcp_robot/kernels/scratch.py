"""Arrays for a kernel's own use, which last until the call from Python returns.

Compiled, they take their memory from binding.cpp. NumPy's own functions would need numba's runtime library.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcp_robot.kernels.native import inner


def empty[S: tuple[int, ...]](shape: S, dtype: type[np.float64 | np.intp] = np.float64) -> np.ndarray[S, np.dtype[Any]]:
    """Returns an array with arbitrary contents. build.py has the compiled form of this function."""
    return np.empty(shape, dtype)


@inner
def zeros(shape: tuple[int, ...]) -> NDArray[np.float64]:
    array = empty(shape)
    array.fill(0.0)
    return array
