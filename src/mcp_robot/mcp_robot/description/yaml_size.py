"""Measures YAML while it is parsed, so that it is refused before anything large has been built."""

from dataclasses import dataclass
from typing import Any

from mcp_robot.model.parts.file_limits import (
    MAX_DEPTH,
    MAX_YAML_BYTES,
    MAX_YAML_VALUE_LENGTH,
    MAX_YAML_VALUES,
    TooLarge,
    require_within,
)


@dataclass
class _OpenValue:
    """A value whose end has not been read yet. `levels` is the deepest nesting within it so far."""

    anchor: str | None
    values_before: int
    characters_before: int
    levels: int = 0


class YamlSize:
    """Adds up the size of a YAML document. An alias counts as everything that it expands to."""

    def __init__(self, source: object) -> None:
        self._source, self._values, self._characters = source, 0, 0
        self._open: list[_OpenValue] = []
        # The values, characters and levels that each anchor stands for.
        self._anchored: dict[str | None, tuple[int, int, int]] = {}

    def _add(self, where: str, values: int, characters: int, levels: int) -> None:
        self._values, self._characters = self._values + values, self._characters + characters
        require_within(where, self._values, MAX_YAML_VALUES, "values, with its aliases written out")
        require_within(where, self._characters, MAX_YAML_BYTES, "characters, with its aliases written out")
        require_within(where, len(self._open) + levels, MAX_DEPTH, "levels of nesting")
        if self._open:
            self._open[-1].levels = max(self._open[-1].levels, levels)

    def count(self, event: Any) -> None:
        """Takes the next event of ruamel.yaml's parser or PyYAML's. Raises TooLarge, with the source and the line."""
        kind, where = type(event).__name__, f"{self._source}, line {event.start_mark.line + 1}"
        if kind == "AliasEvent":
            if any(value.anchor == event.anchor for value in self._open):
                raise TooLarge(where, MAX_DEPTH, "levels of nesting", f"The alias *{event.anchor} contains itself.")
            # The library itself refuses an alias that has no anchor.
            self._add(where, *self._anchored.get(event.anchor, (0, 0, 0)))
        if kind in ("ScalarEvent", "SequenceStartEvent", "MappingStartEvent"):
            length = len(getattr(event, "value", ""))
            require_within(where, length, MAX_YAML_VALUE_LENGTH, "characters in one value")
            self._open.append(_OpenValue(event.anchor, self._values, self._characters))
            self._add(where, 1, length, 0)
        if kind in ("ScalarEvent", "SequenceEndEvent", "MappingEndEvent"):
            ended = self._open.pop()
            values, characters = self._values - ended.values_before, self._characters - ended.characters_before
            self._anchored[ended.anchor] = values, characters, ended.levels + 1
            self._add(where, 0, 0, ended.levels + 1)
