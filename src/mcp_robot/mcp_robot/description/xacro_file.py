"""Reads a URDF or an SRDF, and expands it if it is xacro."""

import json
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from mcp_robot.description.files import read_bytes
from mcp_robot.description.packages import Packages
from mcp_robot.description.xml_file import EXPANDED, parse_xml, xml_text
from mcp_robot.errors import ConfigError
from mcp_robot.model.parts import file_limits
from mcp_robot.model.parts.file_limits import MAX_XML_BYTES, MIB, TooLarge, require_within

_RUNAWAY = "Look for a macro that calls itself, or an expression that grows without end."


@dataclass(frozen=True)
class ExpandedXml:
    """A parsed description, with the packages that its macros looked for and the arguments that they use."""

    text: str
    root: ElementTree.Element
    is_xacro: bool = False
    packages_used: frozenset[str] = frozenset()
    arguments: frozenset[str] = frozenset()


def _expanded(path: Path, text: str, arguments: Mapping[str, str], packages: Packages) -> ExpandedXml:
    """Expands xacro in a subprocess, since a macro's expressions are Python and can take any time and memory."""
    seconds, memory = file_limits.MAX_XACRO_SECONDS, file_limits.MAX_XACRO_MEMORY
    job = {"path": str(path), "text": text.lstrip(), "arguments": dict(arguments), "packages": dict(packages)}
    request = json.dumps(job | {"seconds": seconds, "memory": memory}, default=str).encode()
    command = [sys.executable, "-P", "-m", "mcp_robot.description.xacro_worker"]
    done = subprocess.run(command, input=request, stdout=subprocess.PIPE, check=False)
    if done.returncode < 0:
        raise TooLarge(path, seconds, "seconds of macros to expand", _RUNAWAY)
    answer = json.loads(done.stdout or "{}")
    if "error" in answer:
        raise ConfigError(f"{path}: xacro: {answer['error']}")
    if "text" not in answer:
        raise TooLarge(path, memory // MIB, "MiB of macros, or more calls within calls than Python allows", _RUNAWAY)
    require_within(path, len(text := answer["text"]), MAX_XML_BYTES, EXPANDED)
    return ExpandedXml(text, parse_xml(path, text), True, frozenset(answer["packages"]), frozenset(answer["arguments"]))


def read_description(path: Path, arguments: Mapping[str, str], packages: Packages) -> ExpandedXml:
    root, text = parse_xml(path, data := read_bytes(path, MAX_XML_BYTES)), xml_text(data)
    if path.suffix == ".xacro" or any("xacro}" in element.tag for element in root.iter()):
        return _expanded(path, text, arguments, packages)
    return ExpandedXml(text, root)
