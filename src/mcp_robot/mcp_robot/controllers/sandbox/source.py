"""Maps a byte offset in a binary to its line of WAT. wasmtime gives only the offset of a type error or a trap."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import wasmtime

_TOKEN = re.compile(r'\(;|;\)|;;[^\n\r]*|"(?:[^"\\]|\\.)*"|[()]|[^\s()";]+', re.DOTALL)
_BODIES = {"func", "block", "loop", "then", "else"}
_DECLARATIONS = {"param", "result", "local", "type", "export", "import"}
_MNEMONIC = re.compile(r"(?!(nan|inf|func|extern|[if]\d+x\d+)$)[a-z][\w.]*")


def tokens(code: str) -> Iterator[re.Match[str]]:
    """Yields the tokens of WAT code, skipping comments."""
    depth, position = 0, 0
    while token := (re.compile(r"\(;|;\)") if depth else _TOKEN).search(code, position):
        position = token.end()
        if token[0] in ("(;", ";)"):
            depth = max(depth + (1 if token[0] == "(;" else -1), 0)
        elif not token[0].startswith(";;"):
            yield token


@dataclass(frozen=True)
class _Instruction:
    """An instruction's offsets in the text. A `nop` inserted at `before` is assembled just ahead of it."""

    before: int
    written_at: int


def _instructions(code: str) -> list[_Instruction]:
    """Returns the instructions in the order in which they are assembled: a folded one comes after its operands."""
    found: list[_Instruction] = []
    heads: list[re.Match[str]] = []
    previous = None
    for token in tokens(code):
        in_code = any(head[0] == "func" for head in heads[:2]) and not any(h[0] in _DECLARATIONS for h in heads[-2:])
        if previous is not None and previous[0] == "(":
            if in_code and token[0] == "then":
                found.append(_Instruction(previous.start(), heads[-1].start()))
            heads.append(token)
        elif token[0] == ")" and heads:
            head = heads.pop()
            if in_code and head[0] != "if":
                found.append(_Instruction(token.start(), token.start() if head[0] in _BODIES else head.start()))
        elif in_code and heads[-1][0] in _BODIES and _MNEMONIC.fullmatch(token[0]):
            found.append(_Instruction(token.start(), token.start()))
        previous = token
    return found


def _first_change_from_the_end(binary: bytes, longer: bytes) -> int:
    """Returns the offset in `binary` at which `longer` has a byte inserted.

    It searches from the end, because earlier bytes hold sizes and so differ too.
    """
    offset, shift = len(binary), len(longer) - len(binary)
    # A run of real nops counts as one place.
    while offset and binary[offset - 1] == longer[offset - 1 + shift]:
        offset -= 1
    return offset


def line_of(code: str, offset: int) -> int | None:
    """Returns the line of the instruction at a byte offset, or None.

    It bisects the instructions, assembling the text with a `nop` added to see where each one lands.
    """
    binary, instructions = bytes(wasmtime.wat2wasm(code)), _instructions(code)
    low, high = 0, len(instructions)
    while low < high:
        middle = (low + high) // 2
        at = instructions[middle].before
        try:
            longer = bytes(wasmtime.wat2wasm(f"{code[:at]} (nop) {code[at:]}"))
        except wasmtime.WasmtimeError:
            return None
        low, high = (middle + 1, high) if _first_change_from_the_end(binary, longer) <= offset else (low, middle)
    return code.count("\n", 0, instructions[low - 1].written_at) + 1 if low else None


def quote(code: str, line: int) -> str:
    return f"line {line} (`{code.split(chr(10))[line - 1].strip()[:120]}`)"
