"""Compiles WAT into a module that keeps to the ABI, or raises a refusal that says where it does not."""

import re
import subprocess
import sys
from typing import Any

import wasmtime

from mcp_robot.contracts.limits import MAX_CODE_BYTES, MAX_LOOPS, require_at_most
from mcp_robot.contracts.violations import Refusal, Violation, refusal
from mcp_robot.controllers import abi
from mcp_robot.controllers.sandbox import source
from mcp_robot.controllers.sandbox.engine import COMPILE_SECONDS, engine
from mcp_robot.model.parts.units import spelling_hint

_PROCESS = '(func (export "process") (param $tick i64) ...)'
_MOST_IMPORT_ERRORS = 8
# Code of up to this many words is compiled in this process. Longer code can keep the compiler busy for minutes, as with
# many locals that are set in nested blocks.
_QUICK_WORDS = 500


def last_cause(error: Exception) -> str:
    return re.sub(r"^(\d+: )?(wasm trap: )?", "", str(error).strip().splitlines()[-1].strip())


def _assembled(code: str, words: list[str]) -> bytes:
    # A few bytes of binary can declare enough locals to keep the compiler busy for minutes.
    if "binary" in words or "component" in words:
        raise refusal("compile_error", "The code must be one core module, written as text.")
    require_at_most("The code", words.count("loop"), MAX_LOOPS, "loops")
    try:
        return bytes(wasmtime.wat2wasm(code))
    except wasmtime.WasmtimeError as error:
        cause, place = str(error).splitlines()[0], re.search(r"<anon>:(\d+):(\d+)", str(error))
        if cause.startswith("unknown operator"):
            cause += "; expected an instruction such as f64.add, or a closing parenthesis"
        if place and (comma := re.search(r"-?\d+,\d+", code.split("\n")[int(place[1]) - 1].partition(";;")[0])):
            cause += f".{spelling_hint(comma[0]).rstrip('.')}"
        where = f" in {source.quote(code, int(place[1]))}, column {place[2]}" if place else ""
        raise refusal("compile_error", f"Syntax error{where}: {cause[:300]}.") from None


def _compiled_within_limits(binary: bytes) -> wasmtime.Module:
    """Compiles in a child process with limits on time and memory, since nothing can interrupt the compiler."""
    done = subprocess.run(
        [sys.executable, "-P", "-m", engine.__module__], input=binary, capture_output=True, check=False
    )
    if done.returncode < 0:
        message = (
            f"The code takes over {COMPILE_SECONDS} s to compile. Split it into functions with fewer locals and blocks."
        )
        raise refusal("too_large", message, limit=float(COMPILE_SECONDS), unit="s")
    if done.returncode:
        raise wasmtime.WasmtimeError(done.stderr.decode(errors="replace"))
    return wasmtime.Module.deserialize(engine(), done.stdout)


def _compiled(code: str) -> wasmtime.Module:
    words = [token[0] for token in source.tokens(code) if token[0] not in ("(", ")")]
    binary = _assembled(code, words)
    try:
        wasmtime.Module.validate(engine(), binary)
        return wasmtime.Module(engine(), binary) if len(words) <= _QUICK_WORDS else _compiled_within_limits(binary)
    except wasmtime.WasmtimeError as error:
        cause, offset = re.fullmatch(r"(.*?)(?: \(at offset (0x\w+)\))?", last_cause(error)).groups()  # type: ignore[union-attr]
        line = source.line_of(code, int(offset, 16)) if offset else None
        where = f" in {source.quote(code, line)}" if line else ""
        raise refusal("compile_error", f"Invalid code{where}: {cause[:300]}.") from None


def _signature(kind: Any) -> str:
    if not isinstance(kind, wasmtime.FuncType):
        return f"a {type(kind).__name__.removesuffix('Type').lower()}"
    return abi.signature(tuple(map(str, kind.params)), tuple(map(str, kind.results)))


def _link_errors(module: wasmtime.Module) -> list[str]:
    offered = {(entry.module, entry.name): entry for entry in abi.IMPORTS}
    errors, exports = [], {entry.name: entry.type for entry in module.exports}
    for wanted in module.imports:
        known = offered.get((wanted.module, wanted.name or ""))
        if known is None:
            names = ", ".join(entry.path for entry in abi.IMPORTS)
            errors.append(f"There is no import {f'{wanted.module}.{wanted.name}'[:100]!r}. There are: {names}.")
        elif _signature(wanted.type) != known.signature:
            errors.append(f"{known.path} is imported as {_signature(wanted.type)}; expected {known.signature}.")
        elif known.name == "get_copy" and not isinstance(exports.get("memory"), wasmtime.MemoryType):
            errors.append('config.get_copy writes to an exported memory; expected (memory (export "memory") 1).')
    errors = errors[:_MOST_IMPORT_ERRORS]
    if "process" not in exports:
        errors.append(f"The module exports no process; expected {_PROCESS}.")
    elif _signature(exports["process"]) != abi.signature(("i64",), ()):
        errors.append(f"process is {_signature(exports['process'])}; expected {_PROCESS} with no result.")
    return errors


def compile_controller(code: str) -> wasmtime.Module:
    require_at_most("The code", len(code.encode()), MAX_CODE_BYTES, "bytes")
    module = _compiled(code)
    if errors := _link_errors(module):
        raise Refusal(Violation(code="compile_error", message=message) for message in errors)
    return module
