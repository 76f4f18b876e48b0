"""Configures wasmtime. Run as a program, it compiles one binary from stdin to stdout, within resource limits."""

import resource
import sys
from functools import cache

import wasmtime

from mcp_robot.controllers import abi

COMPILE_SECONDS = 3
_COMPILE_MEMORY = 2**30


@cache
def engine() -> wasmtime.Engine:
    config = wasmtime.Config()
    config.consume_fuel = True
    config.max_wasm_stack = abi.STACK_BYTES
    # The bits of a NaN, and relaxed SIMD, would differ between processors.
    config.cranelift_nan_canonicalization = True
    config.wasm_relaxed_simd = False
    # These features could block, or allocate beyond the one capped memory.
    config.wasm_threads = False
    config.wasm_gc = False
    config.wasm_exceptions = False
    config.gc_support = False
    config.wasm_multi_memory = False
    config.wasm_memory64 = False
    # The other cores belong to the control loop.
    config.parallel_compilation = False
    return wasmtime.Engine(config)


def main() -> None:
    for kind, limit in (
        (resource.RLIMIT_CPU, COMPILE_SECONDS),
        (resource.RLIMIT_DATA, _COMPILE_MEMORY),
        (resource.RLIMIT_CORE, 0),
    ):
        resource.setrlimit(kind, (limit, limit))
    try:
        sys.stdout.buffer.write(wasmtime.Module(engine(), sys.stdin.buffer.read()).serialize())
    except wasmtime.WasmtimeError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
