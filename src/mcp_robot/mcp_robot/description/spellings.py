"""Coerces unambiguous values to the types that a JSON schema asks for. All else is left for validation to refuse.

Clients send numbers, flags and lists as text, and people paste messages as ROS prints them.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from mcp_robot.description.yaml_parser import YAML_ERRORS, compose, construct
from mcp_robot.errors import ConfigError

type Schema = dict[str, Any]

_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]{1,3})?", re.IGNORECASE)
_LONGEST_NUMBER = 40
_NUMERIC = {"number", "integer"}


def _choices(schema: Schema, definitions: Schema) -> Iterator[Schema]:
    if reference := schema.get("$ref"):
        yield from _choices(definitions[reference.rpartition("/")[2]], definitions)
    elif options := schema.get("anyOf", schema.get("oneOf")):
        for option in options:
            yield from _choices(option, definitions)
    else:
        yield schema


def _from_text(text: str, choices: list[Schema], kinds: set[str]) -> Any:
    word = text.strip().lower()
    if "string" in kinds:
        texts = [choice for choice in choices if choice.get("type") == "string"]
        allowed = [entry for choice in texts for entry in choice.get("enum", [choice.get("const")])]
        matches = {entry for entry in allowed if entry and entry.lower() == word}
        return matches.pop() if len(matches) == 1 and None not in allowed else text
    if kinds & _NUMERIC and len(word) <= _LONGEST_NUMBER and _NUMBER.fullmatch(word):
        return float(word) if re.search("[.e]", word) else int(word)
    if "boolean" in kinds and word in ("true", "false"):
        return word == "true"
    if kinds & {"array", "object"}:
        try:
            # `ros2 topic echo` ends each message with a line of dashes. Values stay text, for the schema to settle.
            root = compose(text.strip().removesuffix("---"), "an argument", types={})
            # A key that is a list, which JSON cannot hold, fails here.
            parsed = root and json.loads(json.dumps(construct(root)))
        except (ConfigError, *YAML_ERRORS):
            return text
        return parsed if isinstance(parsed, list | dict) else text
    return text


def _from_a_message(message: dict[Any, Any], kinds: set[str]) -> Any:
    """Converts a ROS Point or Quaternion to a list, and a Duration to seconds. Anything else is left as it is."""
    for axes in ("xy", "xyz", "xyzw"):
        if "array" in kinds and message.keys() == set(axes):
            return [message[axis] for axis in axes]
    if "number" in kinds and message.keys() == {"sec", "nanosec"}:
        seconds, nanoseconds = (_read(message[key], [{"type": "integer"}], {}, False) for key in ("sec", "nanosec"))
        if type(seconds) is type(nanoseconds) is int:
            return seconds + nanoseconds / 1e9
    return message


def _read(value: Any, schemas: list[Schema], definitions: Schema, drops_nulls: bool) -> Any:
    choices = [choice for schema in schemas for choice in _choices(schema, definitions)]
    kinds = {choice.get("type", "any") for choice in choices}
    if not kinds or "any" in kinds:
        return value
    value = _from_text(value, choices, kinds) if isinstance(value, str) else value
    value = _from_a_message(value, kinds) if isinstance(value, dict) and "object" not in kinds else value
    if isinstance(value, float) and value.is_integer() and kinds & _NUMERIC == {"integer"}:
        return int(value)
    if isinstance(value, list):
        items = [item for choice in choices for item in choice.get("prefixItems", [choice.get("items")]) if item]
        # A long trajectory is mostly lists of plain numbers, so these take a fast path.
        if items and set(map(type, value)) <= {int, float} and all(item.get("type") == "number" for item in items):
            return value
        return [_read(entry, items, definitions, drops_nulls) for entry in value]
    if not isinstance(value, dict):
        return value
    read = {}
    for key, entry in value.items():
        declared = [choice["properties"][key] for choice in choices if key in choice.get("properties", ())]
        others = [other for choice in choices if isinstance(other := choice.get("additionalProperties"), dict)]
        # Most clients send NaN and infinity as null, so a number that is null is never taken to be left out.
        is_a_number = any(one.get("type") in _NUMERIC for schema in declared for one in _choices(schema, definitions))
        if not (entry is None and drops_nulls and declared and not is_a_number):
            read[key] = _read(entry, declared or others, definitions, drops_nulls)
    return read


def as_meant(value: Any, schema: Schema, drops_nulls: bool = False) -> Any:
    return _read(value, [schema], schema.get("$defs", {}), drops_nulls)
