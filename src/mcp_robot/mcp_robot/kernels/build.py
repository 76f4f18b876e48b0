"""Compiles the kernels into one extension module. With numba's JIT, each node would take 100 MB and a second more.

numba makes a C function of each exported kernel, llvmlite turns their LLVM code into an object file, and g++ links
that with binding.cpp, which lets Python call them. The result needs neither numba nor its runtime library.
"""

import importlib
import os
import pkgutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, get_args

import numpy as np

from mcp_robot import kernels
from mcp_robot.kernels import native

# These are the names that binding.cpp has for its allocator and for the types of numbers.
_ALLOCATE = "allocate_scratch"
_LETTERS = {float: "f", int: "i", bool: "b"}


def _argument(hint: Any, index: int) -> tuple[str, str]:
    """Returns a parameter's description for binding.cpp, and the expression that reads it in the C function."""
    if hint in _LETTERS:
        value = f"reals[{index}]" if hint is float else f"{hint.__name__}(integers[{3 * index}])"
        return f"{{'{_LETTERS[hint]}', 0, false}}", value
    _, dimensions, element, is_written = get_args(hint)
    shape = "".join(f"integers[{3 * index + axis}], " for axis in range(dimensions))
    description = f"{{'{_LETTERS[element]}', {dimensions}, {str(is_written).lower()}}}"
    return description, f"carray(data[{index}], ({shape}), np.{np.dtype(element)})"


def _result(hint: Any, expression: str) -> tuple[str, list[str]]:
    """Returns a result's layout for binding.cpp, such as "(f(fff))", and an expression for each number in it."""
    if hint is None:
        return "n", []
    if hint in _LETTERS:
        return _LETTERS[hint], [expression]
    items = get_args(getattr(hint, "__value__", hint))
    parts = [_result(item, f"{expression}[{index}]") for index, item in enumerate(items)]
    return f"({''.join(layout for layout, _ in parts)})", [number for _, numbers in parts for number in numbers]


def _c_function(kernel: Callable[..., Any]) -> tuple[Any, str]:
    """Compiles a kernel behind binding.cpp's `Entry` signature. Returns the cfunc and its line of kernels.inc."""
    import numba
    from numba.types import CPointer, float64, intp, void, voidptr

    hints = dict(kernel.__annotations__)
    layout, numbers = _result(hints.pop("return"), "result")
    descriptions, values = zip(*(_argument(hint, index) for index, hint in enumerate(hints.values())), strict=True)
    lines = [f"def {kernel.__name__}(data, integers, reals, results):", f"result = kernel({', '.join(values)})"]
    lines += [f"results[{index}] = {number}" for index, number in enumerate(numbers)]
    names: dict[str, Any] = {"kernel": kernel, "carray": numba.carray, "np": np, "__name__": __name__}
    exec("\n    ".join(lines), names)
    signature = void(CPointer(voidptr), CPointer(intp), CPointer(float64), CPointer(float64))
    line = f'KERNEL({kernel.__name__}, "{layout}", {len(numbers)}, {", ".join(descriptions)})\n'
    return numba.cfunc(signature)(names[kernel.__name__]), line


def _compile_scratch_arrays() -> None:
    """Tells numba that `scratch.empty` takes its memory from binding.cpp."""
    import llvmlite.binding as llvm
    import numba
    from numba.extending import overload

    from mcp_robot.kernels import scratch

    allocate = numba.types.ExternalFunction(_ALLOCATE, numba.types.voidptr(numba.intp))
    # numba also loads what it compiles, for which the symbol needs an address. Nothing calls it in this process.
    llvm.add_symbol(_ALLOCATE, 1)

    def empty(shape: Any, dtype: Any = np.float64) -> Any:
        size = 8
        for length in shape:
            size *= length
        return numba.carray(allocate(size), shape, dtype)

    overload(scratch.empty, strict=False)(lambda shape, dtype=np.float64: empty)


def _object_code(functions: dict[str, Any]) -> bytes:
    """Joins the cfuncs, by their kernels' names, into an object file for any CPU of this architecture."""
    import llvmlite.binding as llvm

    target = llvm.Target.from_triple(llvm.get_process_triple())
    machine = target.create_target_machine(cpu="generic", opt=3, reloc="pic", codemodel="small")
    module, *others = (llvm.parse_assembly(function.inspect_llvm()) for function in functions.values())
    for other in others:
        module.link_in(other)
    # Once LLVM knows every caller, it drops numba's reference counting and error handling, which nothing reaches.
    entries = {function.native_name: f"kernel_{name}" for name, function in functions.items()}
    for value in (*module.functions, *module.global_variables):
        if value.name in entries:
            value.name = entries[value.name]
        elif not value.is_declaration:
            value.linkage = "internal"
    # Some counts are seen to be idle only after the first round has inlined the functions that return arrays.
    for _ in range(2):
        passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
        passes.getModulePassManager().run(module, passes)
    needed = {value.name for value in module.functions if value.is_declaration and not value.name.startswith("llvm.")}
    # IEEE 754 fixes every bit of a square root, so any library's will do.
    if needed := needed - {_ALLOCATE, "sqrt"}:
        raise SystemExit(
            f"A kernel needs {', '.join(sorted(needed))}. Kernels cannot raise exceptions or call libraries, "
            "and they make arrays only with kernels/scratch.py."
        )
    return bytes(machine.emit_object(module))


def build(modules: Iterable[str], path: Path) -> None:
    """Compiles the kernels of the named modules, which this process must not have imported yet, into `path`."""
    os.environ.update(NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="")
    from numba.extending import register_jitable

    exported = []

    def register(kernel: Callable[..., Any], is_exported: bool) -> None:
        # With NumPy's error model, a division by zero gives an infinity or a NaN instead of an exception.
        register_jitable(error_model="numpy")(kernel)
        if is_exported:
            exported.append(kernel)

    native.register = register
    _compile_scratch_arrays()
    for module in modules:
        importlib.import_module(module)
    compiled = {kernel.__name__: _c_function(kernel) for kernel in exported}
    with tempfile.TemporaryDirectory(dir=path.parent) as name:
        folder = Path(name).absolute()
        (folder / "kernels.o").write_bytes(_object_code({name: cfunc for name, (cfunc, _) in compiled.items()}))
        (folder / "kernels.inc").write_text("".join(line for _, line in compiled.values()))
        includes = [f"-I{include}" for include in (folder, sysconfig.get_path("include"), np.get_include())]
        sources = [Path(__file__).with_name("binding.cpp"), folder / "kernels.o"]
        options = ["-std=c++17", "-O2", "-shared", "-fPIC", "-Wl,-Bsymbolic"]
        subprocess.run(["g++", *options, *includes, *map(str, sources), "-o", folder / path.name], check=True)
        (folder / path.name).rename(path)


if __name__ == "__main__":
    found = pkgutil.walk_packages(kernels.__path__, f"{kernels.__name__}.")
    build((module.name for module in found), native.library_path())
