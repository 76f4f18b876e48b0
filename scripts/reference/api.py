"""The typed methods and results of the Python API, as the source of mcp_robot/api/tools.py."""

import subprocess
import sys
import textwrap

from mcp_robot_bridge.schemas import schema_of
from mcp_robot_bridge.tools import every_robot_tool, lerobot_tools

_SCALARS = {"string": "str", "number": "float", "integer": "int", "boolean": "bool", "null": "None"}
_HEAD = '''"""Each tool as a method, and its result as a class. Made from the code by ./run docs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict


class Result(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True)
'''
_BASE = """
class Tools(ABC):
    @abstractmethod
    def _call[R: Result](self, name: str, result: type[R], /, **arguments: Any) -> R: ...
"""


def _type(schema, lists="list", mappings="dict"):
    if "$ref" in schema:
        return schema["$ref"].rpartition("/")[2]
    if choices := schema.get("anyOf", schema.get("oneOf")):
        return " | ".join(dict.fromkeys(_type(choice, lists, mappings) for choice in choices))
    if values := schema.get("enum", [schema["const"]] if "const" in schema else None):
        return f"Literal[{', '.join(map(repr, values))}]"
    if schema.get("type") == "array":
        return f"{lists}[{_type(schema.get('items', {}), lists, mappings)}]"
    if schema.get("type") == "object":
        others = schema.get("additionalProperties")
        return f"{mappings}[str, {_type(others, lists, mappings) if isinstance(others, dict) else 'Any'}]"
    return _SCALARS.get(schema.get("type"), "Any")


def _or_none(kind):
    return kind if kind.endswith("None") else f"{kind} | None"


def _field(name, schema, is_required):
    kind = _type(schema)
    if name == "violations":
        return f"{name}: Sequence[{kind.removesuffix(' | None').removeprefix('list[')[:-1]}] = ()"
    # A result leaves out whatever is None.
    return f"{name}: {kind}" if is_required and not kind.endswith("None") else f"{name}: {_or_none(kind)} = None"


def _result(name, schema, has_a_picture=False):
    fields = schema.get("properties", {})
    # A refusal has only these two, so a result that can be one needs nothing else.
    required = {"status"} if {"status", "violations"} <= set(fields) else set(schema.get("required", ()))
    lines = [_field(key, value, key in required) for key, value in fields.items()] + ["image: bytes"] * has_a_picture
    return f"\nclass {name}(Result):\n" + textwrap.indent("\n".join(lines) or "pass", "    ") + "\n"


def _method(tool):
    schema = schema_of(tool.arguments)
    kinds = {key: _type(value, "Sequence", "Mapping") for key, value in schema["properties"].items()}
    required = schema.get("required", ())
    typed = [f"{key}: {kind}" if key in required else f"{key}: {_or_none(kind)} = None" for key, kind in kinds.items()]
    # As over MCP, no mistake in its arguments may keep a stop from stopping.
    others = ["**_: object"] * (tool.name in ("stop", "stop_controller", "emergency_stop"))
    words = textwrap.fill(f'"""{tool.description} """', 116, initial_indent=" " * 8, subsequent_indent=" " * 8)
    result, passed = tool.result.__name__, "".join(f", {key}={key}" for key in kinds)
    return (
        f"\n    def {tool.name}({', '.join(['self', *['*'] * bool(typed), *typed, *others])}) -> {result}:\n{words}\n"
        f"        return self._call({tool.name!r}, {result}{passed})\n"
    )


def source():
    tools, results = (every_robot_tool() | lerobot_tools()).values(), {}
    for tool in tools:
        schema = tool.result.model_json_schema()
        named = {name: _result(name, part) for name, part in schema.get("$defs", {}).items() if "properties" in part}
        named |= {
            name: f"\ntype {name} = {_type(part)}\n"
            for name, part in schema.get("$defs", {}).items()
            if name not in named
        }
        named[tool.result.__name__] = _result(tool.result.__name__, schema, not tool.result.structured)
        for name, text in named.items():
            assert results.setdefault(name, text) == text, f"two results are named {name}"
    text = _HEAD + "".join(results.values()) + _BASE + "".join(map(_method, tools))
    command = [sys.executable, "-m", "ruff", "format", "--line-length", "120", "--stdin-filename", "tools.py"]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
