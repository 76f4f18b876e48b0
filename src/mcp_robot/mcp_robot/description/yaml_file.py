"""Reads a YAML file that a person wrote. Each mistake is reported with its line and any likely fix."""

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, RootModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from mcp_robot.description.spellings import as_meant
from mcp_robot.description.yaml_parser import FLOAT, INT, PROFILE_TYPES, YAML_ERRORS, compose, construct, read_yaml_text
from mcp_robot.errors import ConfigError, did_you_mean
from mcp_robot.model.parts.file_limits import MAX_PARTS
from mcp_robot.model.parts.units import spelling_hint

type Place = Sequence[str | int]

_MOST_MISTAKES_TOLD = 50


def _children(node: Node) -> list[Node]:
    if isinstance(node, MappingNode):
        return [entry for pair in node.value for entry in pair]
    return list(node.value) if isinstance(node, SequenceNode) else []


def _nodes(node: Node, seen: set[int]) -> Iterator[Node]:
    if id(node) not in seen:
        seen.add(id(node))
        yield node
        for child in _children(node):
            yield from _nodes(child, seen)


def _require_no_decimal_comma(node: Node) -> None:
    """Refuses a decimal comma, as in [0,5, 2], which would pass for three numbers.

    [0,5,2] is accepted as three numbers, since none of its commas is followed by a blank.
    """
    pairs = list(itertools.pairwise(_children(node)))
    tight = [(a, b) for a, b in pairs if b.start_mark.index == a.end_mark.index + 1]
    for first, second in tight if len(tight) < len(pairs) else ():
        if first.tag == INT and second.tag in (INT, FLOAT) and re.fullmatch(r"\d+(e.*)?", second.value):
            text = f"{first.value},{second.value}"
            problem = f"{text} looks like a decimal comma.{spelling_hint(text)} For two numbers, add a blank after it."
            raise MarkedYAMLError(problem=problem, problem_mark=first.start_mark)


def _require_distinct_keys(node: Node) -> None:
    """Refuses a duplicate key. ruamel.yaml skips that check where a mapping has a merge key, and the later one wins."""
    first_lines: dict[str, int] = {}
    for key in _children(node)[::2] if isinstance(node, MappingNode) else ():
        if isinstance(key, ScalarNode):
            if key.value in first_lines:
                problem = f"{key.value!r} is given twice, first on line {first_lines[key.value]}. Remove one."
                raise MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            first_lines[key.value] = key.start_mark.line + 1


def require_no_slip(root: Node) -> None:
    """Raises a YAMLError for what is valid YAML, but not what was meant."""
    for node in _nodes(root, set()):
        _require_no_decimal_comma(node)
        _require_distinct_keys(node)


def models_in(annotation: Any) -> list[type[BaseModel]]:
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        return [model for argument in get_args(annotation) for model in models_in(argument)]
    return models_in(annotation.model_fields["root"].annotation) if issubclass(annotation, RootModel) else [annotation]


def _keys_at(model: type[BaseModel], place: Place) -> list[str]:
    models = models_in(model)
    for step in place:
        kinds = [one for one in models if (kind := one.model_fields.get("kind")) and step in get_args(kind.annotation)]
        field = models[0].model_fields.get(str(step))
        models = kinds or (models_in(field.annotation) if field else models)
    return list(models[0].model_fields)


def _explained(error: ErrorDetails, model: type[BaseModel]) -> str:
    kind, place, value = error["type"], error["loc"], error["input"]
    message = error["msg"].removeprefix("Value error, ").rstrip(".") + "."
    if kind == "extra_forbidden":
        keys = _keys_at(model, place[:-1])
        return f"There is no such key.{did_you_mean(str(place[-1]), keys) or f' The keys are: {", ".join(keys)}.'}"
    if kind == "missing" and isinstance(place[-1], int):
        is_rotation = "orientation" in place
        return "It has too few numbers." + " An orientation is a quaternion [x, y, z, w], not angles." * is_rotation
    # A shorter list is a vector of a fixed length.
    if kind in ("too_long", "string_too_long") and error["ctx"]["max_length"] >= MAX_PARTS:
        return f"too_large: {message}"
    if kind == "string_type" and isinstance(value, bool | int | float):
        return f"{message} Put it in quotes."
    if kind in ("float_type", "int_type") and isinstance(value, str):
        return f"{value!r} is not a number.{spelling_hint(value) or ' Write it with digits and a decimal point.'}"
    return message


