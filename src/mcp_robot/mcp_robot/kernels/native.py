"""Joins the kernels' Python source to its compiled form. Only the build imports numba."""

import fcntl
import hashlib
import importlib.util
import os
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any, cast, get_args

import numpy as np
from numpy.typing import NDArray

from mcp_robot.errors import ConfigError

NAME = "mcp_robot_kernels"

# Arrays by their dimensions. An argument of the second group is written to.
Vec = Annotated[NDArray[np.float64], 1, "float64", False]
Table = Annotated[NDArray[np.float64], 2, "float64", False]
Block = Annotated[NDArray[np.float64], 3, "float64", False]
Ints = Annotated[NDArray[np.intp], 1, "intp", False]
OutVec = Annotated[NDArray[np.float64], 1, "float64", True]
OutTable = Annotated[NDArray[np.float64], 2, "float64", True]
OutBlock = Annotated[NDArray[np.float64], 3, "float64", True]

# The build puts its own here, which is given each function and whether Python may call it.
compiler: Callable[[Any, bool], Any] | None = None


@cache
def library_path() -> Path:
    sources = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.rglob("*.py"))))
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "mcp-robot"
    name = f"kernels-{sources.hexdigest()[:16]}-numpy{np.__version__}{sysconfig.get_config_var('EXT_SUFFIX')}"
    from_the_wheel = Path(sysconfig.get_path("platlib")) / "mcp_robot.libs" / name
    cached = Path(os.environ.get("MCP_ROBOT_CACHE") or default).expanduser() / name
    return from_the_wheel if from_the_wheel.exists() else cached


def ensure_built() -> Path:
    if (path := library_path()).exists():
        return path
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with (path.parent / "kernels.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not path.exists():
                print("mcp-robot setup: compiling the kernels (about a minute)", file=sys.stderr, flush=True)
                build = [sys.executable, "-m", "mcp_robot.kernels.build"]
                subprocess.run(build, stdin=subprocess.DEVNULL, stdout=sys.__stderr__, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise ConfigError(f"cannot compile the kernels into {path.parent}, which needs g++: {error}") from error
    return path


@cache
def _library() -> ModuleType:
    spec = importlib.util.spec_from_file_location(NAME, ensure_built())
    assert spec is not None
    return importlib.util.module_from_spec(spec)


def inner[F: Callable[..., Any]](function: F) -> F:
    """Only kernels call it. It allocates nothing."""
    return cast(F, compiler(function, False)) if compiler else function


def exported[F: Callable[..., Any]](function: F) -> F:
    """The compiled code checks no types, so this wrapper does. Lengths are the caller's to keep."""
    if compiler:
        return cast(F, compiler(function, True))
    compiled = getattr(_library(), function.__name__)
    hints = [get_args(hint)[1:] for name, hint in function.__annotations__.items() if name != "return"]
    arrays = [(index, hint[0], np.dtype(hint[1]), hint[2]) for index, hint in enumerate(hints) if hint]

    @wraps(function)
    def call(*given: Any) -> Any:
        arguments = list(given)
        for index, dimensions, dtype, is_written in arrays:
            array = arguments[index] = np.ascontiguousarray(given[index], dtype)
            if array.ndim != dimensions or (is_written and array is not given[index]):
                raise TypeError(f"argument {index} of {function.__name__} is not a plain {dimensions}-D {dtype} array")
        return compiled(*arguments)

    return cast(F, call)
