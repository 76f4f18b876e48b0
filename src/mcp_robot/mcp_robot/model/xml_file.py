"""Reads a URDF, an SRDF or a xacro file, within the limits of a file."""

import json
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers.expat import errors

from mcp_robot.errors import ConfigError
from mcp_robot.model import file_limits
from mcp_robot.model.file_limits import MAX_DEPTH, MAX_XML_BYTES, MAX_XML_ELEMENTS, MIB, TooLarge, require_within

_EXPANDED = "characters, once its entities and macros are expanded"
_RUNAWAY = "Look for a macro that calls itself, or an expression that grows without end."


class _BoundedBuilder(ElementTree.TreeBuilder):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path, self._elements, self._characters, self._depth = path, 0, 0, 0

    def _count(self, characters: int) -> None:
        self._characters += characters
        require_within(self._path, self._characters, MAX_XML_BYTES, _EXPANDED)

    def start(self, tag: str, attributes: dict[str, str], /) -> ElementTree.Element:
        self._elements, self._depth = self._elements + 1, self._depth + 1
        require_within(self._path, self._elements, MAX_XML_ELEMENTS, "elements")
        require_within(self._path, self._depth, MAX_DEPTH, "levels of nesting")
        self._count(sum(map(len, attributes.values())))
        return super().start(tag, attributes)

    def end(self, tag: str, /) -> ElementTree.Element:
        self._depth -= 1
        return super().end(tag)

    def data(self, text: str, /) -> None:
        self._count(len(text))
        super().data(text)


def blank_lines_before(text: str) -> int:
    """XML forbids them before its declaration, and people leave them."""
    return text.count("\n", 0, len(text) - len(text.lstrip()))


def parse_xml(path: Path, text: str) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(text.lstrip(), ElementTree.XMLParser(target=_BoundedBuilder(path)))
    except ElementTree.ParseError as error:
        if error.code == errors.codes[errors.XML_ERROR_AMPLIFICATION_LIMIT_BREACH]:
            raise TooLarge(path, MAX_XML_BYTES, _EXPANDED) from error
        line, cause = blank_lines_before(text) + error.position[0], str(error).partition(":")[0]
        raise ConfigError(f"{path}, line {line}: this is not well-formed XML: {cause}") from error


def expand_xacro(path: Path, text: str, arguments: Mapping[str, str]) -> str:
    """In a process of its own, since a macro's expressions are Python and can take any time and memory."""
    seconds, memory = file_limits.MAX_XACRO_SECONDS, file_limits.MAX_XACRO_MEMORY
    job = {"path": str(path), "text": text.lstrip(), "arguments": dict(arguments), "seconds": seconds, "memory": memory}
    command = [sys.executable, "-P", str(Path(__file__).with_name("xacro_worker.py"))]
    done = subprocess.run(command, input=json.dumps(job).encode(), stdout=subprocess.PIPE, check=False)
    if done.returncode < 0:
        raise TooLarge(path, seconds, "seconds of macros to expand", _RUNAWAY)
    answer = json.loads(done.stdout or "{}")
    if "error" in answer:
        raise ConfigError(f"{path}: xacro: {answer['error']}")
    if "text" not in answer:
        raise TooLarge(path, memory // MIB, "MiB of macros, or more calls within calls than Python allows", _RUNAWAY)
    require_within(path, len(answer["text"]), MAX_XML_BYTES, _EXPANDED)
    return str(answer["text"])
