"""Joins the kernels' Python source to its compiled form. Only the build imports numba."""

import fcntl
import hashlib
import importlib.util
import os
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any, cast

import numpy as np
from numpy.typing import NDArray

from mcp_robot.errors import ConfigError

NAME = "mcp_robot_kernels"

# Each alias gives an array's number of dimensions, the type of its elements, and whether the kernel writes to it.
Vec = Annotated[NDArray[np.float64], 1, float, False]
Table = Annotated[NDArray[np.float64], 2, float, False]
Block = Annotated[NDArray[np.float64], 3, float, False]
Ints = Annotated[NDArray[np.intp], 1, int, False]
OutVec = Annotated[NDArray[np.float64], 1, float, True]
OutTable = Annotated[NDArray[np.float64], 2, float, True]
OutBlock = Annotated[NDArray[np.float64], 3, float, True]

# The build sets this. It is called with each kernel, and with whether Python may call that kernel.
register: Callable[[Any, bool], None] | None = None


@cache
def library_path() -> Path:
    """Returns where the library for exactly this source is, or will be once it is built."""
    files = sorted(file for file in Path(__file__).parent.rglob("*") if file.suffix in (".py", ".cpp"))
    sources = hashlib.sha256(b"".join(file.read_bytes() for file in files))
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
    """Marks a function that only kernels call."""
    if register:
        register(function, False)
    return function


def exported[F: Callable[..., Any]](function: F) -> F:
    """Replaces a function with its compiled form, which takes positional arguments only.

    A call checks each array's type and number of dimensions against the annotations, and converts those that are only
    read. Nothing checks lengths or indices, so the caller must get the shapes right.
    """
    if register:
        register(function, True)
        return function
    return cast(F, getattr(_library(), function.__name__))
