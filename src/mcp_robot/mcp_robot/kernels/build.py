"""Compiles the kernels into one extension module. With numba's JIT, each node would take 100 MB and a second more."""

import importlib
import os
import pkgutil
import tempfile
import warnings
from pathlib import Path
from typing import Any, get_args

from mcp_robot import kernels
from mcp_robot.kernels import native


def main() -> None:
    os.environ.update(NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="")
    warnings.filterwarnings("ignore", "The 'pycc' module is pending deprecation")
    import numba
    from numba.pycc import CC

    scalars = {float: numba.float64, int: numba.intp, bool: numba.boolean}
    module = CC(native.NAME)

    def numba_type(hint: Any) -> Any:
        return scalars.get(hint) or numba.types.Array(getattr(numba, get_args(hint)[2]), get_args(hint)[1], "C")

    def compiler(function: Any, is_exported: bool) -> Any:
        # Without reference counting, handing arrays to an inner function costs nothing.
        kernel = numba.njit(function, error_model="numpy", _nrt=is_exported, no_cfunc_wrapper=True)
        if is_exported:
            hints = {name: hint for name, hint in function.__annotations__.items() if name != "return"}
            # An entry point cannot be given options, so it only passes the call on.
            entry = eval(
                f"lambda {', '.join(hints)}: kernel({', '.join(hints)})", {"kernel": kernel, "__name__": __name__}
            )
            signature = tuple(map(numba_type, hints.values()))
            kernel.compile(signature)
            module.export(function.__name__, kernel.overloads[signature].signature)(entry)
        return kernel

    native.compiler = compiler
    for source in pkgutil.walk_packages(kernels.__path__, f"{kernels.__name__}."):
        importlib.import_module(source.name)
    path = native.library_path()
    with tempfile.TemporaryDirectory(dir=path.parent) as module.output_dir:
        module.compile()
        (Path(module.output_dir) / module.output_file).rename(path)


if __name__ == "__main__":
    main()