def _follows_from(error: ErrorDetails, other: ErrorDetails) -> bool:
    place, others = error["loc"], other["loc"]
    if error["type"] == "missing" and other["type"] == "extra_forbidden" and place[:-1] == others[:-1]:
        return bool(did_you_mean(str(others[-1]), [str(place[-1])]))
    return error["type"] == "too_short" and len(others) > len(place) and others[: len(place)] == place


def _syntax_hint(problem: str) -> str:
    hints = {"'\\t'": ". Indent with blanks, not tabs.", "'`'": ". Remove the lines of ``` around it."}
    return next((hint for character, hint in hints.items() if character in problem), "")


class YamlFile:
    def __init__(self, path: Path) -> None:
        # Text that was copied from a web page has no-break spaces for its indents, and after its colons.
        text = re.sub(r"(?m)(^|(?<=[:,-]))[ \xa0]+", lambda run: " " * len(run[0]), read_yaml_text(path))
        self.path = path
        try:
            self._root = compose(text, path, PROFILE_TYPES)
            if self._root is None:
                raise ConfigError(f"{path} is empty")
            require_no_slip(self._root)
            # The content is kept as JSON, from which a strict model accepts a list for a tuple.
            self._json = json.dumps(construct(self._root), default=str)
        except MarkedYAMLError as error:
            line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
            raise ConfigError(f"{path}{line}: {error.problem}{_syntax_hint(str(error.problem))}") from error
        except YAML_ERRORS as error:
            raise ConfigError(f"{path} cannot be read as plain YAML: {error}") from error

    def _find(self, place: Place) -> tuple[Node, Node]:
        """Returns the key and value nodes at a path, or at as much of that path as the file has."""
        node = marked = self._root
        assert node is not None and marked is not None
        for step in place:
            if isinstance(node, MappingNode):
                marked, node = next((pair for pair in node.value[::-1] if pair[0].value == step), (marked, node))
            elif isinstance(node, SequenceNode) and isinstance(step, int) and step < len(node.value):
                marked = node = node.value[step]
        return marked, node

    def is_blank(self, place: Place) -> bool:
        """Returns whether the key at that path is present with no value after it."""
        key, value = self._find(place)
        return bool(key.value == place[-1] and value.value == "")

    def error(self, place: Place, message: str) -> ConfigError:
        return ConfigError(f"{self.path}, line {self._find(place)[0].start_mark.line + 1}: {message}")

    def error_about(self, word: str, message: str) -> ConfigError:
        """Returns an error that points to the first line where `word` is a key or a value."""
        assert self._root is not None
        node = next((node for node in _nodes(self._root, set()) if node.value == word), self._root)
        return ConfigError(f"{self.path}, line {node.start_mark.line + 1}: {message}")

    def invalid(self, error: ValidationError, model: type[BaseModel], within: Place = ()) -> ConfigError:
        errors, lines = error.errors()[:_MOST_MISTAKES_TOLD], []
        for entry in errors:
            if not any(_follows_from(entry, other) for other in errors):
                key = next((f"{step}: " for step in entry["loc"][::-1] if isinstance(step, str)), "")
                lines.append(str(self.error((*within, *entry["loc"]), key + _explained(entry, model))))
        return ConfigError("\n".join(dict.fromkeys(lines)))

    def parse[T: BaseModel](self, model: type[T]) -> T:
        # Making the schema would slow every node's start, and a clean file does not need it.
        with suppress(ValidationError):
            return model.model_validate_json(self._json)
        try:
            return model.model_validate_json(json.dumps(as_meant(json.loads(self._json), model.model_json_schema())))
        except ValidationError as error:
            raise self.invalid(error, model) from error


def read_yaml[T: BaseModel](path: Path, model: type[T]) -> T:
    return YamlFile(path).parse(model)
